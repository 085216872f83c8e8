"""The rule for which copies a session needs before a closed script. It believes only the disks.

Every hook that keeps copies, and whose filters and `states` take the session, must have a whole one.
No copy is needed if the transcript is gone or the session is forgotten. Nor is one that the user has
discarded, or one that waits for this very script.
"""

import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog import coverage
from donewatch.catalog.inventory import Inventory
from donewatch.claude import session_files
from donewatch.config import chains
from donewatch.config.settings import Config
from donewatch.delivery.verdicts import KeepPlace, Skip, Verdict, Wait
from donewatch.disk import background
from donewatch.disk.background import Heartbeat
from donewatch.events.observer import Observation
from donewatch.hooks.base import CopyState, Hook
from donewatch.logs import log
from donewatch.state.deliveries import Cause, Delivery
from donewatch.state.store import Store

_QUICK_COPIES = 10
"""After this many attempts, a copy of files that keep changing is repeated only after a pause."""

_QUICK_SECONDS = 1.0
"""A script's whole queue waits this long for an answer. After that, other sessions go first."""
_FRESH_SECONDS = 1.0
"""An older answer is not believed."""
_POLL_SECONDS = 0.25


class _Answer(NamedTuple):
    missing: list[str]
    """The hooks whose copies are not whole."""
    live_stamps: list[tuple[str, int]]
    """Those of the live files, from before they were compared."""
    at: float


class _Check(NamedTuple):
    delivery_id: int
    transcript: str
    began_at: float
    answer: Future[_Answer]

    @property
    def has_expired(self) -> bool:
        return self.answer.done() and time.monotonic() > self.answer.result().at + _FRESH_SECONDS


class DiskChecks:
    """A script has one check at a time for each set of hooks, so a disk that hangs costs one thread."""

    def __init__(self, config: Config, state: Path, heartbeat: Heartbeat) -> None:
        self._config, self._state, self._heartbeat = config, state, heartbeat
        self._checks: dict[tuple[str, ...], _Check] = {}

    @property
    def are_under_way(self) -> bool:
        return not all(check.has_expired for check in self._checks.values())

    def missing_copies(
        self, script: Delivery, transcript: str, hooks: dict[str, Hook]
    ) -> list[str] | KeepPlace | Wait:
        """The names of the hooks that lack a whole copy, or how long to wait before asking again."""
        key = (script.hook, *hooks)
        if (check := self._checks.get(key)) is None or check.has_expired:
            answer = background.start(partial(self._compare, transcript, hooks))
            check = self._checks[key] = _Check(script.id, transcript, time.monotonic(), answer)
        is_own = (check.delivery_id, check.transcript) == (script.id, transcript)
        reason, age = f"waits for the disk of hook {' or '.join(hooks)}", time.monotonic() - check.began_at
        if check.answer.done() and is_own:
            missing, live_stamps, _ = self._checks.pop(key).answer.result()
            has_changed = not live_stamps or live_stamps != _live_stamps(transcript)
            return list(hooks) if has_changed else missing
        if age < _QUICK_SECONDS and not check.answer.done():
            return KeepPlace(max(age / 2, 0.002))
        return Wait(reason, _POLL_SECONDS if is_own or check.answer.done() else min(max(age, 5), 60))

    def _compare(self, transcript: str, hooks: dict[str, Hook]) -> _Answer:
        """After any error a copy counts as missing. Its hook then tries to make it, and reports the cause."""
        missing, live_stamps = list(hooks), _live_stamps(transcript)
        try:
            comparers = coverage.comparers(hooks, self._state, self._heartbeat, every_byte=True)
            sources = Inventory(self._config, self._state, transcript).find(transcript)
            has_found_it = transcript in (str(source.transcript) for source in sources.live)
            for name, compare in comparers.items() if has_found_it else ():
                with suppress(OSError, UnicodeEncodeError):
                    if compare(coverage.sources_for(name, self._config, sources)) is CopyState.WHOLE:
                        missing.remove(name)
        except OSError:
            pass
        except Exception:
            log.exception("hook.crashed")
        return _Answer(missing, live_stamps, time.monotonic())


def _live_stamps(transcript: str) -> list[tuple[str, int]]:
    """Empty if the files cannot be listed."""
    with suppress(OSError):
        return source.stamps() if (source := session_files.find(Path(transcript))) else []
    return []


class RequiredCopies:
    def __init__(self, config: Config, store: Store, disks: DiskChecks) -> None:
        self._config, self._store, self._disks = config, store, disks
        self._copies_after = chains.copies_behind(config.hooks)
        """For each script, the hooks that keep copies and wait for it."""

    def check(self, script: Delivery, seen: Observation) -> Verdict:
        """None only if every required copy is on its disk now. One that is not is queued here."""
        if not (required := self._required(script, seen)):
            return None
        for name in required:
            if (copy := self._last_copy(name, script)) and (copy.state, copy.cause) == (
                "skipped",
                Cause.GUARD,
            ):
                return Skip(f"hook {name} has made no copy, as {copy.reason}")
        missing = self._disks.missing_copies(script, seen.path, required)
        if not isinstance(missing, list):
            return missing
        if any(required[name].after for name in missing):
            # `after` asks for a delivery, even where the disk has the copy already.
            missing += [
                name for name in required if name not in missing and not self._last_copy(name, script)
            ]
        requeued = [self._queue_copy(name, script) for name in missing]
        return Wait("waits for a new copy of the session", requeued=requeued) if requeued else None

    def must_wait_for(self, copy: Delivery, script: Delivery) -> bool:
        """`copy` is a delivery that waits, runs or has failed, to a hook that keeps copies."""
        last_event = self._last_event_that_counts(copy.hook, script)
        return copy.event_number <= last_event and copy.event.trigger != "update"

    def _last_event_that_counts(self, name: str, script: Delivery) -> int:
        """A script also waits for the copies of later events, as of a replay, unless that could deadlock."""
        if name in self._copies_after[script.hook]:
            return script.event_number - 1
        could_deadlock = chains.waits_for_a_closed_script(name, self._config.hooks)
        return script.event_number if could_deadlock else sys.maxsize

    def _required(self, script: Delivery, seen: Observation) -> dict[str, Hook]:
        if not seen.exists or self._store.ledger.is_forgotten(seen.session_id):
            return {}
        required = {}
        for name, hook in self._config.copies_for(script.event).items():
            copy = self._last_copy(name, script)
            is_discarded = copy is not None and copy.cause == Cause.DISCARDED
            # A copy for an earlier event can be made again without waiting for this script.
            waits_for_script = name in self._copies_after[script.hook] and not _can_be_repeated(copy)
            if not (is_discarded or waits_for_script):
                required[name] = hook
        return required

    def _last_copy(self, name: str, script: Delivery) -> Delivery | None:
        """The hook's last delivery, unless the session has had a new prompt or marker since."""
        event = script.event
        copy = self._store.deliveries.latest(
            name, event.session_id, self._last_event_that_counts(name, script)
        )
        if copy is None or copy.event.marker_id != event.marker_id:
            return None
        return copy if event.state == "done" or copy.event_number >= script.event_number else None

    def _queue_copy(self, name: str, script: Delivery) -> int:
        deliveries, copy = self._store.deliveries, self._last_copy(name, script)
        if copy and _can_be_repeated(copy):
            deliveries.repeat(copy.id, time.time(), 0 if copy.attempts < _QUICK_COPIES else 2)
            return copy.id
        hook_type = self._config.hooks[name].type
        return deliveries.add(script.event_number, script.event.session_id, {name: hook_type})[0]


def _can_be_repeated(copy: Delivery | None) -> bool:
    return copy is not None and copy.state in ("ok", "skipped")
