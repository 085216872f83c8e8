"""Turns transcripts into rows: one for each session, with its state and its marker."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from donewatch.claude.ending import read_ending
from donewatch.commands.catalog import finder, scan
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.stored import Stored
from donewatch.commands.catalog.threads import Progress
from donewatch.common import files
from donewatch.common.errors import UserError
from donewatch.config import Config
from donewatch.sessions import describe, ownership
from donewatch.sessions.event import SessionInfo, State
from donewatch.sessions.session import Command, Session


class Row(NamedTuple):
    """One session, as `list` shows it."""

    info: SessionInfo
    session: Session
    marker: Command | None
    """None if the session has no marker, or its last one is a copy."""
    time: float
    """When it was marked or, with no marker, last active. Failing that, when its file last changed."""

    @property
    def state(self) -> State:
        return self.info.state

    @property
    def began_in(self) -> str | None:
        return self.session.began_in


def rows(
    found: Found,
    commands: Collection[str],
    state: Path,
    complain: Complain,
    progress: Progress = lambda _done, _total: None,
    *,
    unmarked: bool = False,
    follow_prompts: bool = False,
    keep: Callable[[Row], bool] = lambda _: True,
) -> list[Row]:
    """The sessions in `found`, newest first. One whose last marker is a copy counts as unmarked.

    A marked row has no `last_active_at` until it is passed to `with_ending`. An unmarked row has,
    since its order depends on it. `keep` can drop a row before that, so it must not look at the time.
    """
    stored = Stored.read(state, commands)
    sessions = scan.sessions(
        found, commands, stored, complain, progress, unmarked=unmarked, follow_prompts=follow_prompts
    )
    sessions = _without_duplicates(sessions, found)
    owners = _Owners(sessions, stored)
    described = (_row(path, session, owners, found) for path, session in sessions.items())
    return _newest_first([row for row in described if (row.marker or unmarked) and keep(row)])


def describe_files(
    config: Config,
    commands: Collection[str],
    state: Path,
    paths: Collection[str],
    complain: Complain,
    progress: Progress = lambda _done, _total: None,
    *,
    follow_prompts: bool = False,
) -> list[Row]:
    """Like `rows`, for a few transcripts among many. Only the files that may share a marker are read too."""
    stored, found = Stored.read(state, commands), finder.statuses(paths, complain)
    sessions = scan.sessions(
        found, commands, stored, complain, progress, unmarked=True, follow_prompts=follow_prompts
    )
    others = _possible_parents(config, sessions, stored)
    rivals = scan.sessions(others, commands, stored, lambda _: None, progress, unmarked=False)
    owners = _Owners(sessions | rivals, stored)
    return _newest_first([_row(path, session, owners, found) for path, session in sessions.items()])


def describe_file(config: Config, state: Path, transcript: Path, complain: Complain) -> Row:
    """One transcript, live or archived, as a row with all its fields."""
    for row in describe_files(config, config.commands, state, [str(transcript)], complain):
        return with_ending(row)
    raise UserError(f"{transcript} cannot be read. It must be a file that you may read.")


def with_ending(row: Row) -> Row:
    """The row with `last_active_at`, for which the end of its file must be read."""
    if row.info.last_active_at:
        return row
    info = row.info
    ending = read_ending(info.transcript)
    info = describe.session_info(info.session_id, info.transcript, row.session, row.marker, ending)
    time = row.time if row.marker or ending.last_active_at is None else ending.last_active_at
    return Row(info, row.session, row.marker, time)


class _Owners:
    """Tells which session each marker belongs to, among those that hold it."""

    def __init__(self, sessions: dict[str, Session], stored: Stored) -> None:
        self._sessions, self._stored = sessions, stored
        self._files_with_marker: dict[str, list[str]] = {}
        self._decided: dict[tuple[str, str | None], ownership.Claim | None] = {}
        for path, session in sessions.items():
            for marker_id in session.markers:
                self._files_with_marker.setdefault(marker_id, []).append(path)

    def own_marker(self, path: str) -> Command | None:
        """The session's last marker, unless that is a copy."""
        marker = self._sessions[path].marker
        if marker is None or marker.forked:
            return None
        recorded = self._stored.owner(marker.id, path)
        if (marker.id, recorded) not in self._decided:
            self._decided[marker.id, recorded] = ownership.owner(self._claims(marker.id), recorded)
        winner = self._decided[marker.id, recorded]
        return marker if winner and winner.session_id == finder.session_id(path) else None

    def _claims(self, marker_id: str) -> list[ownership.Claim]:
        rivals = self._files_with_marker[marker_id]
        return [
            ownership.Claim(
                session_id := finder.session_id(path),
                path,
                created_at=files.created_at(path) if len(rivals) > 1 else 0,  # It costs a system call.
                points_elsewhere=self._sessions[path].markers[marker_id],
                is_known_copy=(marker_id, session_id) in self._stored.copies,
            )
            for path in rivals
        ]


def _row(path: str, session: Session, owners: _Owners, found: Found) -> Row:
    marker = owners.own_marker(path)
    info = describe.session_info(finder.session_id(path), path, session, marker)
    return Row(info, session, marker, (marker and marker.time) or found[path].st_mtime)


def _newest_first(described: list[Row]) -> list[Row]:
    dated = (row if row.marker else with_ending(row) for row in described)
    return sorted(dated, key=lambda row: (row.time, row.info.transcript), reverse=True)


def _without_duplicates(sessions: dict[str, Session], found: Found) -> dict[str, Session]:
    """A symlink, or a copy left by a move, shows one session twice. Keeps the file that changed last."""
    latest = {}
    for path in sorted(sessions, key=lambda path: (found[path].st_mtime_ns, found[path].st_size, path)):
        identity = next(iter(sessions[path].markers), found[path].st_ino)
        latest[path.rpartition("/")[2], identity] = path
    return {path: sessions[path] for path in latest.values()}


def _possible_parents(config: Config, sessions: dict[str, Session], stored: Stored) -> Found:
    """The other transcripts that must be read to tell whether these sessions own their markers.

    The ledger decides most markers. For the rest, the client puts a fork beside its parent, so only
    that project is read, unless the marker's record says that it comes from another session.
    """
    undecided = {
        path: marker
        for path, session in sessions.items()
        if (marker := session.marker) and not marker.forked and not stored.owner(marker.id, path)
    }
    if not undecided:
        return {}
    projects = set(map(_project_folder_name, undecided))
    anywhere = any(sessions[path].markers[marker.id] for path, marker in undecided.items())
    others: Found = {}
    seen = set(map(finder.session_id, sessions))
    for where in ("roots", "archives"):
        paths = [
            path
            for path in finder.paths(config, where, complain=lambda _: None)
            if (anywhere or _project_folder_name(path) in projects) and finder.session_id(path) not in seen
        ]
        others |= finder.statuses(paths, complain=lambda _: None)
        seen.update(map(finder.session_id, paths))
    return others


def _project_folder_name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))
