"""The pane with the sessions that match. It draws only what is in view, so 20,000 cost as much as 20.

A transcript's text is never markup or an escape sequence on this screen. Only the terminal's own colours are
used, so that they suit a light and a dark background alike.
"""

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from donewatch.browse.sessions import Results
from donewatch.catalog.listing import Row
from donewatch.notes.inline import without_marks
from donewatch.terminal.table import STATE_STYLES
from donewatch.text import local_time, one_line

MATCH_STYLE = "bold reverse"
_WORKSPACE_LENGTH = 16
_LEAST_ROOM_FOR_THE_TITLE = 20


def as_strip(line: Text, pane: Widget) -> Strip:
    strip = Strip(Text.assemble(line).render(pane.app.console)).apply_style(pane.rich_style)
    return strip.adjust_cell_length(pane.scrollable_content_region.width, pane.rich_style)


def _fitted(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis", pad=True)
    return text


class SessionList(ScrollView, can_focus=False):
    class Moved(Message):
        """Another session is selected, or others are in view."""

    results = Results.empty()
    _position = _state_width = _workspace_width = 0

    @property
    def _row_height(self) -> int:
        """A second line says why the session matches the words."""
        return 2 if self.results.query else 1

    @property
    def selected(self) -> Row | None:
        return self.results.rows[self._position] if self.results.rows else None

    @property
    def rows_in_view(self) -> int:
        return self.size.height // self._row_height + 1

    @property
    def rows_near_the_view(self) -> list[Row]:
        first = self.scroll_offset.y // self._row_height
        return self.results.rows[max(0, first - self.rows_in_view) : first + 2 * self.rows_in_view]

    def show(self, results: Results, *, keep_place: bool) -> None:
        """With `keep_place`, the same session stays selected, or else the one that has taken its place."""
        before, self.results = self.selected, results
        self._state_width = max(map(len, {row.state for row in results.rows} - {"unmarked"}), default=0)
        workspaces = {row.info.workspace or "" for row in results.rows}
        self._workspace_width = min(_WORKSPACE_LENGTH, max(map(cell_len, workspaces), default=0))
        self.virtual_size = Size(0, len(results.rows) * self._row_height)
        same = (n for n, row in enumerate(results.rows) if before and row.session_id == before.session_id)
        self.select(next(same, self._position) if keep_place else 0)

    def redraw(self, _results: Results) -> None:
        """Call it when the results have got further passages."""
        self.refresh()

    def move(self, rows: int) -> None:
        self.select(self._position + rows)

    def select(self, position: int) -> None:
        self._position = max(0, min(position, len(self.results.rows) - 1))
        self.scroll_to_region(
            Region(0, self._position * self._row_height, 1, self._row_height), animate=False
        )
        self.refresh()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        position, line = divmod(self.scroll_offset.y + y, self._row_height)
        if position >= len(self.results.rows):
            return as_strip(Text(), self)
        row, is_selected = self.results.rows[position], position == self._position
        width = self.scrollable_content_region.width - 2
        text = self._second_line(row) if line else self._first_line(row, width, is_selected=is_selected)
        text.truncate(max(0, width), overflow="ellipsis")
        return as_strip(Text.assemble(("▌" if is_selected else " ", "blue"), " ", text), self)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        self.select((self.scroll_offset.y + event.y) // self._row_height)

    def _first_line(self, row: Row, width: int, *, is_selected: bool) -> Text:
        """What the session is about, and on the right its state, its place and its day."""
        info = row.info
        facts = Text("" if row.is_live else " (archived)", "dim")
        for text, style, room in (
            ("" if info.state == "unmarked" else info.state, STATE_STYLES[info.state], self._state_width),
            (one_line(info.workspace or ""), "cyan", self._workspace_width),
            (local_time(row.time)[:10], "dim", 10),
        ):
            if room:
                facts = Text.assemble(facts, " ", _fitted(Text(text, style), room))
        label = one_line(info.title or without_marks(row.opening()))
        about = Text(label or ("" if info.note else "(no prompt)"), "bold" if is_selected else "")
        room = max(_LEAST_ROOM_FOR_THE_TITLE, width - facts.cell_len)
        if note := one_line(" ".join(info.note.split())):  # The title leaves it up to half of the room.
            about.truncate(max(room // 2, room - cell_len(note) - 2), overflow="ellipsis")
            about = Text.assemble(about, "  " * bool(label), (note, "italic dim"))
        return Text.assemble(_fitted(self._highlighted(about), room), facts)

    def _second_line(self, row: Row) -> Text:
        passage = self.results.passages.get(row.session_id, "")
        return self._highlighted(Text(f"  {one_line(without_marks(passage))}", "dim"))

    def _highlighted(self, text: Text) -> Text:
        for start, end in self.results.highlighter.spans(text.plain):
            text.stylize(f"not dim {MATCH_STYLE}", start, end)
        return text
