"""The pane with the sessions that match. It draws only what is in view, so 20,000 cost as much as 20.

A transcript's text is never markup or an escape sequence on this screen. Only the terminal's own colours are
used, so that they suit a light and a dark background alike.
"""

import re

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from donewatch.browse.pages import MATCH_STYLE
from donewatch.browse.sessions import Item, Results
from donewatch.terminal.table import STATE_STYLES
from donewatch.text import local_time, one_line, shorten

_MARKUP = re.compile(r"\*\*|`+|##+ ")
"""The commonest of Markdown's signs, which only take up room in a row."""
_ROW_HEIGHT = 2
_WORKSPACE_LENGTH = 16
_LEAST_ROOM_FOR_THE_TITLE = 20


def as_strip(line: Text, pane: Widget) -> Strip:
    strip = Strip(Text.assemble(line).render(pane.app.console)).apply_style(pane.rich_style)
    return strip.adjust_cell_length(pane.scrollable_content_region.width, pane.rich_style)


class SessionList(ScrollView, can_focus=False):
    class Moved(Message):
        """Another session is selected, or others are in view."""

    results = Results.empty()
    _position = 0

    @property
    def selected(self) -> Item | None:
        return self.results.items[self._position] if self.results.items else None

    @property
    def rows_in_view(self) -> int:
        return self.size.height // _ROW_HEIGHT + 1

    @property
    def items_near_the_view(self) -> list[Item]:
        first = self.scroll_offset.y // _ROW_HEIGHT
        return self.results.items[max(0, first - self.rows_in_view) : first + 2 * self.rows_in_view]

    def show(self, results: Results, *, keep_place: bool) -> None:
        """With `keep_place`, the same session stays selected, or else the one that has taken its place."""
        before, self.results = self.selected, results
        self.virtual_size = Size(0, len(results.items) * _ROW_HEIGHT)
        same = (n for n, item in enumerate(results.items) if before and item.session_id == before.session_id)
        self.select(next(same, self._position) if keep_place else 0)

    def redraw(self, _results: Results) -> None:
        """Call it when the results have got further passages."""
        self.refresh()

    def move(self, rows: int) -> None:
        self.select(self._position + rows)

    def select(self, position: int) -> None:
        self._position = max(0, min(position, len(self.results.items) - 1))
        self.scroll_to_region(Region(0, self._position * _ROW_HEIGHT, 1, _ROW_HEIGHT), animate=False)
        self.refresh()
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        position, line = divmod(self.scroll_offset.y + y, _ROW_HEIGHT)
        if position >= len(self.results.items):
            return as_strip(Text(), self)
        item, is_selected = self.results.items[position], position == self._position
        width = self.scrollable_content_region.width - 2
        text = self._second_line(item) if line else self._first_line(item, width, is_selected=is_selected)
        text.truncate(max(0, width), overflow="ellipsis")
        return as_strip(Text.assemble(("▌" if is_selected else " ", "blue"), " ", text), self)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        self.select((self.scroll_offset.y + event.y) // _ROW_HEIGHT)

    def _first_line(self, item: Item, width: int, *, is_selected: bool) -> Text:
        """What the session is about, and on the right its state, its place and its day."""
        info = item.row.info
        facts = Text(" ").join(
            Text(fact, style)
            for fact, style in (
                (" ", ""),
                ("" if info.state == "unmarked" else info.state, STATE_STYLES[info.state]),
                ("" if item.is_live else "(archived)", "dim"),
                (one_line(shorten(info.workspace or "", _WORKSPACE_LENGTH)), "cyan"),
                (local_time(item.row.time)[:10], "dim"),
            )
            if fact
        )
        about = Text(one_line(item.about or info.note or "(no prompt)"), "bold" if is_selected else "")
        about = self._highlighted(about)
        about.truncate(max(_LEAST_ROOM_FOR_THE_TITLE, width - facts.cell_len), overflow="ellipsis", pad=True)
        return Text.assemble(about, facts)

    def _second_line(self, item: Item) -> Text:
        """Why the session matches. With nothing typed, it is something that the first line does not say."""
        info = item.row.info
        unasked = info.note or (info.title and item.first_prompt) or info.cwd or ""
        words = self.results.passages.get(item.session_id, "") if self.results.query else unasked
        return self._highlighted(Text(f"  {one_line(_MARKUP.sub('', words))}", "dim"))

    def _highlighted(self, text: Text) -> Text:
        for start, end in self.results.finder.spans(text.plain):
            text.stylize(f"not dim {MATCH_STYLE}", start, end)
        return text
