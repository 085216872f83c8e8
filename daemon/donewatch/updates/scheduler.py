"""Queues an update for each copy that is missing or behind, whatever has caused that.

A transcript is looked at when it has changed. All are looked at in a round: after a start or a reload, when
an unplugged folder is back, and once a day. `candidates.py` says which are to be compared, and the hooks
compare them with their disks. Nothing here is stored, since the next round finds it all again.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from donewatch.archive import forgotten
from donewatch.claude import folders, names
from donewatch.config.settings import Config
from donewatch.delivery.safeguard import Safeguard
from donewatch.delivery.workers import Outcome, Workers
from donewatch.events import emitting
from donewatch.events.timers import NEVER
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import CopyStatus
from donewatch.logs import Warnings
from donewatch.sessions.forgetting import Forgetting
from donewatch.state import held
from donewatch.state.copies import Extent
from donewatch.state.deliveries import Cause, Delivery
from donewatch.state.store import Store
from donewatch.updates.candidates import Candidate, Candidates, NotYet
from donewatch.updates.errands import Errand
from donewatch.updates.survey import BATCH, Survey

ROUND_SECONDS = 86400.0
OPEN_SECONDS = 3600.0
"""An open session gets at most one update in this time."""
_RUNNING_SECONDS = 0.2
_MOST_NOTED = 1000
"""If more transcripts than this change at once, a round takes less memory than a list of them."""


class _News(NamedTuple):
    """What the state can learn from an archive, by session."""

    forgotten_at: dict[str, float]
    extents: dict[str, Extent]


class Updates:
    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        candidates: Candidates,
        workers: Workers,
        safeguard: Safeguard,
        warnings: Warnings,
    ) -> None:
        self._config, self._store, self._state = config, store, state
        self._candidates, self._workers = candidates, workers
        self._safeguard, self._warnings = safeguard, warnings
        self._surveys = {
            name: Survey(name, hook, store.copies, state, workers)
            for name, hook in config.hooks.items()
            if hook.is_standing_order
        }
        self._due: dict[str, float] = {}
        """When to look at each file, on the monotonic clock."""
        self._first_due = NEVER
        self._open: set[str] = set()
        """The files to look at as soon as a client comes or goes."""
        self._unconfirmed: dict[str, set[str]] = {}
        """For each held file, the hooks that have not yet said that they have it."""
        self._round: Iterator[str] | None = None
        self._round_at = 0.0 if any(hook.keeps_copy for hook in config.hooks.values()) else NEVER
        self._round_began_at = 0.0
        self._exchanges: list[Errand[_News]] = []

    @property
    def is_busy(self) -> bool:
        """A file that is to be looked at in a moment counts too."""
        if self._round or self._exchanges or self._first_due <= time.monotonic() + _RUNNING_SECONDS:
            return True
        return any(survey.is_busy for survey in self._surveys.values())

    @property
    def waits_for_clients(self) -> bool:
        return bool(self._open)

    @property
    def next_due(self) -> float:
        if self._round_at == NEVER:
            return NEVER  # No hook keeps copies.
        if self._exchanges:
            return max(errand.over_at for errand in self._exchanges)
        if not self._safeguard.saved.empty() or (self._round and self._has_room):
            return 0
        round_at = NEVER if self._round else self._round_at
        return min(self._first_due, round_at, *(survey.next_due for survey in self._surveys.values()))

    def note_change(self, path: str) -> None:
        if not self._surveys or self._round_at == 0:
            return
        if len(self._due) < _MOST_NOTED:
            self._look_again(path, self._config.settle_seconds)
        else:
            self._due, self._round_at = {}, 0

    def note_deliveries(self, outcomes: list[Outcome], given_up: list[str]) -> None:
        """It empties `given_up`."""
        while given_up:
            self.note_change(given_up.pop())
        for outcome in outcomes:
            if outcome.task.hook.is_archive and outcome.result.verdict != "failed":
                self._note_held(outcome.task.job.event.session_id)

    def clients_changed(self) -> None:
        while self._open:
            self._look_again(self._open.pop(), 0)

    def advance(self, deadline: float, *, has_unread_files: bool) -> None:
        """Call it inside a transaction. It waits for the unread files, as one may be a fork's parent."""
        if has_unread_files or self.next_due > time.monotonic():
            return
        if self._round is None and self._round_at <= time.monotonic():
            self._begin_round()
        if not self._end_exchanges():
            return
        while not self._safeguard.saved.empty():
            self._note_held(self._safeguard.saved.get())
        for survey in self._surveys.values():
            for candidate, answer in survey.answers():
                self._act_on(survey, candidate, answer)
            if survey.has_come_back:
                survey.has_come_back, self._round_at = False, 0
        self._look_at_due_files(deadline)
        while self._round and self._has_room and time.monotonic() < deadline:
            if (path := next(self._round, None)) is None:
                self._round = None
            elif path not in self._due:
                self._look_at(path)
        for survey in self._surveys.values():
            if not (self._round and self._has_room):
                survey.ask()

    @property
    def _has_room(self) -> bool:
        return all(len(survey.waiting) < BATCH for survey in self._surveys.values())

    def _begin_round(self) -> None:
        """First the state and the archives tell each other which sessions are forgotten."""
        self._round_at = time.monotonic() + ROUND_SECONDS
        self._round_began_at = time.time()
        held_paths = (str(each.transcript) for each in held.each(self._state))
        self._round = chain(held_paths, self._candidates.all_paths() if self._surveys else ())
        known = self._store.ledger.all_forgettings()
        works = [partial(self._exchange_with_former, known)]
        for hook in self._config.archive_hooks.values():
            is_new = not self._store.copies.knows(str(hook.archive.folder))
            works.append(partial(self._exchange, hook, known, is_new))
        self._exchanges = [Errand(work, self._workers) for work in works]

    def _exchange(
        self, hook: ArchiveHook, known: dict[str, Forgetting], is_new: bool, _: threading.Event
    ) -> _News:
        """An archive that `is_new` to the state may have been moved here, with sessions that are not live."""
        if hook.archive.projects.is_dir() or any(each.is_in_force() for each in known.values()):
            hook.begin_using(self._state)
        forgotten_at, extents = forgotten.exchange(hook.archive, known), {}
        with suppress(OSError):
            for project in hook.archive.project_folders() if is_new else ():
                for name, status in folders.sessions_in(project):
                    extents[names.session_id(name)] = Extent(
                        str(hook.archive.folder), status.st_size, status.st_size
                    )
        return _News(forgotten_at, extents)

    def _exchange_with_former(self, known: dict[str, Forgetting], _: threading.Event) -> _News:
        found = [forgotten.exchange(archive, known) for archive in self._config.former_archives()]
        return _News(dict(sorted(chain.from_iterable(map(dict.items, found)))), {})

    def _end_exchanges(self) -> bool:
        if not all(errand.is_over for errand in self._exchanges):
            return False
        while self._exchanges:
            news = self._exchanges.pop().result or _News({}, {})
            for session_id, extent in news.extents.items():
                self._store.copies.note(session_id, extent)
            for session_id, at in news.forgotten_at.items():
                self._candidates.store_cursors()
                self._store.learn_forgetting(session_id, at)
        return True

    def _note_held(self, session_id: str) -> None:
        for each in held.each(self._state, session_id):
            self._look_again(str(each.transcript), 0)

    def _look_again(self, path: str, seconds: float, *, is_open: bool = False) -> None:
        self._due[path] = due = min(self._due.get(path, NEVER), time.monotonic() + seconds)
        self._first_due = min(self._first_due, due)
        if is_open:
            self._open.add(path)

    def _look_at_due_files(self, deadline: float) -> None:
        if self._first_due <= (now := time.monotonic()):
            for path in [path for path, due in self._due.items() if due <= now]:
                del self._due[path]
                self._look_at(path)
                if time.monotonic() > deadline:
                    break
            self._first_due = min(self._due.values(), default=NEVER)

    def _look_at(self, path: str) -> None:
        self._open.discard(path)
        is_held = path.startswith(f"{self._state}/{held.NAME}/")
        with self._warnings.isolating(path):
            match self._candidates.held(path) if is_held else self._candidates.live(path):
                case NotYet(seconds, is_open):
                    self._look_again(path, seconds, is_open=is_open)
                case Candidate() as candidate:
                    running = (
                        task.job.event for task in self._workers.tasks.values() if task.hook.keeps_copy
                    )
                    if any(event.session_id == candidate.info.session_id for event in running):
                        self._look_again(path, _RUNNING_SECONDS)
                        return
                    if is_held:
                        self._unconfirmed[path] = set(candidate.hooks)
                    for name in candidate.hooks:
                        self._surveys[name].waiting[path] = candidate

    def _act_on(self, survey: Survey, candidate: Candidate, answer: CopyStatus | None) -> None:
        if answer and not answer.needs_update:
            if candidate.is_held:
                self._confirm(candidate.path, survey.name)
            return
        if self._store.ledger.is_forgotten(candidate.info.session_id):
            return  # That has happened during the comparison. An update would store its text again.
        last = self._store.deliveries.last_of_all(survey.name, candidate.info.session_id)
        if answer is None and not self._may_be_behind(candidate, survey.name, last):
            return
        if (seconds := _seconds_to_wait(candidate, last, self._round_began_at)) == 0:
            emitting.queue_update(self._store, candidate.info, candidate.origin, {survey.name: survey.hook})
        elif seconds != NEVER:
            self._look_again(candidate.path, seconds, is_open=candidate.open_for > 0)

    def _may_be_behind(self, candidate: Candidate, name: str, last: Delivery | None) -> bool:
        """While a folder cannot be reached, the state must tell. The update then fails, which is reported."""
        if hook := self._config.archive_hooks.get(name):
            size = self._store.copies.size_in(str(hook.archive.folder), candidate.info.session_id)
            if size == candidate.status.st_size:
                return False
        if last and last.state == "ok":
            return last.changed_at < candidate.status.st_ctime
        return candidate.hooks[name]

    def _confirm(self, path: str, name: str) -> None:
        if (unconfirmed := self._unconfirmed.get(path)) is not None:
            unconfirmed.discard(name)
            if not unconfirmed:
                del self._unconfirmed[path]
                self._store.afterwards(partial(held.release, Path(path)))


def _seconds_to_wait(candidate: Candidate, last: Delivery | None, round_began_at: float) -> float:
    """How long the hook's last delivery for the session rules out an update."""
    if last is None:
        return 0
    if last.state == "waiting":
        # It will copy the session as that is then. But one id can have a file in two project folders.
        return NEVER if last.event.transcript == candidate.info.transcript else 0
    if last.state == "running":
        return _RUNNING_SECONDS
    if (last.state == "failed" and last.changed_at >= round_began_at) or last.cause == Cause.DISCARDED:
        return NEVER if last.changed_at >= candidate.status.st_ctime else 0
    if candidate.open_for and last.event.trigger == "update" and last.state == "ok":
        return min(candidate.open_for, OPEN_SECONDS, max(0, last.changed_at + OPEN_SECONDS - time.time()))
    return 0
