"""The screen of `browse`: a search box, the sessions that match, and the selected conversation."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from donewatch.actions.resume import Ready
from donewatch.browse import panes
from donewatch.browse.background import Background, Checkpoint
from donewatch.browse.panes import PreviewPane, SessionList
from donewatch.browse.sessions import Item, SessionSource, words_of
from donewatch.errors import explain
from donewatch.text import count, one_line

_SLOW_PREVIEW_SECONDS = 0.15


class Browser(App[Ready]):
    """Its result is the session to resume, if one was chosen."""

    TITLE = "donewatch"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    CSS = """
    #top { height: 2; border-bottom: solid ansi_bright_black; }
    #prompt { width: 2; color: ansi_blue; text-style: bold; }
    Input { width: 1fr; background: ansi_default; }
    Input > .input--cursor { background: ansi_default; color: ansi_default; text-style: reverse; }
    #count { width: auto; padding: 0 1; text-style: dim; }
    SessionList { width: 48%; max-width: 64; }
    PreviewPane { width: 1fr; border-left: solid ansi_bright_black; padding-left: 1; }
    SessionList, PreviewPane {
        overflow: hidden scroll; scrollbar-size-vertical: 0; background: ansi_default;
    }
    #notice { height: auto; max-height: 4; }
    #keys { height: 2; border-top: solid ansi_bright_black; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "resume", "Resume", key_display="enter", priority=True),
        # Not Ctrl-D, which people press to leave.
        Binding("ctrl+x", "mark(False)", "Done", priority=True),
        Binding("ctrl+t", "mark(True)", "Done quietly", priority=True),
        Binding("ctrl+r", "reopen", "Reopen", priority=True),
        Binding("tab", "switch", "All/not done", priority=True),
        Binding("escape", "quit", "Quit", priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("up,ctrl+p", "move(-1)", show=False, priority=True),
        Binding("down,ctrl+n", "move(1)", show=False, priority=True),
        Binding("pageup", "turn_page(-1)", show=False, priority=True),
        Binding("pagedown", "turn_page(1)", show=False, priority=True),
    ]

    def __init__(self, source: SessionSource, query: str) -> None:
        super().__init__()
        self.theme = "ansi-dark"
        self._source, self._first_query = source, query
        self._box = Input(placeholder="Search your sessions", select_on_focus=False, compact=True)
        self._list, self._preview = SessionList(), PreviewPane()
        self._count, self._notice = Static(id="count"), Static(id="notice")
        self._loading, self._searching, self._acting = (
            Background(self.call_later, self._on_error) for _ in range(3)
        )
        self._previewing = Background(
            self.call_later, lambda error: self._show_in_preview(one_line(explain(error)))
        )
        self._items: list[Item] = []
        self._only_not_done = False
        self._searched: tuple[str, bool] | None = None
        """The query and the switch that the list shows the answer to."""
        self._previewed: object = None
        self._next_action: Callable[[Item], None] | None = None
        self._progress, self._message = "", Text()

    @property
    def is_idle(self) -> bool:
        return not any(w.is_busy for w in (self._loading, self._searching, self._previewing, self._acting))

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(">", id="prompt"), self._box, self._count, id="top")
        yield Horizontal(self._list, self._preview)
        yield self._notice
        # Textual's own footer would put the keys that the search box knows too in front.
        named = (binding for binding in Binding.make_bindings(self.BINDINGS) if binding.show)
        keys = (Text.assemble((self.get_key_display(key), "bold"), f" {key.description}") for key in named)
        yield Static(Text("  ").join(keys), id="keys")

    def on_mount(self) -> None:
        self._box.value = self._first_query
        self._box.focus()
        self._load()

    def on_unmount(self) -> None:
        for work in (self._loading, self._searching, self._previewing, self._acting):
            work.cancel()

    def action_move(self, rows: int) -> None:
        self._list.move(rows)

    def action_turn_page(self, pages: int) -> None:
        self._preview.scroll_relative(y=pages * (self._preview.size.height - 2), animate=False)

    def action_switch(self) -> None:
        self._only_not_done = not self._only_not_done
        self._search()

    def action_resume(self) -> None:
        self._act(lambda item: self._acting.start(lambda _: self._source.prepare_to_resume(item), self.exit))

    def action_mark(self, is_quiet: bool) -> None:
        self._change(partial(self._source.mark, is_quiet=is_quiet))

    def action_reopen(self) -> None:
        self._change(self._source.reopen)

    def _change(self, change: Callable[[Item], str]) -> None:
        def changed(message: str) -> None:
            self._message = Text(one_line(message), "green")
            self._load()

        self._act(lambda item: self._acting.start(lambda _: change(item), changed))

    def _act(self, action: Callable[[Item], None]) -> None:
        """A key that comes before the answer to what was typed is meant for that answer."""
        self._next_action, self._message = action, Text()
        self.call_after_refresh(self._act_if_ready)

    def _act_if_ready(self) -> None:
        is_current = self._searched == (self._box.value, self._only_not_done)
        if self._next_action and is_current and not self._acting.is_busy:
            action, self._next_action = self._next_action, None
            if item := self._list.selected:
                action(item)
        self._describe()

    def _load(self) -> None:
        def load(checkpoint: Checkpoint) -> list[Item]:
            def progress(done: int, total: int) -> None:
                checkpoint()
                self.call_later(self._show_progress, done, total)

            return self._source.load(progress, partial(self.call_later, self._loaded))

        self._loading.start(load, self._loaded)
        self._describe()

    def _show_progress(self, done: int, total: int) -> None:
        self._progress = f" {done * 100 // max(total, 1)}%"
        self._describe()

    def _loaded(self, items: list[Item]) -> None:
        self._items = items
        self._search()

    @on(Input.Changed)
    def _typed(self) -> None:
        self._message = Text()
        if self._items or not self._loading.is_busy:
            self._search()

    def _search(self) -> None:
        asked = query, only_not_done = self._box.value, self._only_not_done
        items, words = self._items, words_of(query)

        def found(matching: list[Item]) -> None:
            self._list.show(matching, words, keep_place=asked == self._searched)
            self._searched = asked
            self._act_if_ready()

        self._searching.start(
            lambda _: self._source.matching(items, words, only_not_done=only_not_done), found
        )

    @on(SessionList.Moved)
    @on(PreviewPane.Resized)
    def _show_preview(self) -> None:
        item, words, width = (
            self._list.selected,
            self._list.words,
            self._preview.scrollable_content_region.width,
        )
        wanted = (
            (item and item.row.info, [word.folded for word in words], width) if item else self._why_empty()
        )
        if wanted == self._previewed or width < 1:
            return
        self._previewed = wanted
        if item is None:
            self._previewing.cancel()
            self._show_in_preview(self._why_empty())
            return
        draw = partial(panes.preview, item, words, width, self._source.with_tool_calls)
        self._previewing.start(draw, self._preview.show)
        self.set_timer(_SLOW_PREVIEW_SECONDS, partial(self._clear_slow_preview, wanted))

    def _clear_slow_preview(self, wanted: object) -> None:
        """Otherwise the last session's text would stand beside another session."""
        if self._previewing.is_busy and self._previewed == wanted:
            self._show_in_preview("Reading…")

    def _show_in_preview(self, text: str) -> None:
        width = self._preview.scrollable_content_region.width
        self._preview.show(panes.Preview(list(Text(text, "dim").wrap(self.console, width))))

    def _why_empty(self) -> str:
        if self._loading.is_busy:
            return "Reading your sessions…"
        if not self._items:
            return "No sessions found."
        if self._only_not_done:
            return "No session that is not done matches. Tab shows all."
        return "No session holds all of these words."

    def _on_error(self, error: Exception) -> None:
        self._message = Text(one_line(explain(error)), "red")
        self._describe()

    def _describe(self) -> None:
        shown, total = len(self._list.items), count(len(self._items), "session")
        parts = [total if shown == len(self._items) else f"{shown} of {total}"]
        parts += ["not done"] * self._only_not_done + [f"reading{self._progress}"] * self._loading.is_busy
        self._count.update(Text(" · ".join(parts)))
        problems = [*self._source.problems]
        more = f" ({len(problems) - 1} more: `donewatch search` names them.)" if len(problems) > 1 else ""
        notice = self._message or Text(one_line(problems[0] + more) if problems else "", "yellow")
        self._notice.update(notice)
        self._notice.display = bool(notice)
