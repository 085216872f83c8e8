"""Describes a session in the fields that events and `list` share."""

import re

from donewatch.claude.entries import Ending
from donewatch.claude.raw.records import tags
from donewatch.common.text import is_windows_path, iso_time
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.session import Command, Session

WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")
"""`claude -w NAME` works in this folder below the repository."""


def session_info(
    session_id: str, path: str, session: Session, marker: Command | None, ending: Ending | None = None
) -> SessionInfo:
    """`marker` is None for a session with no marker of its own. `last_active_at` needs the `ending`."""
    ending = ending or Ending()
    cwd = marker.cwd if marker else session.began_in
    return SessionInfo(
        marker_id=marker.id if marker else None,
        session_id=session_id,
        transcript=path,
        cwd=cwd,
        project=folder_name(cwd),
        git_branch=marker.git_branch if marker else session.first_branch,
        title=session.title,
        command=marker.name if marker else None,
        note=marker.note if marker else "",
        tags=tags(marker.note) if marker else (),
        done_at=time_text(marker.time) if marker else None,
        state=session.state_for(marker),
        workspace=workspace(session.began_in or cwd),
        headless={session.headless, ending.headless} - {None} == {True},
        last_active_at=time_text(ending.last_active_at),
    )


def workspace(began_in: str | None) -> str | None:
    """A worktree's name says little, so its repository's name stands for it."""
    return folder_name(began_in and (WORKTREE.split(began_in)[0] or "/"))


def folder_name(directory: str | None) -> str | None:
    if directory is None:
        return None
    path = directory.replace("\\", "/") if is_windows_path(directory) else directory
    return path.rstrip("/").rpartition("/")[2] or directory


def time_text(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)
