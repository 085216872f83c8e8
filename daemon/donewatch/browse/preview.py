"""The pane with the selected conversation. `pages.py` makes its lines, in another thread."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from donewatch.browse import pages
from donewatch.browse.background import Background, Checkpoint
from donewatch.browse.pages import Pages, Piece, View
from donewatch.browse.session_list import as_strip
from donewatch.catalog.listing import Row
from donewatch.errors import explain
from donewatch.search.passages import Finder
from donewatch.text import joined, one_line

_SLOW_SECONDS = 0.15
_LINES_FOR_THE_WHEEL = 2

Move = Callable[[Pages, View, Finder], View]


class _Subject(NamedTuple):
    row: Row
    finder: Finder
    query: str


class Preview(Widget):
    def __init__(self, passage_of: Callable[[Row, Finder], str]) -> None:
        super().__init__()
        self.work = Background(self.call_later, lambda error: self._show_notice(one_line(explain(error))))
        self._passage_of = passage_of
        self._subject: _Subject | None = None
        self._view: View | None = None
        """None until the conversation has been opened at its passage."""
        self._moves: list[Move] = []
        """Those that the view has still to make."""
        self._heading, self._lines, self._notice = Text(), list[Text](), ""
        # Only the thread that draws uses these.
        self._read: tuple[object, list[Piece]] = None, []
        self._pages = Pages([], 1, 1)

    def show(self, row: Row, finder: Finder, query: str) -> None:
        """The view stays where it is if the same file is shown for the same query, as after a mark."""
        if (before := self._subject) != (subject := _Subject(row, finder, query)):
            if not before or (before.row.file, before.query) != (row.file, query):
                self._view, self._moves = None, []
            self._subject = subject
            self._draw()
            self.set_timer(_SLOW_SECONDS, partial(self._clear_if_slow, subject))

    def show_nothing(self, reason: str) -> None:
        self.work.cancel()
        self._subject = None
        self._show_notice(reason)

    def scroll_lines(self, lines: int) -> None:
        self._move(lambda pages, view, _: pages.scrolled(view, lines))

    def turn_page(self, step: int) -> None:
        self.scroll_lines(step * max(1, self._room - 1))

    def go_to_an_end(self, step: int) -> None:
        self._move(lambda pages, view, _: pages.at_the_end(view) if step > 0 else View())

    def go_to_match(self, step: int) -> None:
        self._move(lambda pages, view, finder: pages.at_next_match(view, finder, step))

    def on_mouse_scroll_down(self, _event: events.MouseScrollDown) -> None:
        self.scroll_lines(_LINES_FOR_THE_WHEEL)

    def on_mouse_scroll_up(self, _event: events.MouseScrollUp) -> None:
        self.scroll_lines(-_LINES_FOR_THE_WHEEL)

    def on_resize(self) -> None:
        if self._view and self.size.width != self._pages.width:  # The lines are wrapped anew.
            self._view = View(self._view.top._replace(line=0))
        self._draw()

    def render_line(self, y: int) -> Strip:
        notice = Text(self._notice, "dim").wrap(self.app.console, max(1, self.size.width))
        lines = list(notice) if self._notice else [self._heading, *self._lines]
        return as_strip(lines[y] if y < len(lines) else Text(), self)

    @property
    def _room(self) -> int:
        return self.size.height - 1

    def _move(self, move: Move) -> None:
        self._moves.append(move)
        self._draw()

    def _draw(self) -> None:
        subject, start, moves, size = self._subject, self._view, [*self._moves], (self.size.width, self._room)
        if subject is None or min(size) < 1:
            return
        row, finder, _ = subject

        def draw(checkpoint: Checkpoint) -> tuple[View, int, list[Text]]:
            pages = self._pages_of(row, size, checkpoint)
            view = (
                start
                if start and pages.has(start)
                else pages.at_passage(self._passage_of(row, finder), finder)
            )
            for move in moves:
                checkpoint()
                view = move(pages, view, finder)
            return view, pages.percent_above(view), pages.lines(view, finder)

        def drawn(result: tuple[View, int, list[Text]]) -> None:
            self._view, percent, self._lines = result
            self._heading, self._moves, self._notice = _heading(row, percent, size[0]), [], ""
            self.refresh()

        self.work.start(draw, drawn)

    def _pages_of(self, row: Row, size: tuple[int, int], checkpoint: Checkpoint) -> Pages:
        """Further typing often leaves the same session selected, which is then not read again."""
        if self._read[0] != (key := (row.file, row.info)):
            self._read = key, pages.read_pieces(row, checkpoint)
        if self._pages.pieces is not self._read[1] or (self._pages.width, self._pages.height) != size:
            self._pages = Pages(self._read[1], *size)
        return self._pages

    def _clear_if_slow(self, subject: _Subject) -> None:
        """Otherwise the last session's text would stand beside another session."""
        is_another = self._read[0] != (subject.row.file, subject.row.info)
        if self.work.is_busy and self._subject is subject and is_another:
            self._show_notice("Reading…")

    def _show_notice(self, notice: str) -> None:
        self._notice = notice
        self.refresh()


def _heading(row: Row, percent: int, width: int) -> Text:
    position = f" {percent}%"
    about = Text(one_line(joined(row.session_id[:8], row.info.cwd, row.info.git_branch)))
    about.truncate(max(0, width - len(position)), overflow="ellipsis", pad=True)
    return Text.assemble(about, position, style="dim")
