"""Finds in a text what a search has matched, and in a session the passage that matches best."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from donewatch.search import tokens
from donewatch.search.chunks import TOOL_FIELDS, Chunk
from donewatch.search.word import fold, unfolded_span

_BEFORE, _AFTER = 30, 120
"""A passage has this many characters before its first match, and about this many from there on."""
_MOST_MATCHES_IN_A_TEXT = 200
_ANOTHER_FORM, _INSIDE_A_WORD, _PART = 0.9, 0.5, 0.2
_INSIDE = re.compile("(?<=[a-z0-9])[a-z0-9]")
_TOOL_NAME = re.compile(r"\S+: ")
_TELLING_ROOT = 5
"""A root of this length is seldom the start of an unrelated word."""
# Among equal matches, a tool call says what was done with a file. The last two are on the screen anyway.
_FIELD_PREFERENCE = {"edits": 1.03, "calls": 1.02, "typed": 1.01, "replies": 1, "about": 1e-6, "place": 1e-9}


class Sought(NamedTuple):
    """What stands for one term in a text. All is folded."""

    letters: str
    """These count anywhere, even inside a word."""
    weight: float
    words: tuple[str, ...] = ()
    """These count in any of their forms."""
    parts: tuple[str, ...] = ()
    """So do these, but for less."""


class _Match(NamedTuple):
    start: int
    end: int
    key: str
    """Matches with the same key count once."""
    weight: float
    is_inside_a_word: bool


class _Pattern(NamedTuple):
    root: str
    regex: re.Pattern[str]
    stem: str | None
    """If given, a match must be a whole word that has this stem."""
    key: str
    weight: float


class Highlighter:
    def __init__(self, sought: Sequence[Sought], *, with_tool_calls: bool) -> None:
        self.with_tool_calls = with_tool_calls
        self._patterns = [pattern for each in sought for pattern in _patterns_of(each)]
        self._full_weights = {p.key: p.weight for p in sorted(self._patterns, key=lambda p: p.weight)}

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each match that is worth showing, in order."""
        matches = self._matches(fold(text))
        # One or two letters are inside every other word, so they are shown there only for want of more.
        shown = [m for m in matches if m.end - m.start > 2 or not m.is_inside_a_word]
        if len(self._full_weights) == 1:
            shown = shown or matches[:1]
        return [unfolded_span(text, match.start, match.end) for match in shown]

    def score(self, text: str) -> float:
        """How well the best passage of a text matches. It is 0 if nothing does."""
        return _best_window(self._matches(fold(text)))[0]

    def best_passage(self, chunks: Iterable[Chunk]) -> str:
        """It is on one line, with an ellipsis where text is left out. It is empty if nothing matches."""
        best_score, best = 0.0, None
        for field, message in self._messages(chunks):
            preference, folded = _FIELD_PREFERENCE[field], fold(message)
            if preference * self._most_that_it_could_score(folded) > best_score:
                score, first = _best_window(self._matches(folded))
                if first and preference * score > best_score:
                    best_score, best = preference * score, (field, message, first)
        return _passage(*best) if best else ""

    def _messages(self, chunks: Iterable[Chunk]) -> Iterator[tuple[str, str]]:
        for chunk in chunks:
            for name, texts in chunk.fields(with_tool_calls=self.with_tool_calls).items():
                yield from ((name, text) for text in texts)

    def _most_that_it_could_score(self, folded: str) -> float:
        return sum(self._full_weights[key] for key in {p.key for p in self._patterns if p.root in folded})

    def _matches(self, folded: str) -> list[_Match]:
        matches = []
        for pattern in self._patterns:
            for found in itertools.islice(pattern.regex.finditer(folded), _MOST_MATCHES_IN_A_TEXT):
                is_inside = _INSIDE.match(folded, found.start()) is not None
                if pattern.stem is None or (not is_inside and tokens.stem(found[0]) == pattern.stem):
                    weight = pattern.weight * (_INSIDE_A_WORD if is_inside else 1)
                    matches.append(_Match(found.start(), found.end(), pattern.key, weight, is_inside))
        return sorted(matches)


def _patterns_of(sought: Sought) -> Iterator[_Pattern]:
    letters = sought.letters
    yield _Pattern(letters, re.compile(re.escape(letters)), None, letters, sought.weight)
    for word in sought.words:
        yield _forms_of(word, letters, _ANOTHER_FORM * sought.weight)
    for part in sought.parts:
        yield _forms_of(part, part, _PART * sought.weight)


def _forms_of(word: str, key: str, weight: float) -> _Pattern:
    if not (word.isascii() and word.isalpha()):  # The stemmer knows only English.
        return _Pattern(word, re.compile(re.escape(word)), None, key, weight)
    stem = tokens.stem(word)
    root = stem.removesuffix("i") or stem  # `study` has the stem `studi`,
    while not word.startswith(root):  # and `coding` has `code`.
        root = root[:-1]
    return _Pattern(
        root, re.compile(f"{root}[a-z]*"), None if len(root) >= _TELLING_ROOT else stem, key, weight
    )


def _best_window(matches: Sequence[_Match]) -> tuple[float, _Match | None]:
    """The score and the first match of the stretch that has the most weight, the closest together."""
    best_score, best = 0.0, None
    for position, first in enumerate(matches):
        weights: dict[str, float] = {}
        last = first
        for match in itertools.islice(matches, position, None):
            if match.start > first.start + _AFTER:
                break
            if match.weight > weights.get(match.key, 0):
                weights[match.key], last = match.weight, match
        score = sum(weights.values()) * (1 - (last.start - first.start) / _AFTER / 10)
        if score > best_score:
            best_score, best = score, first
    return best_score, best


def _passage(field: str, message: str, first: _Match) -> str:
    """A tool's name is never left out, since it tells whether a file was edited or only read."""
    start, end = unfolded_span(message, first.start, first.end)
    name = _TOOL_NAME.match(message, 0, start) if field in TOOL_FIELDS else None
    kept = name.end() if name else 0
    return message[:kept] + _around(message[kept:], start - kept, end - kept)


def _around(text: str, start: int, end: int) -> str:
    first, last = max(0, start - _BEFORE), end + _AFTER
    before, after = text[first:start], text[end:last]
    if first:  # Begin at a whole word, in scripts that have spaces.
        before = "…" + before.split(" ", 1)[-1]
    return " ".join(f"{before}{text[start:end]}{after}{'…' if last < len(text) else ''}".split())
