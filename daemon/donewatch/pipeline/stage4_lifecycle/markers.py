"""Compares the markers that were read with the ledger, and fires their events."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from donewatch.claude.ending import read_ending
from donewatch.claude.entries import Ending
from donewatch.common.logs import log
from donewatch.common.text import iso_time
from donewatch.config import Config
from donewatch.kept.store import Store, erasing
from donewatch.kept.store.events import Origin
from donewatch.kept.store.ledger import FiredMarker
from donewatch.pipeline.stage2_reading.reader import Reading
from donewatch.pipeline.stage4_lifecycle.emitter import Emitter
from donewatch.sessions import describe, stages
from donewatch.sessions.event import Event, Kind, SessionInfo
from donewatch.sessions.session import Command, Marked, Reopened


class Markers:
    def __init__(
        self, config: Config, store: Store, emitter: Emitter, is_ignored: Callable[[float], bool]
    ) -> None:
        """`is_ignored` says whether a marker of that time is from before `ignore_before`."""
        self._config = config
        self._store = store
        self._ledger = store.ledger
        self._emitter = emitter
        self._is_ignored = is_ignored
        self._found_at_first_start = 0

    def record(self, reading: Reading, fact: Marked) -> bool:
        """Returns True if the marker is new, and has fired."""
        marker, session_id = fact.marker, reading.session_id
        info = _info(reading, marker, fact.title)
        skipped_as = self._ledger.skip_reason(marker.id, session_id)
        # Compaction may append a fork's marker again without its `forkedFrom`, so the skip is remembered.
        if marker.forked or skipped_as == "fork":
            self._skip(reading, info, "fork")  # It stays out of the ledger, as its original has the same id.
            return False
        if (owner := self._ledger.owner(marker.id)) is not None or marker.id in reading.forked_ids:
            # Old files are read in any order, so among them the ledger's owner may not be the original.
            elsewhere = "pre-existing" if marker.id in reading.preexisting else "copy"
            self._skip(reading, info, "already seen" if owner == session_id else elsewhere)
            return False
        if skipped_as in ("restored", "forgotten"):
            self._ledger.silence(marker.id, session_id)
            return False

        if earlier := self._ledger.current_marker(session_id):
            for kind in stages.on_later_marker(earlier.stage):
                self._fire_later_event(earlier, kind, reading.path, fact.title, Ending(marker.time))
            self._ledger.advance(earlier.id, "superseded")
        if earlier is None or earlier.stage == "closed":  # Otherwise it has no visit and no waiting script.
            self._ledger.end_visit(session_id)
            self._emitter.note_new_input(session_id)
        if reason := self._reason_to_skip(reading, marker):
            self._ledger.silence(marker.id, session_id)
            self._skip(reading, info, reason)
            return False
        self._ledger.add(FiredMarker(marker.id, "done", info, reading.session.began_in))
        self._fire(info, "done", reading.session.began_in)
        return True

    def reopen(self, reading: Reading, fact: Reopened) -> None:
        fired = self._ledger.current_marker(reading.session_id)
        if fired is None or fired.id != fact.marker.id:
            return
        if not fired.path:  # `forget` has erased its text from the ledger.
            fired = fired._replace(
                info=_info(reading, fact.marker, fact.title), began_in=reading.session.began_in
            )
        self._emitter.note_new_input(reading.session_id)
        for kind in (stages.on_later_marker if fact.is_old else stages.on_prompt)(fired.stage):
            self._fire_later_event(fired, kind, reading.path, fact.title)
        self._ledger.advance(fired.id, "reopened")

    def advance(self, fired: FiredMarker, stage: stages.TimedStage, path: str, title: str | None) -> None:
        self._fire_later_event(fired, stage, path, title)
        self._ledger.advance(fired.id, stage)

    def log_first_start(self) -> None:
        """The markers that a first start finds get one log line for all, once all are read."""
        if count := self._found_at_first_start:
            self._found_at_first_start = 0
            hint = "`donewatch list` shows them, and `donewatch replay` runs hooks on them"
            self._store.log_later(
                partial(log.info, "marker.skipped", reason="pre-existing", count=count, hint=hint)
            )

    def _reason_to_skip(self, reading: Reading, marker: Command) -> str | None:
        if marker.id in reading.preexisting:
            return "pre-existing"
        if marker.time is not None and self._is_ignored(marker.time):
            return "before ignore_before"
        return "excluded" if self._config.excludes(marker.cwd, reading.session.began_in) else None

    def _skip(self, reading: Reading, info: SessionInfo, reason: str) -> None:
        if self._ledger.is_forgotten(reading.session_id):
            info = erasing.without_text(info)
        elif self._config.excludes(info.cwd, reading.session.began_in):
            info = replace(info, title=None, note="", tags=())
        if reason != "already seen":
            self._ledger.add_skip(info, reason, time.time())
        if reading.baseline and reading.baseline.first_start and info.marker_id in reading.preexisting:
            self._found_at_first_start += 1
        elif not (reading.is_reread and info.marker_id in reading.preexisting):
            details = {"reason": reason, "session_id": info.session_id, "marker_id": info.marker_id}
            self._store.log_later(partial(log.info, "marker.skipped", **details))

    def _fire_later_event(
        self, fired: FiredMarker, kind: Kind, path: str, title: str | None, ending: Ending | None = None
    ) -> None:
        ending = ending or read_ending(path)
        info = replace(
            fired.info,
            transcript=path,
            title=title or fired.info.title,
            state="reopened" if kind == "reopened" else "done",
            headless=fired.info.headless and ending.headless is not False,
            last_active_at=describe.time_text(ending.last_active_at),
        )
        self._fire(info, kind, fired.began_in)

    def _fire(self, info: SessionInfo, kind: Kind, began_in: str | None) -> None:
        event = Event.of(info, kind, iso_time(time.time()))
        self._emitter.emit(event, Origin(began_in), self._config.hooks_for(event))


def _info(reading: Reading, marker: Command, title: str | None) -> SessionInfo:
    """The reading may have gone past the marker, so its title and state are set back to that moment."""
    info = describe.session_info(reading.session_id, reading.path, reading.session, marker)
    return replace(info, title=title, state="done")
