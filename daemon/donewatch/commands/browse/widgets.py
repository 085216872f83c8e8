"""The two panes. Each draws only the lines that are in view, so 20,000 sessions cost as much as 20."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from donewatch.commands.browse import drawing
from donewatch.commands.browse.shelf import Item
from donewatch.commands.catalog.word import Word

_ROW_HEIGHT = 2
_LINES_ABOVE_A_MATCH = 4


class _Pane(ScrollView, can_focus=False):
    def line_at(self, number: int) -> Text:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        number, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if number >= self.virtual_size.height:
            return Strip.blank(width, self.rich_style)
        line = Text.assemble(self.line_at(number))
        return (
            Strip(line.render(self.app.console))
            .apply_style(self.rich_style)
            .adjust_cell_length(width, self.rich_style)
        )


class SessionList(_Pane):
    class Moved(Message):
        """Another session is selected."""

    items: Sequence[Item] = ()
    words: Sequence[Word] = ()
    _position = 0

    @property
    def selected(self) -> Item | None:
        return self.items[self._position] if self.items else None

    def show(self, items: Sequence[Item], words: Sequence[Word], *, keep_place: bool) -> None:
        """With `keep_place`, the same session stays selected, or else the one that has taken its place."""
        before = self.selected
        self.items, self.words = items, words
        self.virtual_size = Size(0, len(items) * _ROW_HEIGHT)
        same = (n for n, item in enumerate(items) if before and item.session_id == before.session_id)
        self.select(next(same, self._position) if keep_place else 0)

    def move(self, rows: int) -> None:
        self.select(self._position + rows)

    def select(self, position: int) -> None:
        self._position = max(0, min(position, len(self.items) - 1))
        self.scroll_to_region(Region(0, self._position * _ROW_HEIGHT, 1, _ROW_HEIGHT), animate=False)
        self.refresh()
        self.post_message(self.Moved())

    def line_at(self, number: int) -> Text:
        position, line = divmod(number, _ROW_HEIGHT)
        width, is_selected = self.scrollable_content_region.width, position == self._position
        return drawing.row_lines(self.items[position], self.words, width, is_selected=is_selected)[line]

    def on_click(self, event: events.Click) -> None:
        self.select((self.scroll_offset.y + event.y) // _ROW_HEIGHT)


class PreviewPane(_Pane):
    class Resized(Message):
        """The lines must be wrapped anew."""

    lines: Sequence[Text] = ()

    def show(self, preview: drawing.Preview) -> None:
        self.lines = preview.lines
        self.virtual_size = Size(0, len(preview.lines))
        is_on_the_first_page = preview.first_match < self.size.height - _LINES_ABOVE_A_MATCH
        self.scroll_to(
            y=0 if is_on_the_first_page else preview.first_match - _LINES_ABOVE_A_MATCH, animate=False
        )
        self.refresh()

    def line_at(self, number: int) -> Text:
        return self.lines[number]

    def on_resize(self) -> None:
        self.post_message(self.Resized())
