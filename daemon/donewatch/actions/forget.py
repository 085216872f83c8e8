"""Deletes what donewatch keeps of sessions: their copies, their notes, and their text in the state."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.actions import silencing
from donewatch.archive import forgotten, held, layout, restoring
from donewatch.catalog import finder, outlines, plans
from donewatch.catalog.finder import Catalog
from donewatch.claude import config_folder_files, names, session_files
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import copying, places
from donewatch.disk.places import tilde
from donewatch.errors import UserError, explain, ignore
from donewatch.hooks.archive import ArchiveHook, used_archives
from donewatch.hooks.keys import Place
from donewatch.search import cache
from donewatch.sessions import forgetting
from donewatch.sessions.session import Fact, SkipReason
from donewatch.state import database, erasing, lock
from donewatch.state.store import Store
from donewatch.text import at_most

_MOMENT = 0.01
_MOST_NAMED = 5
_RUNNING_SECONDS = 60.0
"""How long to wait for a hook that is running on the session. It could put a copy back."""


class Plan(NamedTuple):
    session_ids: list[str]
    live: list[Path]
    removable: list[Path]
    staying: list[str]
    """What holds their text, and is not removed."""
    unreachable: list[str]


def make_plan(config: Config, state: Path, given: Sequence[str]) -> Plan:
    evicted = {id_ for archive in config.archives(state) for id_ in archive.evicted_sessions()}
    with Store.reading(state) as store:
        sessions = Catalog(config).find_all(given, other_ids=store.events.known_sessions() | evicted)
    session_ids = list(dict.fromkeys(found.session_id for found in sessions))
    live = list(dict.fromkeys(path for found in sessions for path in found.live))
    plan = _plan_for(config, state, session_ids, live)
    for found in sessions:
        if found.named and not _covers(plan._replace(live=found.live), found.named):
            raise UserError(
                f"{found.named} is neither a transcript in the roots nor a copy in one of your archives, so "
                "nothing was removed. Give the session's id, as `donewatch list --all` shows it."
            )
    return plan


def _covers(plan: Plan, named: Path) -> bool:
    """Whether the plan removes this very name, or it is the live transcript's name in its root."""
    return any(
        path.parts[-2:] == named.parts[-2:] and copying.is_same(path.parents[1], named.parents[1])
        for path in plan.live
    ) or any(
        path.name == named.name and copying.is_same(path.parent, named.parent) for path in plan.removable
    )


def carry_out(config: Config, state: Path, shown: Plan) -> Plan:
    """Returns what was removed. Whatever could not be is added to `unreachable`."""
    session_ids, live = (
        shown.session_ids,
        finder.by_session(finder.statuses(map(str, shown.live), ignore)),
    )
    times: dict[str, float] = {}
    with closing(Store.open(state)) as store:
        held.migrate(state)  # No daemon of this version may have run yet.
        for session_id in session_ids:
            facts: list[Fact] = []
            before, typed_at = store.ledger.forgetting(session_id), 0.0
            for transcript in live.get(session_id, ()):
                with suppress(FileNotFoundError):
                    session = outlines.read_session(transcript, config.commands, facts.append)
                    typed_at = max(typed_at, session.typed_at)
            # Nothing that has happened so far may count as later, even if a clock was wrong.
            times[session_id] = max(time.time(), max(typed_at, before.lifted_at) + _MOMENT)
            with store.transaction():
                own = (
                    str(path)
                    for path in (*shown.live, *shown.removable)
                    if names.session_id(path) == session_id
                )
                if plan := next(filter(None, map(config_folder_files.plan_of, own)), None):
                    plans.note(store, session_id, plan)
                store.ledger.save_forgetting(session_id, before._replace(at=times[session_id]))
                silencing.silence(store, session_id, facts, SkipReason.FORGOTTEN)
            _cancel_deliveries(store, state, session_id)
        with store.transaction():
            erasing.erase_text(store.db, session_ids)
        archives = [archive.projects for archive in finder.archives_and_held(config)]
        # A hook may have made another copy while the user was being asked.
        done = _plan_for(config, state, session_ids, shown.live)
        done.unreachable.extend(_write_forgotten_files(config, state, times))
        for path in list(done.removable):
            try:
                layout.remove(path, *archives)
            except OSError as error:
                done.removable.remove(path)
                done.unreachable.append(explain(error))
        try:
            cache.erase(session_ids)
        except OSError as error:
            done.unreachable.append(explain(error))
        if not erasing.erase_remains(store.db):
            done.unreachable.append(
                f"a program is reading the state, so text may remain in {tilde(state / database.NAME)}-wal"
            )
    return done


def _write_forgotten_files(config: Config, state: Path, times: dict[str, float]) -> Iterator[str]:
    """Writes `forgotten/<id>` in each archive that is there, and gives the problems."""
    for hook in config.archive_hooks.values():
        with suppress(OSError):  # The daemon makes up for this once the archive can be created.
            hook.begin_using(state)
    for archive in config.archives(state):
        try:
            for session_id, at in times.items() if os.path.isdir(archive.projects) else ():
                forgotten.write(archive, session_id, at)
        except OSError as error:
            yield explain(error)


def _plan_for(config: Config, state: Path, session_ids: list[str], live: list[Path]) -> Plan:
    projects = [
        folder
        for root in Roots(config.roots).distinct
        for folder in finder.project_folders(root.folder, ignore)
    ]
    removable, edited, unreachable = list(restoring.leftovers(projects, set(session_ids))), [], []
    evicted: list[Path] = []
    if held.archive_in(state).projects.is_dir():
        removable += held.archive_in(state).everything_of(set(session_ids))
    former = [archive for archive in config.former_archives(state) if os.path.exists(archive.projects)]
    for hook in (
        *config.hooks.values(),
        *(ArchiveHook(path=Place(str(archive.folder))) for archive in former),
    ):
        try:
            kept = hook.kept_files(set(session_ids), state)
        except OSError as error:
            unreachable.append(explain(error))
        else:
            removable += kept.removable
            edited += kept.edited
            evicted += kept.evicted
    if evicted:
        named = ", ".join(at_most(_MOST_NAMED, evicted, tilde))
        unreachable.append(f"iCloud has evicted files that may hold its text, so download them: {named}")
    staying = [f"the live transcript {tilde(path)}, and its path in the state" for path in live]
    in_roots = (path for path in finder.copies_in(projects, ignore) if names.session_id(path) in session_ids)
    set_aside = [path for path in map(Path, in_roots) if not names.is_transcript(path.name)]
    staying += [f"{tilde(path)}, which lies among Claude Code's own files" for path in set_aside]
    linked = _holding_live_files(removable, live + set_aside)
    removable = [path for path in removable if path not in linked]
    staying += [f"{tilde(path)}, which is no copy, but the live session itself" for path in linked]
    staying += [f"the note {tilde(path)}, which you have edited" for path in dict.fromkeys(edited)]
    absent = set(config.former_archives(state)).intersection(used_archives(state)).difference(former)
    staying += [
        f"any copy in the former archive {tilde(archive.folder)}, which is not there"
        for archive in sorted(absent)
    ]
    written = [hook.writes_to() for hook in config.hooks.values() if not hook.keeps_copy]
    staying += [f"its lines in the log file {tilde(path)}" for path in written if path]
    staying += [f"the set-aside database {tilde(path)}" for path in sorted(state.glob("*.damaged-*[0-9]"))]
    staying += [
        "its forks, which are sessions of their own, and other sessions' copies of a plan that they share",
        "its lines in the daemon's log",
        "whatever your shell hooks have uploaded or copied",
    ]
    return Plan(session_ids, live, list(dict.fromkeys(removable)), staying, list(dict.fromkeys(unreachable)))


def _holding_live_files(kept: list[Path], live: list[Path]) -> list[Path]:
    """The files and folders in which a link or a mount has put the session's only bytes."""
    own = [file.path for source in filter(None, map(session_files.find, live)) for file in source.files()]
    side_folders = [names.side_folder(path.parent, names.id_as_spelled(path)) for path in live]
    links = [
        path
        for folder in side_folders
        for path in (folder, *copying.files_below(folder))
        if path.is_symlink()
    ]
    own += [*side_folders, *(place for link in links for place in (link, *places.real_path(link).parents))]
    identities = set(map(_identity, own)) - {None}
    return [path for path in dict.fromkeys(kept) if _identity(path) in identities]


def _identity(path: Path) -> tuple[int, int] | None:
    return (status.st_dev, status.st_ino) if (status := copying.status_of(path)) else None


def _cancel_deliveries(store: Store, state: Path, session_id: str) -> None:
    deadline = time.monotonic() + _RUNNING_SECONDS
    while unfinished := store.deliveries.unfinished(session_id):
        with store.transaction():
            running = [d for d in unfinished if not store.deliveries.cancel(d.id, forgetting.REASON)]
        if running and lock.holder(state) is None:
            return  # A crash has cut these off. Erasing cancels them.
        if running and time.monotonic() > deadline:
            raise UserError(
                f"hook {running[0].hook} is still running on {session_id[:8]}, so no file was removed. "
                "Its waiting deliveries were cancelled. "
                "Run `donewatch forget` again once it has ended."
            )
        time.sleep(0.05 if running else 0)
