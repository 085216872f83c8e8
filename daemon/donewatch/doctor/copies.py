"""Counts what is on the disks: the sessions that are kept, those that are not yet, and any that were lost."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from donewatch.catalog import keeping
from donewatch.catalog.finder import Catalog, ignore, statuses
from donewatch.catalog.listing import Row
from donewatch.claude import names, session_files, settings
from donewatch.config.settings import Config
from donewatch.disk import copying
from donewatch.disk.places import tilde
from donewatch.doctor import client
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import UserError
from donewatch.events.clients import OpenChecker
from donewatch.hooks.base import Question
from donewatch.sessions.forgetting import Forgetting
from donewatch.state import held
from donewatch.state.copies import Extent
from donewatch.state.store import Store
from donewatch.text import count

_COPY_SECONDS = 3
_MOST_NAMED = 10
_KEEP_THEM = "`donewatch install --archive` keeps done sessions, and --archive-all all."


def sessions_are_kept(config: Config, state: Path, *, has_daemon: bool) -> Iterator[Finding]:
    complaints: list[str] = []
    catalog = Catalog(config, complaints.append, needs_roots=False)
    kept = {names.session_id(path) for path, status in catalog.archived.items() if status.st_size}
    try:
        store = Store.read(state) or Store.empty()
        store.ledger.all_forgettings()
    except (UserError, OSError, sqlite3.Error):  # Another check reports this.
        store = Store.empty()
    with closing(store):
        compared = keeping.compare(config, state, store, catalog, ignore)
        lacking = {row.info.session_id for rows in compared.lacking.values() for row in rows}
        lost = [] if complaints else [id_ for id_ in _lost(config, store, catalog) if id_ not in lacking]
        is_open = OpenChecker(config.roots, store).is_open
    if (config.has_archive_hook or kept) and not complaints:
        yield ok("archive", f"{count(len(kept.difference(lost)), 'session is', 'sessions are')} kept")
    for text in dict.fromkeys(complaints):
        yield problem("archive", text, "Its sessions cannot be found or checked until then.")
    for name, rows in compared.lacking.items():
        in_use = [
            row
            for row in rows
            if is_open(row.info.session_id) or (has_daemon and _is_about_to_be_copied(config, row))
        ]
        yield from _lacking(config, state, name, rows, {row.info.session_id for row in in_use})
    if lost:
        text = (
            f"{count(len(lost), 'session was', 'sessions were')} copied, and no archive has all of that now"
        )
        fix = "Put the files back from a backup. If you deleted them on purpose, run `donewatch forget ID`."
        yield problem("archive", f"{text}: {_first_few(lost)}", fix)
    if waiting := {each.event.session_id for each in held.each(state)}:
        text = f"a script has run on sessions that an archive may still lack: {_first_few(sorted(waiting))}"
        yield note("archive", text, f"They are held in {tilde(state / held.NAME)} until it has them.")
    yield from _former_archives(config, state, catalog)
    yield from _untaken(config, compared.untaken)


def _is_about_to_be_copied(config: Config, row: Row) -> bool:
    status = copying.status_of(Path(row.file))
    return status is None or status.st_ctime > time.time() - config.settle_seconds - _COPY_SECONDS


def _lacking(config: Config, state: Path, name: str, rows: list[Row], in_use: set[str]) -> Iterator[Finding]:
    hook = config.archive_hooks[name]
    if text := hook.why_it_is_waited_for(state):
        yield problem("archive", text, "Its sessions are copied once it is there.")
    if free := sorted({row.info.session_id for row in rows} - in_use):
        text = f"hook {name} has no whole copy of {count(len(free), 'session')}: {_first_few(free)}"
        cause = "`donewatch status` shows whether the daemon runs, and what waits."
        yield problem("archive", text, f"{cause} To copy them now, run: donewatch replay --all --hook {name}")
    if in_use:
        text = f"hook {name} has no whole copy of {count(len(in_use), 'session')} in use"
        yield note("archive", text, "A session is copied in full a moment after you quit it.")


def _lost(config: Config, store: Store, catalog: Catalog) -> Iterator[str]:
    """The sessions of which the archives now hold less than one of them did, other than by `forget`."""
    forgettings = keeping.forgettings(config, store)
    present = {os.path.realpath(a.folder) for a in config.archives() if os.path.isdir(a.projects)}
    copies: dict[str, list[Path]] = {}
    for path in catalog.paths("archives"):
        copies.setdefault(names.session_id(path), []).append(Path(path))
    extents: dict[str, list[Extent]] = {}
    for session_id, extent in store.copies.extents():
        # A former archive that is absent may be on a shelf, with all its copies.
        if not extent.archive or os.path.realpath(extent.archive) in present:
            extents.setdefault(session_id, []).append(extent)
    for session_id, known in extents.items():
        if forgettings.get(session_id, Forgetting()).is_in_force():
            continue
        files_by_archive: dict[Path, set[Path]] = {}
        for copy in copies.get(session_id, ()):
            with suppress(OSError):
                side_files = copying.files_below(names.side_folder(copy.parent, names.id_as_spelled(copy)))
                agent_files = session_files.agent_files_of(copy.parent, session_id)
                files_by_archive.setdefault(copy.parents[1], set()).update((copy, *side_files, *agent_files))
        total = max(map(_size_of, files_by_archive.values()), default=-1)
        if any(total < extent.total for extent in known):
            yield session_id


def _size_of(paths: Iterable[Path]) -> int:
    """It follows symlinks, which a deduplicator may have put in the files' place."""
    return sum(status.st_size for status in statuses(map(str, paths), ignore).values())


def _former_archives(config: Config, state: Path, catalog: Catalog) -> Iterator[Finding]:
    for archive in config.former_archives():
        copies = [Path(path) for path in catalog.paths("archives") if path.startswith(f"{archive.projects}/")]
        if not (ids := set(map(names.session_id, copies))):
            continue
        only_there = set(copies)
        for hook in config.archive_hooks.values():
            with suppress(OSError):
                answers = hook.compare(
                    [Question(copy, True, "", {}) for copy in copies], state, threading.Event()
                )
                only_there -= {
                    copy for copy, answer in zip(copies, answers, strict=True) if not answer.needs_update
                }
        text = (
            f"no hook writes to {tilde(archive.folder)} any more. It is still read, and has "
            f"{count(len(ids), 'session')}, of which the hooks' archives lack all or a part of "
            f"{len(set(map(names.session_id, only_there)))}"
        )
        name = next(iter(config.archive_hooks), None)
        fix = (
            f"To copy those that it takes, run: donewatch replay --all --hook {name}"
            if name and only_there
            else ""
        )
        yield note("archive", text, fix)


def _untaken(config: Config, rows: list[Row]) -> Iterator[Finding]:
    days = client.days_until_clean_up(config)
    times = []
    for row in rows:
        with suppress(OSError):
            times.append(os.stat(row.file).st_mtime)
    if times:
        first = min(times) + min(days, 36500) * 86400
        when = (
            "at its next start"
            if first < time.time()
            else time.strftime("on %Y-%m-%d", time.localtime(first))
        )
        text = f"no hook archives {count(len(times), 'live session')}. Claude Code deletes the first {when}"
        fix = (
            "Widen the archive hook's `states` or filters to keep them."
            if config.has_archive_hook
            else _KEEP_THEM
        )
        yield note("archive", f"{text}, after {days} days ({settings.CLEAN_UP_KEY})", fix)
    elif not config.has_archive_hook:
        text = f"Claude Code deletes transcripts after {days} days ({settings.CLEAN_UP_KEY})"
        yield note("archive", f"{text}; no hook archives them", _KEEP_THEM)


def _first_few(session_ids: Iterable[str]) -> str:
    ids = [session_id[:8] for session_id in session_ids]
    more = f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    return ", ".join(ids[:_MOST_NAMED]) + more
