"""Finds sessions and describes them. It needs no daemon, and writes nothing."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog import finder, scan
from donewatch.catalog.finder import resolve
from donewatch.config import Config
from donewatch.errors import UserError
from donewatch.event import SessionInfo, State
from donewatch.layout import files
from donewatch.transcript import describe
from donewatch.transcript.session import Session

__all__ = ["Row", "describe_file", "resolve", "rows"]


class Row(NamedTuple):
    """One session, as `list` shows it."""

    about: SessionInfo
    state: State
    time: float
    """When the marker was typed or, if that is unknown, when the file last changed."""
    session: Session

    @property
    def began_in(self) -> str | None:
        return self.session.began_in


def rows(
    found: scan.Found,
    commands: Collection[str],
    state: Path,
    complain: scan.Complain,
    progress: scan.Progress = lambda _done, _total: None,
    *,
    unmarked: bool = False,
    follow_prompts: bool = False,
) -> list[Row]:
    """The sessions in `found`, newest first. One whose last marker is a copy counts as unmarked."""
    known = scan.stored(state, commands)
    sessions = _without_duplicates(
        scan.sessions(
            found, commands, known, complain, progress, unmarked=unmarked, follow_prompts=follow_prompts
        ),
        found,
    )
    holders = defaultdict(list)
    for path, session in sessions.items():
        for marker_id in session.markers:
            holders[marker_id].append(path)

    def owns(path: str, marker_id: str) -> bool:
        if path in known.cursors and marker_id in known.owners:
            return known.owners[marker_id] == finder.session_id(path)
        rivals = holders[marker_id]
        if path in known.cursors and all((marker_id, finder.session_id(p)) in known.copies for p in rivals):
            return False  # Every file that is left has a copy. The session that owned it is gone.
        return len(rivals) == 1 or path == min(
            rivals, key=lambda rival: (sessions[rival].markers[marker_id], files.created_at(rival), rival)
        )

    result = []
    for path, session in sessions.items():
        marker, modified = session.marker, found[path].st_mtime
        if marker and not marker.forked and owns(path, marker.id):
            described = describe.session_info(finder.session_id(path), path, session, marker)
            result.append(Row(described, session.state, marker.time or modified, session))
        elif unmarked:
            described = describe.session_info(finder.session_id(path), path, session, None)
            result.append(Row(described, "unmarked", modified, session))
    return sorted(result, key=lambda row: (row.time, row.about.transcript), reverse=True)


def describe_file(config: Config, state: Path, transcript: Path, complain: scan.Complain) -> Row:
    """One transcript, live or archived, as a row with all its fields."""
    path = str(transcript)
    found = {path: transcript.stat()}
    described = rows(found, config.commands, state, complain, unmarked=True)
    if not described:
        raise UserError(f"{path} cannot be read.")
    return described[0]


def _without_duplicates(sessions: dict[str, Session], found: scan.Found) -> dict[str, Session]:
    """A symlink, or a copy left by a move, shows one session twice. Keeps the file that changed last."""
    latest = {}
    for path in sorted(sessions, key=lambda path: (found[path].st_mtime_ns, found[path].st_size, path)):
        identity = next(iter(sessions[path].markers), found[path].st_ino)
        latest[path.rpartition("/")[2], identity] = path
    return {path: sessions[path] for path in latest.values()}
