"""Counts what is on the disks: the sessions that are kept, those that are not yet, and any that were lost."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from donewatch.archive import held
from donewatch.archive.layout import Archive
from donewatch.catalog import contents, coverage
from donewatch.catalog.finder import Catalog, copies_in, project_folders, statuses
from donewatch.claude import session_files, settings
from donewatch.claude.session_files import Source
from donewatch.config.settings import Config
from donewatch.disk import icloud
from donewatch.disk.places import tilde
from donewatch.doctor import client
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import UserError, ignore
from donewatch.events.clients import OpenChecker
from donewatch.hooks.base import CopyState
from donewatch.sessions.forgetting import Forgetting
from donewatch.state.store import Store
from donewatch.text import at_most, count

_COPY_SECONDS = 3
_MOST_NAMED = 10
_KEEP_THEM = "`donewatch install --archive` keeps done sessions, and --archive-all all."


def sessions_are_kept(config: Config, state: Path, *, has_daemon: bool) -> Iterator[Finding]:
    complaints: list[str] = []
    Catalog(config, complaints.append, needs_roots=False).can_read_all_archives()
    for archive in config.archives(state):
        complaints += (str(icloud.EvictedError(path)) for path in archive.evicted_companions()[:1])
    try:
        store = Store.read(state) or Store.empty()
        store.ledger.all_forgettings()
    except (UserError, OSError, sqlite3.Error):  # Another check reports this.
        store = Store.empty()
    with closing(store):
        comparison = coverage.Comparison(config, state, store)
        everything = comparison.of_all()
        lost = _lost(config, state, store, everything, can_read_all=not complaints)
        is_open = OpenChecker(config.roots, store).is_open
    forgotten = [each for each in everything if each.forgetting.is_in_force()]
    sessions = [each for each in everything if not each.forgetting.is_in_force()]

    kept = {each.session_id for each in sessions if _has_a_copy(each)}.difference(*lost.values())
    if (config.archive_hooks or kept) and not complaints:
        yield ok("archive", f"{count(len(kept), 'session is', 'sessions are')} kept")
    for text in dict.fromkeys(complaints):
        yield problem("archive", text, "Its sessions cannot be found or checked until then.")
    just_now = time.time() - config.settle_seconds - _COPY_SECONDS
    for name in (name for name in config.archive_hooks if name not in comparison.unreachable):
        lacking = [each for each in sessions if name in each.owed]
        in_use = {
            each.session_id
            for each in lacking
            if is_open(each.session_id) or (has_daemon and each.changed_at > just_now)
        }
        yield from _lacking(config, state, name, {each.session_id for each in lacking} - in_use, len(in_use))
    for place, session_ids in lost.items():
        text = (
            f"{count(len(session_ids), 'session was', 'sessions were')} copied, and {place} all of that now"
        )
        fix = "Put the files back from a backup. If you deleted them on purpose, run `donewatch forget ID`."
        yield problem("archive", f"{text}: {_first_few(session_ids)}", fix)
    if turned_up := sorted(each.session_id for each in forgotten if any(each.sources.archived.values())):
        text = f"an archive has a copy of {count(len(turned_up), 'forgotten session')}"
        shown = " ".join(session_id[:8] for session_id in turned_up)
        yield problem("archive", text, f"To remove what has turned up, run: donewatch forget {shown}")
    yield from _held(state, [each for each in sessions if each.sources.held and not each.may_release])
    yield from _former_archives(config, state, sessions)
    yield from _untaken(config, [each for each in sessions if _is_untaken(config, each)])


def _has_a_copy(session: coverage.Coverage) -> bool:
    return any(copy.status.st_size for copies in session.sources.archived.values() for copy in copies)


def _is_whole_somewhere(config: Config, session: coverage.Coverage) -> bool:
    return any(session.copies.get(name) is CopyState.WHOLE for name in config.archive_hooks)


def _is_untaken(config: Config, session: coverage.Coverage) -> bool:
    is_cared_for = _is_whole_somewhere(config, session) or not config.archive_hooks.keys().isdisjoint(
        session.owed
    )
    has_asked_all = config.archive_hooks.keys() <= session.copies.keys()
    return bool(session.sources.live) and has_asked_all and not (session.is_private or is_cared_for)


def _lacking(config: Config, state: Path, name: str, free: set[str], in_use: int) -> Iterator[Finding]:
    if text := config.archive_hooks[name].why_it_is_waited_for(state):
        yield problem("archive", text, "Its sessions are copied once it is there.")
    if free:
        text = f"hook {name} has no whole copy of {count(len(free), 'session')}: {_first_few(sorted(free))}"
        cause = "`donewatch status` shows whether the daemon runs, and what waits."
        yield problem("archive", text, f"{cause} To copy them now, run: donewatch replay --all --hook {name}")
    if in_use:
        text = f"hook {name} has no whole copy of {count(in_use, 'session')} in use"
        yield note("archive", text, "A session is copied in full a moment after you quit it.")


def _lost(
    config: Config, state: Path, store: Store, sessions: list[coverage.Coverage], *, can_read_all: bool
) -> dict[str, list[str]]:
    """The sessions that have lost bytes other than by `forget`, by the words for where they are missed.

    A hook's archive must still have all that it once had. For a former one, any archive will do.
    """
    by_id, forgettings = (
        {each.session_id: each for each in sessions},
        contents.forgettings(config, state, store),
    )
    hooks = {str(hook.archive.folder): name for name, hook in config.archive_hooks.items()}
    readable = {os.path.realpath(each.folder) for each in config.archives(state) if _can_be_read(each)}
    lost: dict[str, list[str]] = {}
    for session_id, extent in store.copies.extents():
        session, name = by_id.get(session_id), hooks.get(extent.archive)
        forgetting = session.forgetting if session else forgettings.get(session_id, Forgetting())
        # An archive that is absent may be on a shelf, with all its copies.
        is_unreadable = extent.archive and os.path.realpath(extent.archive) not in readable
        if forgetting.is_in_force() or is_unreadable or not (name or can_read_all):
            continue
        if session and (name in session.owed if name else session.owed):
            continue  # It is named as a copy that is owed.
        archived = session.sources.archived if session else {}
        places = [Archive(Path(extent.archive))] if name else archived
        if (
            max((_size_of(archived[place]) for place in places if archived.get(place)), default=-1)
            < extent.total
        ):
            lost.setdefault(
                f"the archive of hook {name} no longer has" if name else "no archive has", []
            ).append(session_id)
    return {place: sorted(set(session_ids)) for place, session_ids in lost.items()}


def _can_be_read(archive: Archive) -> bool:
    complaints: list[str] = []
    projects = project_folders(str(archive.projects), complaints.append)
    statuses(copies_in(projects, complaints.append), complaints.append)
    return not complaints and not archive.evicted_companions()


def _size_of(copies: list[Source]) -> int:
    """Of all of a session's files. It follows symlinks, which a deduplicator may have put in their place."""
    paths = {copy.transcript for copy in copies}
    with suppress(OSError):
        paths.update(file.path for copy in copies for file in copy.companions())
    for copy in copies:
        with suppress(OSError):
            paths.update(session_files.beside(copy.transcript))
    return sum(status.st_size for status in statuses(map(str, paths), ignore).values())


def _held(state: Path, sessions: list[coverage.Coverage]) -> Iterator[Finding]:
    folder = tilde(state / held.NAME)
    if waiting := sorted(each.session_id for each in sessions if each.must_be_archived):
        text = f"an archive may still lack sessions that were held for a script: {_first_few(waiting)}"
        yield note("archive", text, f"They are held in {folder} until it has them.")
    if staying := sorted(each.session_id for each in sessions if not each.must_be_archived):
        text = f"{folder} has all or a part of sessions that no archive takes any more: {_first_few(staying)}"
        fix = "It may be the only copy. Let an archive hook take them, or `restore` or `forget` them."
        yield problem("archive", text, fix)


def _former_archives(config: Config, state: Path, sessions: list[coverage.Coverage]) -> Iterator[Finding]:
    for archive in config.former_archives(state):
        if there := [each for each in sessions if each.sources.archived.get(archive)]:
            only_there = [each for each in there if not _is_whole_somewhere(config, each)]
            lacking = f"lack all or a part of {len(only_there)}" if only_there else "have every one"
            text = (
                f"no hook writes to {tilde(archive.folder)} any more. It is still read, and has "
                f"{count(len(there), 'session')}, of which the hooks' archives {lacking}"
            )
            is_copied = only_there and any(hook.is_standing_order for hook in config.archive_hooks.values())
            yield note(
                "archive",
                text,
                "The daemon copies over those that an archive hook takes." if is_copied else "",
            )


def _untaken(config: Config, sessions: list[coverage.Coverage]) -> Iterator[Finding]:
    days = client.days_until_clean_up(config)
    if times := [each.sources.live[0].status.st_mtime for each in sessions]:
        first = min(times) + min(days, 36500) * 86400
        when = (
            "at its next start"
            if first < time.time()
            else time.strftime("on %Y-%m-%d", time.localtime(first))
        )
        text = f"no hook archives {count(len(times), 'live session')}. Claude Code deletes the first {when}"
        fix = (
            "Widen the archive hook's `states` or filters to keep them."
            if config.archive_hooks
            else _KEEP_THEM
        )
        yield note("archive", f"{text}, after {days} days ({settings.CLEAN_UP_KEY})", fix)
    elif not config.archive_hooks:
        text = f"Claude Code deletes transcripts after {days} days ({settings.CLEAN_UP_KEY})"
        yield note("archive", f"{text}; no hook archives them", _KEEP_THEM)


def _first_few(session_ids: list[str]) -> str:
    return ", ".join(at_most(_MOST_NAMED, session_ids, lambda session_id: session_id[:8]))
