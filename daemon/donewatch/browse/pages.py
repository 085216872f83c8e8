"""A conversation as lines on the screen, rendered as `show` does it.

Rendering is slow, so a part is rendered only when it comes into view. All of this runs beside the screen.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from donewatch.browse.background import Checkpoint
from donewatch.catalog.listing import Row
from donewatch.claude import reading
from donewatch.notes import content, document
from donewatch.notes.document import Part
from donewatch.search.passages import Finder
from donewatch.terminal import reading_view

MATCH_STYLE = "bold reverse"
_CURRENT_MATCH_STYLE = "bold reverse yellow"
_PIECE_LENGTH = 4000
_LINES_ABOVE_A_MATCH = 3
_NOT_LETTERS = re.compile(r"[\W_]+")


class Piece(NamedTuple):
    """A part of the document. One that is too long to render is cut into several, which stay plain text."""

    part: Part
    is_plain: bool
    has_gap_above: bool


class Position(NamedTuple):
    piece: int
    line: int


class View(NamedTuple):
    top: Position = Position(0, 0)
    match: Position | None = None
    """The line with the match that was last stepped to."""


def read_pieces(row: Row, checkpoint: Checkpoint) -> list[Piece]:
    pieces: list[Piece] = []
    with reading.opened(row.file) as file:
        # The title is in the list already.
        for part in itertools.islice(document.parts(row.info, content.messages(file), None), 1, None):
            checkpoint()
            above = pieces[-1].part.kind if pieces else "heading"
            has_gap = above != "heading" and not above == part.kind == "tool"
            if len(part.text) <= reading_view.LONGEST_RENDERED:
                pieces.append(Piece(part, False, has_gap))
            else:
                for number, text in enumerate(_cut_at_spaces(part.text)):
                    pieces.append(Piece(part._replace(text=text), True, has_gap and not number))
    return pieces


class Pages:
    """Each way to move takes a view, and returns the next one."""

    def __init__(self, pieces: list[Piece], width: int, height: int) -> None:
        self.pieces, self.width, self.height = pieces, width, height
        self._console = Console(width=width)
        self._rendered: dict[int, list[Text]] = {}

    def has(self, view: View) -> bool:
        """False for a view of a file that has been cut since."""
        return view.top.piece < len(self.pieces)

    def lines(self, view: View, finder: Finder) -> list[Text]:
        lines = []
        for position in itertools.islice(self._positions_from(view.top, 1), self.height):
            lines.append(line := self._lines_of(position.piece)[position.line].copy())
            for start, end in self._spans(position, finder):
                line.stylize(
                    _CURRENT_MATCH_STYLE if position == view.match else MATCH_STYLE, max(0, start), end
                )
        return lines

    def percent_above(self, view: View) -> int:
        """How much of the conversation lies above the bottom of the view, counted in pieces."""
        below = next(itertools.islice(self._positions_from(view.top, 1), self.height, None), None)
        return 100 if below is None else 100 * below.piece // len(self.pieces)

    def at_passage(self, passage: str, finder: Finder) -> View:
        """A passage that is not in the conversation, such as the title, leaves the view at the start."""
        wanted = _NOT_LETTERS.sub("", max(passage.split("…"), key=len))
        matching = self._pieces_with_a_match(range(len(self.pieces) if passage else 0), finder)
        first = None
        for number in matching:
            if wanted in _NOT_LETTERS.sub("", self.pieces[number].part.text):
                return self._at_best_line(number, finder)
            first = number if first is None else first
        return View() if first is None else self._at_best_line(first, finder)

    def scrolled(self, view: View, lines: int) -> View:
        positions = itertools.islice(self._positions_from(view.top, 1 if lines > 0 else -1), abs(lines) + 1)
        top = [view.top, *positions][-1]
        # The last page is a full one.
        room_left = self.height - len([*itertools.islice(self._positions_from(top, 1), self.height)])
        return view._replace(top=[top, *itertools.islice(self._positions_from(top, -1), room_left + 1)][-1])

    def at_the_end(self, view: View) -> View:
        last = len(self.pieces) - 1
        return self.scrolled(View(Position(last, len(self._lines_of(last)) - 1)), 0) if self.pieces else view

    def at_next_match(self, view: View, finder: Finder, step: int) -> View:
        """Goes on from the current match if that is in view, or else from the top. It wraps at the ends."""
        in_view = itertools.islice(self._positions_from(view.top, 1), self.height)
        start = (
            view.match
            if view.match and view.match in in_view
            else view.top._replace(line=view.top.line - (step > 0))
        )
        count = len(self.pieces)
        numbers = ((start.piece + step * distance) % count for distance in range(count + 1 if count else 0))
        has_left_the_start = False
        for number in self._pieces_with_a_match(numbers, finder):
            for line in range(len(self._lines_of(number)))[::step]:
                is_ahead = has_left_the_start or number != start.piece or step * line > step * start.line
                if is_ahead and any(begin >= 0 for begin, _ in self._spans(Position(number, line), finder)):
                    return self._at_match(Position(number, line))
            has_left_the_start = True
        return view

    def _at_best_line(self, number: int, finder: Finder) -> View:
        """A passage may be wrapped, so each line is judged together with the next."""
        lines = [line.plain.strip() for line in self._lines_of(number)]
        scores = [
            finder.score(" ".join(lines[at : at + 2])) if self._spans(Position(number, at), finder) else 0
            for at in range(len(lines))
        ]
        return self._at_match(Position(number, scores.index(max(scores))))

    def _at_match(self, match: Position) -> View:
        first_page = itertools.islice(self._positions_from(Position(0, 0), 1), max(0, self.height - 2))
        if match.piece < self.height and match in first_page:
            return View(match=match)
        return self.scrolled(View(match, match), -min(_LINES_ABOVE_A_MATCH, self.height // 3))

    def _pieces_with_a_match(self, numbers: Iterable[int], finder: Finder) -> Iterator[int]:
        kinds = ("message", "tool") if finder.with_tool_calls else ("message",)
        return (n for n in numbers if (part := self.pieces[n].part).kind in kinds and finder.score(part.text))

    def _positions_from(self, start: Position, step: int) -> Iterator[Position]:
        for number in range(start.piece, len(self.pieces) if step > 0 else -1, step) if self.pieces else ():
            for line in range(len(self._lines_of(number)))[::step]:
                if number != start.piece or step * line >= step * start.line:
                    yield Position(number, line)

    def _spans(self, position: Position, finder: Finder) -> list[tuple[int, int]]:
        """The matches on a line. A phrase may be wrapped, so one can begin above it, or end below."""
        lines, at = self._lines_of(position.piece), position.line
        above, below = ("".join(line.plain.strip() for line in lines[n : n + 1]) for n in (at - 1, at + 1))
        own = lines[at].plain.rstrip()
        indent = len(own) - len(own.lstrip())
        spans = finder.spans(f"{above} {own[indent:]} {below}")
        shifted = ((start + indent - len(above) - 1, end + indent - len(above) - 1) for start, end in spans)
        return [(start, min(end, len(own))) for start, end in shifted if start < len(own) and end > indent]

    def _lines_of(self, number: int) -> list[Text]:
        if number not in self._rendered:
            part, is_plain, has_gap_above = self.pieces[number]
            renderable = Text(reading_view.plain(part.text)) if is_plain else reading_view.rendered(part)
            rows = self._console.render_lines(renderable, pad=False)
            lines = [Text.assemble(*((piece.text, piece.style or "") for piece in row)) for row in rows]
            self._rendered[number] = [Text()] * has_gap_above + _with_single_gaps(lines)
        return self._rendered[number]


def _with_single_gaps(lines: list[Text]) -> list[Text]:
    """The pane is small, so blank lines go from both ends, and never come in pairs."""
    runs = itertools.groupby(lines, lambda line: bool(line.plain.strip()))
    return [line for is_filled, run in runs if is_filled for line in (Text(), *run)][1:] or [Text()]


def _cut_at_spaces(text: str) -> Iterator[str]:
    """Each piece ends at a line break if it has one, and else at a space, so that no word is cut."""
    start = 0
    while len(text) - start > _PIECE_LENGTH:
        limit = start + _PIECE_LENGTH
        end = next((at for space in "\n " if (at := text.rfind(space, start, limit)) > start), limit)
        yield text[start:end].removesuffix("\r")
        start = end + (end < limit)
    yield text[start:]
