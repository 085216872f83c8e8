"""Replaces secrets. It goes by shapes and names, and not by entropy alone, so hashes and ids survive."""

import heapq
import re
from collections.abc import Iterable, Iterator

from donewatch.redact import commands, headers, manifests, names, pairs, shapes, tables, vendors
from donewatch.redact.patterns import Span

REDACTED = "[redacted]"


class Redactor:
    def __init__(self, further_patterns: Iterable[str] = ()) -> None:
        """A further pattern is the user's own regular expression. All of its match is replaced."""
        self._further = [re.compile(pattern) for pattern in further_patterns]

    def __call__(self, text: str) -> str:
        if not text:
            return text
        # Every finder sees the original text, so none can cut a secret that another would have found.
        spans: Iterable[Span] = sorted(_secrets(text))
        if self._further:
            spans = heapq.merge(spans, *(map(re.Match.span, each.finditer(text)) for each in self._further))
        kept, done = [], 0
        for start, end in spans:
            if start == end:
                continue  # A pattern such as `x*` also matches nothing, between all letters.
            if start >= done:
                kept.append(text[done:start])
            done = max(done, end)
        return REDACTED.join([*kept, text[done:]])


def _secrets(text: str) -> Iterator[Span]:
    # Unlike `text.lower()`, this keeps every position, and takes one byte for each character.
    lowered = text.encode("ascii", "replace").lower().decode()
    yield from vendors.find(text)
    yield from shapes.find(text, lowered)
    yield from headers.find(text, lowered)
    yield from commands.find(text, lowered)
    yield from manifests.find(text)
    if named := list(names.find(text, lowered)):
        yield from pairs.find(text, named)
        yield from tables.find(text, lowered)
