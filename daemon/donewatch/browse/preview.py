"""The pane with the selected conversation. `page.py` makes its lines, in another thread."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from donewatch.browse import page
from donewatch.browse.background import Background, Checkpoint
from donewatch.browse.page import Matches, Page
from donewatch.browse.session_list import MATCH_STYLE, as_strip
from donewatch.catalog.listing import Row
from donewatch.errors import explain
from donewatch.search.passages import Highlighter
from donewatch.text import joined, one_line

_SLOW_SECONDS = 0.15
_LINES_FOR_THE_WHEEL = 2
_LINES_ABOVE_A_MATCH = 3
_CURRENT_MATCH_STYLE = "bold reverse yellow"


class _Subject(NamedTuple):
    row: Row
    highlighter: Highlighter
    query: str


class Preview(Widget):
    def __init__(self, passage_of: Callable[[Row, Highlighter], str]) -> None:
        super().__init__()
        self.work = Background(self.call_later, lambda error: self._show_notice(one_line(explain(error))))
        self._passage_of = passage_of
        self._wanted: _Subject | None = None
        self._shown: _Subject | None = None
        self._rendered: tuple[object, Page] = None, Page([], [])
        """The last page, after its key. Further typing often leaves the same session selected."""
        self._lines: list[Text] = []
        self._matches: Matches = {}
        self._top, self._notice = 0, ""
        self._current: int | None = None
        """The line with the match that was last stepped to."""

    def show(self, row: Row, highlighter: Highlighter, query: str) -> None:
        if self._wanted != (subject := _Subject(row, highlighter, query)):
            self._wanted = subject
            self._prepare()
            self.set_timer(_SLOW_SECONDS, partial(self._clear_if_slow, subject))

    def show_nothing(self, reason: str) -> None:
        self.work.cancel()
        self._wanted = self._shown = None
        self._show_notice(reason)

    def scroll_lines(self, lines: int) -> None:
        self._top = max(0, min(self._top + lines, len(self._lines) - self._room))
        self.refresh()

    def turn_page(self, step: int) -> None:
        self.scroll_lines(step * max(1, self._room - 1))

    def go_to_an_end(self, step: int) -> None:
        self.scroll_lines(step * len(self._lines))

    def go_to_match(self, step: int) -> None:
        """Goes on from the current match if that is in view, or else from the top. It wraps at the ends."""
        is_in_view = self._current is not None and 0 <= self._current - self._top < self._room
        here = self._current if is_in_view and self._current is not None else self._top - (step > 0)
        lines = [number for number, spans in self._matches.items() if spans[-1][0] >= 0][::step]
        if lines:
            self._go_to(next((number for number in lines if step * number > step * here), lines[0]))

    def on_mouse_scroll_down(self, _event: events.MouseScrollDown) -> None:
        self.scroll_lines(_LINES_FOR_THE_WHEEL)

    def on_mouse_scroll_up(self, _event: events.MouseScrollUp) -> None:
        self.scroll_lines(-_LINES_FOR_THE_WHEEL)

    def on_resize(self) -> None:
        self._prepare()

    def render_line(self, y: int) -> Strip:
        if self._notice or self._shown is None:
            notice = Text(self._notice, "dim").wrap(self.app.console, max(1, self.size.width))
            return as_strip(notice[y] if y < len(notice) else Text(), self)
        if y == 0:
            return as_strip(self._heading(self._shown.row), self)
        number = self._top + y - 1
        line = self._lines[number].copy() if number < len(self._lines) else Text()
        for start, end in self._matches.get(number, ()):
            line.stylize(_CURRENT_MATCH_STYLE if number == self._current else MATCH_STYLE, max(0, start), end)
        return as_strip(line, self)

    @property
    def _room(self) -> int:
        return self.size.height - 1

    def _go_to(self, line: int | None) -> None:
        is_on_the_first_page = line is None or line < self._room - 2
        self._current, self._top = line, 0
        self.scroll_lines(
            0 if is_on_the_first_page else (line or 0) - min(_LINES_ABOVE_A_MATCH, self._room // 3)
        )

    def _prepare(self) -> None:
        subject, width = self._wanted, self.size.width
        if subject is None or width < 1:
            return
        row, highlighter, query = subject

        def prepare(checkpoint: Checkpoint) -> tuple[list[Text], Matches, int | None]:
            if self._rendered[0] != (key := (row.file, row.info, width)):
                self._rendered = key, page.render(row, width, checkpoint)
            rendered = self._rendered[1]
            matches = rendered.matches(highlighter, checkpoint)
            return (
                rendered.lines,
                matches,
                rendered.line_of(self._passage_of(row, highlighter), matches, highlighter),
            )

        def take(result: tuple[list[Text], Matches, int | None]) -> None:
            before, self._shown, self._notice = self._shown, subject, ""
            self._lines, self._matches, best = result
            if before and (before.row.file, before.query) == (row.file, query):
                self.scroll_lines(0)  # The view stays where it is, as after a mark.
            else:
                self._go_to(best)

        self.work.start(prepare, take)

    def _clear_if_slow(self, subject: _Subject) -> None:
        """Otherwise the last session's text would stand beside another session."""
        is_another = self._shown is None or self._shown.row.file != subject.row.file
        if self.work.is_busy and self._wanted is subject and is_another:
            self._show_notice("Reading…")

    def _show_notice(self, notice: str) -> None:
        self._notice = notice
        self.refresh()

    def _heading(self, row: Row) -> Text:
        position = f" {min(100, 100 * (self._top + self._room) // max(1, len(self._lines)))}%"
        about = Text(one_line(joined(row.session_id[:8], row.info.cwd, row.info.git_branch)))
        about.truncate(max(0, self.size.width - len(position)), overflow="ellipsis", pad=True)
        return Text.assemble(about, position, style="dim")
