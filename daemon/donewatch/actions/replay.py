"""Sends events for past sessions: `done` and `settled` for a marker, `closed` for one that is not done.

An archive that gets none of those events gets an update, if it is owed a copy. A session that only archives
have goes to no script, since that could delete it.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from donewatch.actions.run_hooks import Answer, chosen_hooks, run_and_wait
from donewatch.catalog import contents, coverage, finder, listing, outlines, short_ids
from donewatch.catalog.coverage import Comparison, Coverage
from donewatch.catalog.finder import Catalog
from donewatch.catalog.listing import Row
from donewatch.catalog.threads import Progress
from donewatch.claude import names
from donewatch.config import chains
from donewatch.config.settings import Config
from donewatch.errors import Complain, UserError, explain
from donewatch.events import emitting
from donewatch.events.clients import OpenChecker
from donewatch.hooks.base import Hook, types_of
from donewatch.sessions import describe
from donewatch.sessions.event import Event, Kind, SessionInfo
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Session
from donewatch.state.events import Origin
from donewatch.state.store import Store
from donewatch.text import count, iso_time

_MARKER_KINDS: tuple[Kind, ...] = ("done", "settled")


class Planned(NamedTuple):
    event: Event
    origin: Origin
    hooks: dict[str, Hook]


def plan(
    config: Config,
    state: Path,
    sessions: Sequence[str],
    since: float,
    hook_name: str | None,
    complain: Complain,
    progress: Progress,
) -> list[Planned]:
    """The events to send, oldest first. With no `sessions`, it takes all that are newer than `since`."""
    hooks = chosen_hooks(config, hook_name)
    if hook_name and not _takes_a_replay(hooks[hook_name]):
        raise UserError(
            f"hook {hook_name} takes none of the events of a replay: `done`, `settled`, and the `closed` of "
            f"a reopened or unmarked session. To try it on a sample, run `donewatch test {hook_name}`."
        )
    planner = _Planner(config, hooks, is_named=bool(sessions))
    catalog = Catalog(config, complain)
    known = catalog.ids("both") if sessions else []
    named = {short_ids.resolve(given, known, "session", catalog.label_of) for given in sessions}
    owed = _sessions_owed_to_archives(config, state, hooks, named, progress)
    found = dict(catalog.live)
    if named or any(hook.keeps_copy for hook in hooks.values()):
        live = set(map(names.session_id, found))
        for session_id, files in finder.by_session(catalog.copies).items():
            if session_id not in live and (named or planner.note_takers or session_id in owed):
                found |= files
    if named:
        found = {path: status for path, status in found.items() if names.session_id(path) in named}
    state_takers = [*planner.closed_takers.values(), *filter(_is_standing_archive, hooks.values())]
    unmarked = bool(named or owed) or any("unmarked" in hook.closed_states for hook in state_takers)
    rows = listing.rows(config, state, found, complain, progress, unmarked=unmarked)

    planned, still_open = [], 0
    with Store.reading(state) as store:
        checker, forgettings = OpenChecker(config.roots, store), contents.forgettings(config, state, store)
        for number, row in enumerate(reversed(rows)):
            progress(number, len(rows))
            session_id = row.session_id
            if not named and row.time < since:
                continue
            if not (named or row.state == "done" or state_takers):
                continue
            copies = [] if row.file in catalog.live else catalog.files_of(session_id).copies
            if not (copies or row.file in catalog.live):
                continue  # Its archive has been unplugged just now.
            if (session := _whole_session(config, row, complain)) is None:
                continue
            is_forgotten = forgettings.get(session_id, Forgetting()).is_in_force(session.typed_at)
            if is_forgotten and not (named or session_id in owed):
                continue
            if is_excluded(config.exclude, session):
                if named:
                    complain(f"{session_id} is in an excluded directory, so no hook runs for it")
                continue
            events = list(planner.events_of(row, Origin.of(session), copies, owed.get(session_id)))
            if named and not events and copies:
                raise UserError(
                    f"only an archive has {session_id}, and no hook has a copy or a note to make of it. "
                    f"For the other hooks, run `donewatch restore {session_id[:8]}` first."
                )
            if named and not events and row.state == "unmarked":
                raise UserError(
                    f"{session_id} is unmarked, and no hook takes it. Run `donewatch mark {session_id[:8]}`, "
                    'or add "unmarked" to the `states` of a hook on `closed`.'
                )
            if named and not events:
                complain(
                    f"no hook takes {session_id}. Check the hooks' `on` and their filters in {config.file}."
                )
            gets_closed = events and events[-1].event.event == "closed"
            if gets_closed and not copies and (in_use := checker.of(row.info, session)):
                events.pop()
                still_open += not named
                if named:
                    complain(f"{session_id} gets no `closed`, as it {in_use.reason}. Replay it after that.")
            planned += events
    if still_open:
        complain(f"left out {count(still_open, 'session')} that may still be open; replay again later")
    return planned


def _sessions_owed_to_archives(
    config: Config, state: Path, hooks: dict[str, Hook], named: set[str], progress: Progress
) -> dict[str, Coverage]:
    archives = {name: hook for name, hook in hooks.items() if hook.is_archive}
    if not archives:
        return {}
    with Store.reading(state) as store:
        comparison = Comparison(config, state, store, lifted=named)
        coverages = comparison.of_all(progress, only=named or None)
    return {each.session_id: each for each in coverages if each.owed_among(archives)}


def _whole_session(config: Config, row: Row, complain: Complain) -> Session | None:
    """An outline does not tell where each prompt was typed. None if the file cannot be read any more."""
    if isinstance(row.summary.outline, Session):
        return row.summary.outline  # The daemon has read it.
    try:
        return outlines.read_session(row.files.file, config.commands)
    except OSError as error:
        complain(explain(error))
        return None


def send(config: Config, state: Path, planned: list[Planned], progress: Progress) -> list[Answer]:
    """A session in the plan is no longer forgotten. `plan` takes a forgotten one only if it was named."""
    if not planned:
        return []
    with closing(Store.open(state)) as store:
        ids, forgettings = [], contents.forgettings(config, state, store)
        with store.transaction():
            for event, origin, hooks in planned:
                if (forgetting := forgettings.pop(event.session_id, None)) and forgetting.is_in_force():
                    store.ledger.save_forgetting(
                        event.session_id, forgetting._replace(lifted_at=forgetting.at)
                    )
                    store.cursors.mark_unread(event.session_id)  # Its cursor was stored without its text.
                ids += store.queue_event(event, origin, types_of(hooks))
        return run_and_wait(config, state, store, ids, progress=progress)


class _Planner:
    def __init__(self, config: Config, hooks: dict[str, Hook], *, is_named: bool) -> None:
        self._config, self._hooks, self._is_named = config, hooks, is_named
        self._batch, self._now = str(uuid.uuid4()), iso_time(time.time())
        # Unless the user has named the session, a past `closed` goes only to archives and to hooks that
        # set `states` themselves.
        self.closed_takers = {
            name: hook
            for name, hook in hooks.items()
            if _takes_visits(hook) and (is_named or hook.is_archive or hook.states)
        }
        self.note_takers = {
            name: hook
            for name, hook in hooks.items()
            if hook.keeps_copy and not hook.is_archive and not chains.gets_only_live_files(name, config.hooks)
        }
        """The hooks that are sent the events of a session which has no live transcript."""

    def events_of(
        self, row: Row, origin: Origin, copies: list[Path], owed: Coverage | None
    ) -> Iterator[Planned]:
        """`copies` are those of a session that has no live transcript."""
        info = row.with_last_activity().info
        if row.marker:  # An event carries what was typed.
            info = replace(info, note=row.marker.note, tags=describe.tags(row.marker.note))
        if copies:
            info = replace(info, transcript=coverage.live_path_of(Path(row.file), self._config))
            origin = origin._replace(archived_copies=tuple(map(str, copies)))
        events = list(self._events_of(row, info, origin, self.note_takers if copies else self._hooks))
        served = {name for planned in events for name in planned.hooks}
        archives = {
            n: hook for n, hook in self._hooks.items() if _is_standing_archive(hook) and n not in served
        }
        lacking = owed.owed_among(archives) if owed else {}
        if owed and owed.info and lacking:
            yield Planned(emitting.update_of(owed.info), owed.origin, lacking)
        # The comparison believes sizes and times. An update reads every byte, and so mends a damaged copy.
        others = {n: hook for n, hook in archives.items() if n not in lacking and hook.takes_session(info)}
        if others and not copies:
            yield Planned(emitting.update_of(info), origin, others)
        yield from events

    def _events_of(
        self, row: Row, info: SessionInfo, origin: Origin, hooks: dict[str, Hook]
    ) -> Iterator[Planned]:
        if row.marker and (self._is_named or row.state == "done"):
            for kind in _MARKER_KINDS:
                event = Event.of(replace(info, state="done"), kind, self._now, "replay", self._batch)
                if takers := {name: hook for name, hook in hooks.items() if hook.matches(event)}:
                    yield Planned(event, origin, takers)
        if row.state != "done":
            event = Event.of(info, "closed", self._now, "replay", f"{self._batch} {info.transcript!a}")
            if takers := {
                n: hook for n, hook in hooks.items() if n in self.closed_takers and hook.matches(event)
            }:
                yield Planned(event, origin, self._config.with_copies(takers, event))


def _takes_visits(hook: Hook) -> bool:
    return "closed" in hook.events and hook.closed_states != ("done",)


def _is_standing_archive(hook: Hook) -> bool:
    return hook.is_archive and hook.is_standing_order


def _takes_a_replay(hook: Hook) -> bool:
    return _is_standing_archive(hook) or _takes_visits(hook) or not set(hook.events).isdisjoint(_MARKER_KINDS)
