"""Describes a session in the fields that events and `list` share."""

from donewatch.event import SessionInfo
from donewatch.text import iso_time
from donewatch.transcript.records import tags
from donewatch.transcript.session import Command, Session


def marked(session_id: str, path: str, marker: Command, title: str | None) -> SessionInfo:
    return SessionInfo(
        marker_id=marker.id,
        session_id=session_id,
        transcript=path,
        cwd=marker.cwd,
        project=_project(marker.cwd),
        git_branch=marker.git_branch,
        title=title,
        command=marker.name,
        note=marker.note,
        tags=tags(marker.note),
        done_at=None if marker.time is None else iso_time(marker.time),
    )


def unmarked(session_id: str, path: str, session: Session) -> SessionInfo:
    return SessionInfo(
        session_id=session_id,
        transcript=path,
        cwd=session.began_in,
        project=_project(session.began_in),
        git_branch=session.first_branch,
        title=session.title,
    )


def _project(cwd: str | None) -> str | None:
    return cwd and (cwd.rstrip("/").rpartition("/")[2] or cwd)
