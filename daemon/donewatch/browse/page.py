"""A conversation as lines on the screen, rendered as `show` does it, and the matches in those lines.

All of this is slow, and so runs beside the screen's thread.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from donewatch.browse.background import Checkpoint
from donewatch.catalog.listing import Row
from donewatch.notes import document, merging
from donewatch.notes.document import Part
from donewatch.search.passages import Highlighter
from donewatch.terminal import reading_view

_MOST_RENDERED = 200_000
"""A conversation with more characters is plain text, as rich would take over a second."""
_NOT_LETTERS = re.compile(r"[\W_]+")

Matches = dict[int, list[tuple[int, int]]]
"""For each line that has any, the start and end of its matches. One that began above starts below 0."""


class Page(NamedTuple):
    lines: list[Text]
    parts: list[tuple[Part, range]]
    """Each heading and message, with the numbers of its lines."""

    def matches(self, highlighter: Highlighter, checkpoint: Checkpoint) -> Matches:
        kinds = ("message", "tool") if highlighter.with_tool_calls else ("message",)
        found = {}
        for part, numbers in self.parts:
            for number in numbers if part.kind in kinds and highlighter.score(part.text) else ():
                checkpoint()
                if spans := self._spans(number, highlighter):
                    found[number] = spans
        return found

    def line_of(self, passage: str, matches: Matches, highlighter: Highlighter) -> int | None:
        """The line with the passage, or else one with another match. None if there is no passage."""
        wanted = _NOT_LETTERS.sub("", max(passage.split("…"), key=len))
        matching = [
            (part, found) for part, numbers in self.parts if (found := [n for n in numbers if n in matches])
        ]
        exact = (pair for pair in matching if wanted in _NOT_LETTERS.sub("", pair[0].text))
        for _, numbers in itertools.chain(exact, matching) if passage else ():
            # A passage may be wrapped, so each line is judged together with the next.
            return max(numbers, key=lambda n: highlighter.score(f"{self._text(n)} {self._text(n + 1)}"))
        return None

    def _spans(self, number: int, highlighter: Highlighter) -> list[tuple[int, int]]:
        """A phrase may be wrapped, so a match can begin on the line above, or end on the one below."""
        above, own, below = map(self._text, (number - 1, number, number + 1))
        indent = self.lines[number].plain.find(own)
        spans = (
            (start - len(above) - 1, end - len(above) - 1)
            for start, end in highlighter.spans(f"{above} {own} {below}")
        )
        return [
            (start + indent * (start >= 0), min(end, len(own)) + indent)
            for start, end in spans
            if start < len(own) and end > 0
        ]

    def _text(self, number: int) -> str:
        return self.lines[number].plain.strip() if 0 <= number < len(self.lines) else ""


def render(row: Row, width: int, checkpoint: Checkpoint) -> Page:
    parts = []
    messages = merging.messages(row.files.file, row.files.live + row.files.copies)
    for part in itertools.islice(
        document.parts(row.info, messages, None), 1, None
    ):  # The list has the title.
        checkpoint()
        parts.append(part)
    is_long = sum(len(part.text) for part in parts) > _MOST_RENDERED
    page, console, above = Page([], []), Console(width=width), "heading"
    for part in parts:
        checkpoint()
        if above != "heading" and not above == part.kind == "tool":
            page.lines.append(Text())
        is_plain = is_long or len(part.text) > reading_view.LONGEST_RENDERED
        start, above = len(page.lines), part.kind
        page.lines.extend(_with_single_gaps((_plain if is_plain else _rendered)(part, console)))
        page.parts.append((part, range(start, len(page.lines))))
    return page


def _rendered(part: Part, console: Console) -> Iterator[Text]:
    for line in console.render_lines(reading_view.rendered(part), pad=False):
        yield Text.assemble(*((piece.text, piece.style or "") for piece in line))


def _plain(part: Part, console: Console) -> Iterator[Text]:
    for line in reading_view.plain(part.text).expandtabs().split("\n"):
        yield from Text(line, "bold" if part.kind == "heading" else "").wrap(console, console.width)


def _with_single_gaps(lines: Iterator[Text]) -> list[Text]:
    """The pane is small, so blank lines go from both ends, and never come in pairs."""
    runs = itertools.groupby(lines, lambda line: bool(line.plain.strip()))
    return [line for is_filled, run in runs if is_filled for line in (Text(), *run)][1:] or [Text()]
