"""The screen of `browse`: a search box, the sessions that match, and the selected conversation."""

import gc
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Input, Static

from donewatch.actions.resume import Ready
from donewatch.browse.background import Background, Checkpoint
from donewatch.browse.preview import Preview
from donewatch.browse.session_list import SessionList
from donewatch.browse.sessions import Criteria, Loaded, Results, SessionSource
from donewatch.catalog.listing import Row
from donewatch.errors import explain
from donewatch.search import query
from donewatch.sessions import describe
from donewatch.text import count, one_line

_HINT = "Words, date:yesterday, dir:shop, file:cart.py"
_PERIODS = "After date: comes today, monday, last-week, november, 2026-11-03, or A..B."
_KEYS_FOR_A_NOTE = {"enter": "Save the note and its #tags", "esc": "Cancel"}
_KEYS = {
    "date: dir: file:": "Narrow",
    "enter": "Resume",
    "pgup/pgdn": "Scroll",
    "^f/^g": "Matches",
    "^l": "This directory",
    "tab": "Not done",
    "^x": "Done, note",
    "^t": "Done quietly",
    "^r": "Reopen",
    "esc": "Quit",
}


class _InputLine(Input):
    async def on_key(self, event: events.Key) -> None:
        """Textual would run a key such as Backspace only after the letters that came right behind it."""
        for binding in Binding.make_bindings(Input.BINDINGS):
            if binding.key == event.key:
                event.stop().prevent_default()
                await self.run_action(binding.action)


class Browser(App[Ready]):
    """Its result is the session to resume, if one was chosen."""

    TITLE = "donewatch"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012
    CSS = """
    #top { height: 2; border-bottom: solid ansi_bright_black; }
    #prompt { width: 2; color: ansi_blue; text-style: bold; }
    Input { width: 1fr; background: ansi_default; }
    Input > .input--cursor { background: ansi_default; color: ansi_default; text-style: reverse; }
    #count { width: auto; padding: 0 1; text-style: dim; }
    SessionList { overflow: hidden scroll; scrollbar-size-vertical: 0; background: ansi_default; }
    Preview { width: 1fr; height: 1fr; background: ansi_default; }
    .-narrow SessionList { height: 8; min-height: 40%; max-height: 50%; }
    .-narrow Preview { border-top: solid ansi_bright_black; }
    .-wide #panes { layout: horizontal; }
    .-wide SessionList { width: 1fr; padding-right: 1; }
    .-wide Preview { border-left: solid ansi_bright_black; padding-left: 1; }
    #editor { height: 2; border-top: solid ansi_bright_black; display: none; }
    #label { width: auto; padding-right: 1; color: ansi_blue; text-style: bold; }
    #notice { height: auto; max-height: 4; }
    #keys { height: auto; border-top: solid ansi_bright_black; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True)
        for keys, action in {
            "enter": "confirm",
            "ctrl+x": "edit_note",  # Not Ctrl-D, which people press to leave.
            "ctrl+t": "mark_quietly",
            "ctrl+r": "reopen",
            "tab": "switch_not_done",
            "ctrl+l": "switch_here",
            "escape": "leave",
            "ctrl+c": "quit",
            "up,ctrl+p": "move(-1)",
            "down,ctrl+n": "move(1)",
            "shift+up": "scroll(-1)",
            "shift+down": "scroll(1)",
            "pageup": "turn_page(-1)",
            "pagedown": "turn_page(1)",
            "ctrl+home": "go_to_an_end(-1)",
            "ctrl+end": "go_to_an_end(1)",
            "ctrl+g": "go_to_match(-1)",
            "ctrl+f": "go_to_match(1)",
        }.items()
    ]

    def __init__(self, source: SessionSource, typed: str) -> None:
        super().__init__()
        sys.setswitchinterval(0.001)  # A key then waits less for the threads that read and search.
        gc.set_threshold(100_000)  # Otherwise each search has the collector walk all the sessions.
        gc.enable()  # Unlike the other commands with filters, this one may run for hours.
        self.theme = "ansi-dark"
        self._source, self._criteria = source, Criteria(typed)
        self._box = _InputLine(placeholder=_HINT, select_on_focus=False, compact=True, id="query")
        self._note = _InputLine(select_on_focus=False, compact=True)
        self._noted: Row | None = None
        """The session whose note is being edited."""
        self._label, self._keys = Static(id="label"), Static(_legend(_KEYS), id="keys")
        self._list, self._preview = SessionList(), Preview(source.passage)
        self._count, self._notice = Static(id="count"), Static(id="notice")
        self._loading, self._searching, self._explaining, self._acting = own = [
            Background(self.call_later, self._on_error) for _ in range(4)
        ]
        self._all_work = [*own, self._preview.work]
        self._loaded: Loaded | None = None
        self._searched: Criteria | None = None
        """The criteria whose results the list shows."""
        self._steps: deque[Callable[[], None]] = deque()
        self._progress, self._message = "", Text()

    @property
    def is_idle(self) -> bool:
        return not any(work.is_busy for work in self._all_work)

    def compose(self) -> ComposeResult:
        yield Horizontal(Static(">", id="prompt"), self._box, self._count, id="top")
        yield Container(self._list, self._preview, id="panes")
        yield self._notice
        yield Horizontal(self._label, self._note, id="editor")
        yield self._keys

    def on_mount(self) -> None:
        self._box.value = self._criteria.query
        self._box.focus()
        self._load()

    def on_unmount(self) -> None:
        for work in self._all_work:
            work.cancel()

    def action_move(self, rows: int) -> None:
        self._in_turn(partial(self._list.move, rows))

    def action_scroll(self, lines: int) -> None:
        self._preview.scroll_lines(lines)

    def action_turn_page(self, step: int) -> None:
        self._preview.turn_page(step)

    def action_go_to_an_end(self, step: int) -> None:
        self._preview.go_to_an_end(step)

    def action_go_to_match(self, step: int) -> None:
        self._preview.go_to_match(step)

    def action_switch_not_done(self) -> None:
        self._ask(self._criteria._replace(only_not_done=not self._criteria.only_not_done))

    def action_switch_here(self) -> None:
        self._ask(self._criteria._replace(only_here=not self._criteria.only_here))

    def check_action(self, action: str, _parameters: tuple[object, ...]) -> bool:
        """While a note is edited, the keys must not choose or change another session."""
        return self.focused is not self._note or action in ("confirm", "leave", "quit", "scroll", "turn_page")

    def action_confirm(self) -> None:
        def save(_selected: Row) -> None:
            if row := self._noted:
                note = self._note.value.strip()
                self._start_change(lambda: self._source.mark(row, note))

        if self.focused is self._note:
            self._show_editor(False)
            self._act(save)
        else:
            self._act(
                lambda row: self._acting.start(lambda _: self._source.prepare_to_resume(row), self.exit)
            )

    def action_leave(self) -> None:
        if self.focused is self._note:
            self._show_editor(False)
        else:
            self.exit()

    def action_edit_note(self) -> None:
        """The line takes the keys at once, and gets the present note when the list has caught up."""

        def fill_in(row: Row) -> None:
            tags = (f"#{tag}" for tag in row.info.tags if tag not in describe.tags(row.info.note))
            self._noted = row
            self._label.update("Note:" if row.state == "done" else "Done, with the note:")
            self._note.value = one_line(" ".join([*row.info.note.split(), *tags])) + self._note.value
            self._note.cursor_position = len(self._note.value)

        self._noted, self._note.value = None, ""
        self._show_editor(True)
        self._act(fill_in)
        self._in_turn(lambda: None if self._noted else self._show_editor(False))

    def action_mark_quietly(self) -> None:
        self._act(lambda row: self._start_change(lambda: self._source.mark(row, None)))

    def action_reopen(self) -> None:
        self._act(lambda row: self._start_change(lambda: self._source.reopen(row)))

    def _show_editor(self, is_shown: bool) -> None:
        self.query_one("#editor").display = is_shown
        self._keys.update(_legend(_KEYS_FOR_A_NOTE if is_shown else _KEYS))
        self.set_focus(self._note if is_shown else self._box)

    def _start_change(self, change: Callable[[], str]) -> None:
        def changed(message: str) -> None:
            self._message = Text(one_line(message), "green")
            self._take_steps()
            self._load()

        self._acting.start(lambda _: change(), changed)

    def _act(self, action: Callable[[Row], None]) -> None:
        def act() -> None:
            if row := self._list.selected:
                action(row)

        self._message = Text()
        self._in_turn(act)

    def _in_turn(self, step: Callable[[], None]) -> None:
        """Keys can come faster than results. They are applied in order, each to the results of the last."""
        self._steps.append(step)
        self.call_after_refresh(self._take_steps)

    def _take_steps(self) -> None:
        is_current = self._searched == self._criteria._replace(query=self._box.value)
        while self._steps and is_current and not self._acting.is_busy:
            self._steps.popleft()()
        self._describe()

    def _load(self) -> None:
        def load(checkpoint: Checkpoint) -> Loaded:
            def progress(done: int, total: int) -> None:
                checkpoint()
                self.call_later(self._show_progress, done, total)

            return self._source.load(progress, partial(self.call_later, self._take_early))

        self._loading.start(load, self._take)
        self._describe()

    def _show_progress(self, done: int, total: int) -> None:
        self._progress = f" {done * 100 // max(total, 1)}%"
        self._describe()

    def _take_early(self, loaded: Loaded) -> None:
        """A changed session is missing until it is read again. The next key must not act on another one."""
        selected = self._list.selected
        if selected is None or any(row.session_id == selected.session_id for row in loaded.rows):
            self._take(loaded)

    def _take(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._ask(self._criteria)

    @on(Input.Changed, "#query")
    def _typed(self) -> None:
        self._message = Text()
        self._ask(self._criteria._replace(query=self._box.value))

    def _ask(self, criteria: Criteria) -> None:
        self._criteria, loaded, rows_in_view = criteria, self._loaded, self._list.rows_in_view
        if loaded is None:
            return

        def search(checkpoint: Checkpoint) -> Results:
            results = self._source.search(loaded, criteria)
            return self._source.explain(results, results.rows[:rows_in_view], checkpoint)

        def found(results: Results) -> None:
            self._list.show(results, keep_place=criteria == self._searched)
            self._searched = criteria
            self._take_steps()

        self._searching.start(search, found)

    @on(SessionList.Moved)
    def _follow_the_list(self) -> None:
        results = self._list.results
        explain_rows = partial(self._source.explain, results, self._list.rows_near_the_view)
        self._explaining.start(explain_rows, self._list.redraw)
        if row := self._list.selected:
            self._preview.show(row, results.highlighter, results.query)
        else:
            self._preview.show_nothing(self._why_empty())

    def _why_empty(self) -> str:
        if self._loading.is_busy:
            return "Reading your sessions…"
        if not (self._loaded and self._loaded.rows):
            return "No sessions found."
        if self._criteria.only_here:
            return "No session of this directory matches. Ctrl-L shows those of all directories."
        if self._criteria.only_not_done:
            return "No session that is not done matches. Tab shows all."
        return "No session has anything like this."

    def _on_error(self, error: Exception) -> None:
        self._message = Text(one_line(explain(error)), "red")
        self._steps.clear()
        self._describe()

    def _describe(self) -> None:
        shown, total = len(self._list.results.rows), len(self._loaded.rows) if self._loaded else 0
        parts = [count(total, "session") if shown == total else f"{shown} of {count(total, 'session')}"]
        parts += ["this directory"] * self._criteria.only_here + ["not done"] * self._criteria.only_not_done
        parts += [f"reading{self._progress}"] * self._loading.is_busy
        self._count.update(Text(" · ".join(parts)))
        problems = [*self._source.problems]
        more = f" ({len(problems) - 1} more: `donewatch search` names them.)" if len(problems) > 1 else ""
        notice = self._message or Text(one_line(problems[0] + more) if problems else "", "yellow")
        if not self._message and query.fuzzy(self._criteria.query).has_unknown_period:
            notice = Text(_PERIODS, "yellow")
        self._notice.update(notice)
        self._notice.display = bool(notice)


def _legend(keys: dict[str, str]) -> Text:
    """No-break spaces keep each key on one line with its meaning."""
    parts = ([(key, "bold"), (f" {what}", "dim")] for key, what in keys.items())
    return Text("  ").join(
        Text.assemble(*((text.replace(" ", "\xa0"), style) for text, style in part)) for part in parts
    )
