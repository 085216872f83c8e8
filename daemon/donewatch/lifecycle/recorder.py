"""Holds a reading's facts against the ledger, and stores the events that are new."""

import time
from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from donewatch.config import Config
from donewatch.event import Event, Kind, SessionInfo
from donewatch.hooks.base import types_of
from donewatch.logs import Warnings, log
from donewatch.reading.reader import Reading
from donewatch.store import Store
from donewatch.store.ledger import Entry
from donewatch.text import iso_time
from donewatch.transcript import describe, lifecycle
from donewatch.transcript.session import Command, Marked, OtherCommand, Reopened, Unreadable


class Recorder:
    def __init__(
        self, config: Config, store: Store, warnings: Warnings, on_queued: Callable[[Iterable[str]], None]
    ) -> None:
        self._config = config
        self._store = store
        self._ledger = store.ledger
        self._warnings = warnings
        self._on_queued = on_queued
        self._found_at_first_start = 0

    def record(self, reading: Reading) -> bool:
        """True if a new marker fired."""
        fired = False
        for fact in reading.facts:
            match fact:
                case Marked(marker, title):
                    fired |= self._marked(reading, marker, title)
                case Reopened(marker_id, title):
                    entry = self._ledger.alive(reading.session_id)
                    if entry and entry.id == marker_id:
                        kinds = lifecycle.on_prompt(entry.stage)
                        self._end(entry, kinds, "reopened", reading.path, title)
                case OtherCommand(command):
                    self._ledger.silence(command.id, reading.session_id)
                case Unreadable(offset, reason):
                    self._warnings.once("line.skipped", reading.path, offset=offset, reason=reason)
        return fired

    def advance(self, entry: Entry, kind: Kind, path: str, title: str | None) -> None:
        self._fire_again(entry, kind, path, title)
        self._ledger.advance(entry.id, "settled" if kind == "settled" else "closed")

    def log_first_start(self) -> None:
        if markers := self._found_at_first_start:
            self._found_at_first_start = 0
            hint = "`donewatch list` shows them, and `donewatch replay` runs hooks on them"
            self._store.afterwards(
                partial(log.info, "marker.skipped", reason="pre-existing", count=markers, hint=hint)
            )

    def _marked(self, reading: Reading, marker: Command, title: str | None) -> bool:
        about = describe.session_info(reading.session_id, reading.path, reading.session, marker)
        about = msgspec.structs.replace(about, title=title, state="done")
        # Compaction may append a fork's marker again, without its `forkedFrom`.
        if marker.forked or self._ledger.came_by_fork(marker.id, reading.session_id):
            self._skip(reading, about, "fork")  # not into the ledger: the original may share its id
            return False
        if (owner := self._ledger.owner(marker.id)) is not None or marker.id in reading.copies:
            # Old files are read in any order, so among them the ledger's owner proves nothing.
            elsewhere = "pre-existing" if marker.id in reading.preexisting else "copy"
            self._skip(reading, about, "already seen" if owner == reading.session_id else elsewhere)
            return False

        if earlier := self._ledger.alive(reading.session_id):
            self._end(earlier, lifecycle.on_later_marker(earlier.stage), "superseded", reading.path, title)
        if reason := self._reason_to_skip(reading, marker):
            self._ledger.silence(marker.id, reading.session_id)
            self._skip(reading, about, reason)
            return False
        self._ledger.add(Entry(marker.id, "done", about, reading.session.began_in))
        self._fire(about, "done", reading.session.began_in)
        return True

    def _reason_to_skip(self, reading: Reading, marker: Command) -> str | None:
        cutoff = self._config.ignore_before
        if marker.id in reading.preexisting:
            return "pre-existing"
        if cutoff and marker.time is not None and marker.time < cutoff.timestamp():
            return "before ignore_before"
        return "excluded" if self._config.excludes(marker.cwd, reading.session.began_in) else None

    def _skip(self, reading: Reading, about: SessionInfo, reason: str) -> None:
        if self._config.excludes(about.cwd, reading.session.began_in):
            about = msgspec.structs.replace(about, title=None, note="", tags=())
        if reason != "already seen":
            self._ledger.note_skip(about, reason, time.time())
        if reading.baseline and reading.baseline.first_start and about.marker_id in reading.preexisting:
            self._found_at_first_start += 1
        else:
            said = {"reason": reason, "session_id": about.session_id, "marker_id": about.marker_id}
            self._store.afterwards(partial(log.info, "marker.skipped", **said))

    def _end(
        self, entry: Entry, kinds: list[Kind], stage: lifecycle.Stage, path: str, title: str | None
    ) -> None:
        for kind in kinds:
            self._fire_again(entry, kind, path, title)
        self._ledger.advance(entry.id, stage)
        if entry.stage == "closed":
            self._store.deliveries.cancel_closed_scripts(entry.about.session_id, "the session has gone on")
            self._on_queued(self._config.hooks)

    def _fire_again(self, entry: Entry, kind: Kind, path: str, title: str | None) -> None:
        about = msgspec.structs.replace(entry.about, transcript=path, title=title or entry.about.title)
        self._fire(about, kind, entry.began_in)

    def _fire(self, about: SessionInfo, kind: Kind, began_in: str | None) -> None:
        event = Event.of(about, kind, iso_time(time.time()))
        hooks = self._config.hooks_for(event)
        self._store.deliveries.add_event(event, began_in, types_of(hooks))
        self._on_queued(hooks)
        if hooks or kind == "done":
            said = {"kind": kind, "session_id": event.session_id, "hooks": list(hooks)}
            self._store.afterwards(partial(log.info, "event.fired", **said))
