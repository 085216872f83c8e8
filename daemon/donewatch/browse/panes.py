"""The two panes of the screen: the list of sessions, and the preview of the selected one.

Each draws only the lines that are in view, so 20,000 sessions cost as much as 20. A transcript's text is
never markup or an escape sequence there. Only the terminal's own colours are used, so that they suit a light
and a dark background alike.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from donewatch.browse.background import Checkpoint
from donewatch.browse.sessions import Item
from donewatch.claude import reading
from donewatch.notes import content, document
from donewatch.notes.document import Part
from donewatch.search.word import Word
from donewatch.terminal.table import STATE_STYLES
from donewatch.text import inert, joined, local_time, one_line

MATCH_STYLE = "bold reverse"
_SPEAKER_STYLES = {"You": "bold blue", "Claude": "bold magenta"}
_ROOM_FOR_THE_TIME = 46
# A session may have 500 MB. The preview has this much on either side of the first match.
_CHARACTERS_AROUND = 60_000
_LONGEST_MESSAGE = 8_000
_COST_OF_A_PART = 100

_ROW_HEIGHT = 2
_LINES_ABOVE_A_MATCH = 4


class Preview(NamedTuple):
    lines: list[Text]
    first_match: int = 0


def row_lines(item: Item, words: Sequence[Word], width: int, *, is_selected: bool) -> list[Text]:
    """What a session is about; and then when, in what state and where it was."""
    info, when = item.row.info, local_time(item.row.time)[: -3 if width >= _ROOM_FOR_THE_TIME else 10]
    about = highlighted(
        one_line(item.about or info.note or "(no prompt)"), words, "bold" if is_selected else ""
    )
    place = " ".join(filter(None, (one_line(info.workspace or ""), "" if item.is_live else "(archived)")))
    facts = Text.assemble((when, "dim"), " ", (info.state, STATE_STYLES[info.state]), " ", (place, "dim"))
    lines = [Text.assemble(("▌" if is_selected else " ", "blue"), " ", text) for text in (about, facts)]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def preview(
    item: Item, words: Sequence[Word], width: int, with_tool_calls: bool, checkpoint: Checkpoint
) -> Preview:
    info, console = item.row.info, Console(width=width)
    about = joined(info.session_id[:8], info.cwd, info.git_branch)
    texts, match_at = [Text(one_line(about), "dim")], None
    with reading.opened(item.row.file) as file:
        parts = document.parts(info, content.messages(file), None)
        next(parts)  # The row has the title.
        excerpt = _excerpt(parts, words, with_tool_calls, checkpoint)
    rest = Text(f"… `donewatch show {one_line(info.session_id[:8])}` has all of it.", "dim italic")
    texts += [Text(), rest] * excerpt.lacks_start
    previous_kind = None
    for position, part in enumerate(excerpt.parts):
        if previous_kind != "heading" and not previous_kind == part.kind == "tool":
            texts.append(Text())
        match_at = len(texts) if position == excerpt.first_match else match_at
        texts.append(_text_of(part, words))
        previous_kind = part.kind
    texts += [Text(), rest] * excerpt.lacks_end

    lines, first_match = list[Text](), 0
    for position, text in enumerate(texts):
        checkpoint()
        wrapped = list(text.wrap(console, width))
        if position == match_at:
            has_match = (any(span.style == MATCH_STYLE for span in line.spans) for line in wrapped)
            first_match = len(lines) + next((n for n, is_it in enumerate(has_match) if is_it), 0)
        lines += wrapped
    return Preview(lines, first_match)


def highlighted(plain: str, words: Sequence[Word], style: str = "") -> Text:
    text = Text(plain, style)
    for word in words:
        for start, end in word.spans(plain):
            text.stylize(MATCH_STYLE, start, end)
    return text


class _Excerpt(NamedTuple):
    parts: list[Part]
    first_match: int | None
    lacks_start: bool
    lacks_end: bool


def _excerpt(
    parts: Iterable[Part], words: Sequence[Word], with_tool_calls: bool, checkpoint: Checkpoint
) -> _Excerpt:
    """The parts around the first match. With none, as for a word in the title, they are the first ones."""
    kinds = ("message", "tool") if with_tool_calls else ("message",)
    kept: deque[Part] = deque()
    start: list[Part] | None = None
    first_match, length = None, 0
    for part in parts:
        checkpoint()
        if length > _CHARACTERS_AROUND and (first_match is not None or not words):
            return _Excerpt(list(kept), first_match, lacks_start=start is not None, lacks_end=True)
        while length > _CHARACTERS_AROUND:
            start = start or list(kept)
            length -= len(kept.popleft().text) + _COST_OF_A_PART
        if first_match is None and part.kind in kinds and any(word.is_in(part.text) for word in words):
            first_match, length = len(kept), 0
        kept.append(_shortened(part, words))
        length += len(kept[-1].text) + _COST_OF_A_PART
    if start and first_match is None:
        return _Excerpt(start, None, lacks_start=False, lacks_end=True)
    return _Excerpt(list(kept), first_match, lacks_start=start is not None, lacks_end=False)


def _shortened(part: Part, words: Sequence[Word]) -> Part:
    if len(part.text) <= _LONGEST_MESSAGE:
        return part
    match = min((next(word.spans(part.text))[0] for word in words if word.is_in(part.text)), default=0)
    start = max(0, match - _LONGEST_MESSAGE // 2)
    end = start + _LONGEST_MESSAGE
    return part._replace(text="…" * (start > 0) + part.text[start:end] + "…" * (end < len(part.text)))


def _text_of(part: Part, words: Sequence[Word]) -> Text:
    if part.kind == "heading":
        speaker = part.text.removeprefix("## ")
        return Text(one_line(speaker), _SPEAKER_STYLES.get(speaker, "bold"))
    plain = inert(part.text.replace("\r\n", "\n").expandtabs(4))
    return highlighted(plain, words, "dim" if part.kind == "tool" else "")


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
        return row_lines(self.items[position], self.words, width, is_selected=is_selected)[line]

    def on_click(self, event: events.Click) -> None:
        self.select((self.scroll_offset.y + event.y) // _ROW_HEIGHT)


class PreviewPane(_Pane):
    class Resized(Message):
        """The lines must be wrapped anew."""

    lines: Sequence[Text] = ()

    def show(self, preview: Preview) -> None:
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
