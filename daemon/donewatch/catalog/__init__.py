"""Finds sessions and describes them. It needs no daemon, and writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog import scan
from donewatch.errors import UserError
from donewatch.event import SessionInfo
from donewatch.layout import files
from donewatch.transcript import describe
from donewatch.transcript.session import Session, State


class Row(NamedTuple):
    """One session, as `list` shows it."""

    about: SessionInfo
    state: State
    time: float
    """When the marker was typed or, if that is unknown, when the file last changed."""
    began_in: str | None


def rows(
    found: scan.Found,
    commands: Collection[str],
    state: Path,
    complain: scan.Complain,
    progress: scan.Progress = lambda _done, _total: None,
    *,
    unmarked: bool = False,
) -> list[Row]:
    """The sessions in `found`, newest first. One whose last marker is a copy counts as unmarked."""
    known = scan.stored(state, commands)
    sessions = _without_duplicates(
        scan.sessions(found, commands, known, complain, progress, unmarked=unmarked), found
    )
    holders = defaultdict(list)
    for path, session in sessions.items():
        for marker_id in session.markers:
            holders[marker_id].append(path)

    def owns(path: str, marker_id: str) -> bool:
        if path in known.cursors and marker_id in known.owners:
            return known.owners[marker_id] == files.session_id(path)
        rivals = holders[marker_id]
        if path in known.cursors and all((marker_id, files.session_id(p)) in known.copies for p in rivals):
            return False  # Every file that is left has a copy. The session that owned it is gone.
        return len(rivals) == 1 or path == min(
            rivals, key=lambda rival: (sessions[rival].markers[marker_id], files.age_rank(rival), rival)
        )

    result = []
    for path, session in sessions.items():
        marker, modified = session.marker, found[path].st_mtime
        if marker and not marker.forked and owns(path, marker.id):
            described = describe.marked(files.session_id(path), path, marker, session.title)
            result.append(Row(described, session.state, marker.time or modified, session.began_in))
        elif unmarked:
            described = describe.unmarked(files.session_id(path), path, session)
            result.append(Row(described, "unmarked", modified, session.began_in))
    return sorted(result, key=lambda row: (row.time, row.about.transcript), reverse=True)


def resolve(prefix: str, session_ids: Iterable[str], among: str) -> str:
    """The one id that begins with `prefix`. `among` says what the ids are, for the error message."""
    known = sorted(set(session_ids))
    matches = [prefix] if prefix in known else [name for name in known if prefix and name.startswith(prefix)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UserError(f"{prefix!r} fits several sessions. Give more of the id: {_first_few(matches)}")
    others = f"There are: {_first_few(known)}" if known else "There is none yet."
    raise UserError(f"no {among} has an id that begins with {prefix!r}. {others}")


def _first_few(names: list[str]) -> str:
    more = [f"and {len(names) - 10} more"] if len(names) > 10 else []
    return "".join(f"\n  {name}" for name in names[:10] + more)


def _without_duplicates(sessions: dict[str, Session], found: scan.Found) -> dict[str, Session]:
    """A symlink, or a copy left by a move, shows one session twice. Keeps the file that changed last."""
    latest = {}
    for path in sorted(sessions, key=lambda path: (found[path].st_mtime_ns, found[path].st_size, path)):
        identity = next(iter(sessions[path].markers), found[path].st_ino)
        latest[path.rpartition("/")[2], identity] = path
    return {path: sessions[path] for path in latest.values()}
