"""Says which copies are owed. The daemon, `install`, `replay` and `doctor` all ask here. It writes nothing.

An archive is owed a copy if its hook takes the session, and it lacks any byte of any of the session's files.
Filters go by the standing file. An excluded or forgotten session is owed none.

A note that is there is owed an update if it is behind. After a quiet mark or a reopening, so is any copy that
is there, even if its hook no longer takes the session.
"""

import hashlib
import os
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from donewatch import __version__
from donewatch.archive import comparing, forgotten
from donewatch.archive.comparing import SessionSources
from donewatch.catalog import claims
from donewatch.catalog.contents import SessionContents, standing_among
from donewatch.catalog.inventory import Inventory, ask_disk
from donewatch.catalog.threads import Progress, no_progress
from donewatch.claude import config_folder_files, folders, names
from donewatch.claude.roots import Root
from donewatch.config import chains
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.disk.background import UNWATCHED, Heartbeat
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import Comparer, CopyState, Hook
from donewatch.sessions import describe
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Command, Session
from donewatch.state.copies import Extent
from donewatch.state.cursors import Cursor
from donewatch.state.events import Origin
from donewatch.state.store import Store


@dataclass(slots=True)
class Coverage:
    """What each hook has of one session, and what it is owed."""

    session_id: str
    sources: SessionSources
    forgetting: Forgetting
    fingerprint: int | None = None
    """A hash of all that this result depends on. None if that could not all be looked at."""
    is_private: bool = False
    """It is excluded or forgotten."""
    private_plan: str | None = None
    """If so, the name of the plan that it has in a config folder."""
    copies: dict[str, CopyState] = field(default_factory=dict)
    """For each hook that keeps copies and could be reached."""
    extents: list[Extent] = field(default_factory=list)
    changed_at: float = 0
    """The latest ctime of its live and held transcripts, or of its copies if it has no others."""
    info: SessionInfo | None = None
    """None if no copy could be owed, so that the session was not described."""
    origin: Origin = field(default_factory=Origin)
    owed: list[str] = field(default_factory=list)
    """The hooks that are owed a copy."""
    must_be_archived: bool = False
    """An archive must have it, with or without an event. This is known only if `info` is."""
    may_release: bool = False
    """Something is held of it, and is needed no more."""

    def owed_among(self, hooks: Mapping[str, Hook]) -> dict[str, Hook]:
        """Those of these hooks that are to get an update. One with `after` copies on events alone."""
        return {name: hook for name, hook in hooks.items() if name in self.owed and hook.is_standing_order}


def sources_for(name: str, config: Config, sources: SessionSources) -> SessionSources:
    """The files that a hook may copy from, and its own copies."""
    usable = sources
    if chains.gets_only_live_files(name, config.hooks):
        own = config.archive_hooks[name].archive if name in config.archive_hooks else None
        own_copies = {archive: copies for archive, copies in sources.archived.items() if archive == own}
        # A script that scrubs the transcript may leave a backup of it, as `sed -i.bak` does.
        usable = SessionSources(
            sources.live,
            [],
            own_copies,
            may_copy=lambda file: not file.is_namesake and sources.may_copy(file),
        )
    return usable._replace(standing=cache(partial(standing_among, usable, config.commands)))


def comparers(
    hooks: dict[str, Hook], state: Path, heartbeat: Heartbeat, *, every_byte: bool
) -> dict[str, Comparer]:
    """One for each of these hooks that keeps copies, unless its disk is unplugged or hangs."""
    found = {}
    for name, hook in hooks.items():
        if hook.keeps_copy:
            with suppress(OSError, UnicodeEncodeError):
                found[name] = ask_disk(
                    hook.writes_to(), partial(hook.comparer, state, heartbeat, every_byte=every_byte)
                )
    return found


class Comparison:
    """Compares one batch of sessions with every hook's copies."""

    def __init__(
        self,
        config: Config,
        state: Path,
        store: Store,
        heartbeat: Heartbeat = UNWATCHED,
        *,
        lifted: Container[str] = (),
    ) -> None:
        """The `lifted` sessions are treated as no longer forgotten."""
        self._config, self._state, self._store, self._lifted = config, state, store, lifted
        self._heartbeat = heartbeat
        self._hooks = {name: hook for name, hook in config.hooks.items() if hook.keeps_copy}
        self._comparers = comparers(self._hooks, state, self._heartbeat, every_byte=False)
        self._inventory = Inventory(config, state)
        self._has_cursors = store.cursors.were_read_for(config.commands)
        self._rules = repr((__version__, self._hooks, config.exclude, config.commands))
        self.unreachable = self._hooks.keys() - self._comparers.keys()
        """The hooks whose disks are unplugged or hang."""

    def of_all(self, progress: Progress = no_progress, only: Container[str] | None = None) -> list[Coverage]:
        """Every session in the catalog, or `only` those with these ids."""
        found = self._inventory.transcripts()
        return self.of([path for path in found if only is None or names.session_id(path) in only], progress)

    def of(
        self,
        transcripts: Sequence[str],
        progress: Progress = no_progress,
        *,
        skip_unchanged: bool = False,
        list_all: bool = False,
    ) -> list[Coverage]:
        """`skip_unchanged` leaves out the sessions that were in order last time, and have not changed.

        `list_all` is quicker for many sessions, and also finds a conflict copy that is alone in its folder.
        """
        if list_all:
            self._inventory.list_all()
        coverages, to_judge = [], {}
        for number, transcript in enumerate(transcripts):
            progress(number, len(transcripts))
            self._heartbeat.beat_or_stop()
            try:
                coverage, contents = self._find(transcript)
            except OSError:
                continue  # The sweep and `doctor` name a folder that cannot be read.
            if not coverage.sources.all() or (skip_unchanged and self._is_unchanged(coverage)):
                continue
            coverages.append(coverage)
            self._compare(coverage)
            if self._needs_judging(coverage, contents) and (standing := contents.standing()):
                to_judge[standing[0]] = coverage, standing[1]
            if contents.has_unreadable_file:
                coverage.fingerprint = None  # The answer may be another once that can be read.
        # Whose a marker is can depend on all the other sessions, so that is asked once for the batch.
        sessions = {path: session for path, (_, session) in to_judge.items()}
        for path, marker in claims.own_markers(self._config, self._state, self._store, sessions).items():
            self._judge(*to_judge[path], Path(path), marker)
        return coverages

    def _find(self, transcript: str) -> tuple[Coverage, SessionContents]:
        cursor_of = cache(self._current_cursor)

        def read_by_the_daemon(path: Path) -> Session | None:
            return cursor.session if (cursor := cursor_of(path)) and not cursor.is_rewound else None

        session_id, cursor = names.session_id(transcript), cursor_of(Path(transcript))
        sources = self._inventory.find(transcript, plan=cursor.session.plan if cursor else None)
        coverage = Coverage(session_id, sources, self._store.ledger.forgetting(session_id))
        with suppress(OSError):  # Comparing it meets the same error.
            stamps = sorted(stamp for source in sources.all() for stamp in source.stamps())
            tombstones = [forgotten.time_of(archive, session_id) for archive in sources.archived]
            text = f"{self._rules} {stamps!a} {coverage.forgetting} {max(tombstones, default=0)}"
            digest = hashlib.blake2b(os.fsencode(text), digest_size=8).digest()
            coverage.fingerprint = (
                None if self.unreachable or sources.held else int.from_bytes(digest, signed=True)
            )
        return coverage, SessionContents(self._config, sources, read_by_the_daemon)

    def _current_cursor(self, path: Path) -> Cursor | None:
        return (
            self._store.cursors.if_unchanged(str(path), files.stamp_of(path)) if self._has_cursors else None
        )

    def _is_unchanged(self, coverage: Coverage) -> bool:
        return (
            coverage.fingerprint is not None
            and coverage.fingerprint == self._store.copies.fingerprint(coverage.session_id)
            and not self._store.deliveries.unfinished(coverage.session_id)
        )

    def _compare(self, coverage: Coverage) -> None:
        for name, compare in self._comparers.items():
            try:
                coverage.copies[name] = compare(sources_for(name, self._config, coverage.sources))
            except (OSError, UnicodeEncodeError):  # The attempt to copy it then reports the cause.
                coverage.copies[name], coverage.fingerprint = CopyState.MISSING, None
        with suppress(OSError):
            sources = coverage.sources.local() or coverage.sources.all()
            coverage.changed_at = max(source.status.st_ctime for source in sources)
            for archive, copies in coverage.sources.archived.items():
                for current in copies[:1]:
                    total = sum({file.name: file.status.st_size for file in current.files()}.values())
                    coverage.extents.append(Extent(str(archive.folder), current.status.st_size, total))

    def _needs_judging(self, coverage: Coverage, contents: SessionContents) -> bool:
        """Whether the hooks' filters must be asked. It first settles whether the session is private."""
        sources = coverage.sources
        coverage.forgetting = contents.forgetting(coverage.session_id, coverage.forgetting)
        may_be_owed = bool(sources.held) or any(self._may_lack(name, coverage) for name in self._hooks)
        is_forgotten = coverage.forgetting.is_in_force() and coverage.session_id not in self._lifted
        coverage.is_private = is_forgotten or (bool(may_be_owed or sources.live) and contents.is_excluded())
        if coverage.is_private and sources.live:
            coverage.private_plan = config_folder_files.present_plan_of(sources.live[0].transcript)
        coverage.may_release = coverage.is_private and bool(sources.held)
        return may_be_owed and not coverage.is_private

    def _may_lack(self, name: str, coverage: Coverage) -> bool:
        """Whether the hook would be owed a copy, if its filters took the session."""
        hook, sources = self._hooks[name], sources_for(name, self._config, coverage.sources)
        if not (sources.all() if hook.is_archive else sources.live):
            return False
        if (state := coverage.copies.get(name)) is not None:
            return state is CopyState.BEHIND or (state is CopyState.MISSING and hook.is_archive)
        # The disk cannot be asked, so the state must tell. The update then fails, which is reported.
        if archive_hook := self._config.archive_hooks.get(name):
            size = self._store.copies.size_in(str(archive_hook.archive.folder), coverage.session_id)
            if size == sources.all()[0].status.st_size:
                return False
        last = self._store.deliveries.last_of_all(name, coverage.session_id)
        return last.changed_at < coverage.changed_at if last and last.state == "ok" else hook.is_archive

    def _judge(self, coverage: Coverage, session: Session, standing: Path, marker: Command | None) -> None:
        sources = coverage.sources
        transcript = str(sources.live[0].transcript) if sources.live else live_path_of(standing, self._config)
        coverage.info = info = describe.session_info(coverage.session_id, transcript, session, marker)
        # A copy with an odd name would not be found again, unless the update is told where to look.
        odd = [
            each for each in sources.all() if not (sources.live and names.is_transcript(each.transcript.name))
        ]
        coverage.origin = Origin.of(session)._replace(
            archived_copies=tuple(str(each.transcript) for each in odd)
        )
        for name, hook in self._hooks.items():
            has_old_copy = session.was_last_changed_quietly and coverage.copies.get(name) is CopyState.BEHIND
            if (hook.takes_session(info) or has_old_copy) and self._may_lack(name, coverage):
                coverage.owed.append(name)
        coverage.must_be_archived = bool(self._config.archives_that_must_have(info))
        with suppress(OSError):
            coverage.may_release = bool(sources.held) and self._is_held_needlessly(coverage, info)

    def _is_held_needlessly(self, coverage: Coverage, info: SessionInfo) -> bool:
        sources = coverage.sources

        def has_it(hook: ArchiveHook) -> bool:
            copies = {hook.archive: sources.archived.get(hook.archive, [])}
            held_alone = SessionSources([], sources.held, copies, may_copy=sources.may_copy)
            return not any(comparing.missing_from(hook.archive, held_alone, self._heartbeat, every_byte=True))

        if takers := self._config.archives_that_must_have(info):
            return self.unreachable.isdisjoint(takers) and all(map(has_it, takers.values()))
        # An archive may have taken the session when its event came, and not have had its turn yet.
        if any(each.state != "failed" for each in self._store.deliveries.unfinished(coverage.session_id)):
            return False
        return any(map(has_it, self._config.archive_hooks.values())) or comparing.live_has_the_held(sources)


def live_path_of(copy: Path, config: Config) -> str:
    """Where the transcript would be. An event names that, so that no script is ever led to the copy."""
    return f"{Root.at(config.roots[0]).folder}/{folders.project_name_of(copy)}/{names.current_name(copy)}"
