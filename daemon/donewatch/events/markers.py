"""Enters the markers that were read in the ledger, and fires their events."""

import time
from functools import partial

from msgspec.structs import replace

from donewatch.claude.reading import last_active_at
from donewatch.config.settings import Config
from donewatch.events import emitting
from donewatch.logs import log
from donewatch.sessions import describe, stages
from donewatch.sessions.age import AgeRule
from donewatch.sessions.event import Event, Kind, SessionInfo
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.session import Command, Marked, Reopened, Session, SkipReason
from donewatch.state import erasing
from donewatch.state.events import Origin
from donewatch.state.ledger import FiredMarker
from donewatch.state.store import Store
from donewatch.text import iso_time
from donewatch.watch.forks import Owners
from donewatch.watch.reader import Reading


class Markers:
    def __init__(self, config: Config, store: Store, owners: Owners, age: AgeRule) -> None:
        self._config = config
        self._store = store
        self._ledger = store.ledger
        self._owners = owners
        self._age = age
        self._found_at_first_start = 0

    def record(self, reading: Reading, fact: Marked) -> bool:
        """Returns True if the marker is new, and has fired."""
        marker, session_id = fact.marker, reading.session_id
        marker = marker.with_copies_marked(partial(self._store.owns, session_id))
        info = replace(_info(reading, marker, fact.title), headless=fact.is_headless)
        if reason := self._owners.why_not_new(reading, marker):
            # It stays out of the ledger, where its original belongs.
            self._skip(reading, marker, info, reason)
            return False
        if self._ledger.skip_reason(marker.id, session_id) in (SkipReason.RESTORED, SkipReason.FORGOTTEN):
            self._ledger.silence(marker.id, session_id)
            self._owners.keep_claim(reading, marker)
            return False

        self._end_what_came_before(reading, fact)
        reason = self._age.why_too_old(marker, reading.preexisting)
        if marker.quiet_as_of is not None:
            reason = SkipReason.QUIET
        if reason or is_excluded(self._config.exclude, reading.session):
            self._ledger.silence(marker.id, session_id)
            self._skip(reading, marker, info, reason or SkipReason.EXCLUDED)
            return False
        self._ledger.add(FiredMarker(marker.id, "done", info, reading.session.began_in))
        self._fire(info, "done", Origin.of(reading.session))
        return True

    def reopen(self, reading: Reading, fact: Reopened) -> None:
        is_too_old = self._age.why_too_old(fact.by, reading.preexisting)
        stays_forgotten = fact.is_from_the_shell and self._ledger.is_forgotten(reading.session_id)
        fired = self._ledger.current_marker(reading.session_id)
        if fired is None or fired.id != fact.marker.id:
            return
        if stays_forgotten:  # An event would store its text again.
            self._ledger.advance(fired.id, "reopened")
            return
        if not fired.path:  # `forget` has erased its text from the ledger.
            fired = fired._replace(
                info=_info(reading, fact.marker, fact.title), began_in=reading.session.began_in
            )
        emitting.note_new_input(self._store, reading.session_id)
        for kind in (stages.on_later_marker if is_too_old else stages.on_prompt)(fired.stage):
            info = _later_info(fired, reading.path, fact.title, last_active_at(reading.path))
            self._fire_later_event(fired, kind, info, reading.session)
        self._ledger.advance(fired.id, "reopened")

    def advance(
        self, fired: FiredMarker, stage: stages.TimedStage, path: str, session: Session | None
    ) -> None:
        """`session` is None if the file is gone or cannot be read."""
        info = _later_info(fired, path, session.title if session else None, last_active_at(path))
        self._fire_later_event(fired, stage, info, session)
        self._ledger.advance(fired.id, stage)

    def log_first_start(self) -> None:
        """The markers that a first start finds get one log line for all, once all are read."""
        if count := self._found_at_first_start:
            self._found_at_first_start = 0
            hint = "`donewatch list` shows them, and `donewatch replay` runs hooks on them"
            reason = SkipReason.PRE_EXISTING.value
            self._store.afterwards(partial(log.info, "marker.skipped", reason=reason, count=count, hint=hint))

    def _end_what_came_before(self, reading: Reading, fact: Marked) -> None:
        """A new marker supersedes the session's earlier one, or ends its visit."""
        if earlier := self._ledger.current_marker(reading.session_id):
            for kind in stages.on_later_marker(earlier.stage):
                info = _later_info(earlier, reading.path, fact.title, fact.marker.time)
                self._fire_later_event(earlier, kind, info, reading.session)
            self._ledger.advance(earlier.id, "superseded")
        if earlier is None or earlier.stage == "closed":  # Otherwise it has no visit and no waiting script.
            self._ledger.end_visit(reading.session_id)
            if fact.marker.quiet_as_of is None:
                emitting.note_new_input(self._store, reading.session_id)
            else:  # A forgotten session stays so.
                emitting.cancel_scripts(self._store, reading.session_id)

    def _skip(self, reading: Reading, marker: Command, info: SessionInfo, reason: SkipReason) -> None:
        self._owners.keep_claim(reading, marker)
        if self._ledger.is_forgotten(reading.session_id):
            info = erasing.without_text(info)
        elif is_excluded(self._config.exclude, reading.session):
            info = replace(info, title=None, note="", tags=(), earlier=(), new_note=None)
        if reason != SkipReason.ALREADY_SEEN:
            self._ledger.add_skip(info, reason, time.time())
        if reading.baseline and reading.baseline.first_start and marker.id in reading.preexisting:
            self._found_at_first_start += 1
        elif not (reading.is_reread and marker.id in reading.preexisting):
            details = {"reason": reason.value, "session_id": info.session_id, "marker_id": marker.id}
            self._store.afterwards(partial(log.info, "marker.skipped", **details))

    def _fire_later_event(
        self, fired: FiredMarker, kind: Kind, info: SessionInfo, session: Session | None
    ) -> None:
        info = replace(
            info,
            state="reopened" if kind == "reopened" else "done",
            headless=info.headless and not (session and session.headless is False),
            new_note=session.marker.new_note
            if session and session.marker and session.marker.id == fired.id
            else None,
        )
        origin = Origin.of(session or Session())._replace(began_in=fired.began_in)
        self._fire(info, kind, origin.including(info))

    def _fire(self, info: SessionInfo, kind: Kind, origin: Origin) -> None:
        if not is_excluded(self._config.exclude, origin):  # It may have become so since its marker fired.
            event = Event.of(info, kind, iso_time(time.time()))
            emitting.emit(self._store, event, origin, self._config.hooks_for(event))


def _info(reading: Reading, marker: Command, title: str | None) -> SessionInfo:
    """The reading may have gone past the marker, so its title and state are set back to that moment."""
    info = describe.session_info(reading.session_id, reading.path, reading.session, marker)
    return replace(info, title=title, state="done")


def _later_info(fired: FiredMarker, path: str, title: str | None, active_at: float | None) -> SessionInfo:
    """The fields of the marker's `done`, with those that have changed since."""
    title = title or fired.info.title
    return replace(fired.info, transcript=path, title=title, last_active_at=describe.time_text(active_at))
