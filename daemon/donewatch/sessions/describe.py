"""Describes a session in the fields that events and `list` share."""

import math
import re
import unicodedata
from itertools import takewhile

from msgspec.structs import replace

from donewatch.claude.project_names import without_worktree
from donewatch.sessions.event import EarlierMarker, SessionInfo
from donewatch.sessions.session import Command, Outline
from donewatch.text import clean, is_windows_path, iso_time

_TAG = re.compile(r"(?<![\w#&/])#([^\s#]+)")

# A title and a marker's note go into every event and into the store, so only this much of them is kept.
NOTE_BYTES = 16 << 10
TITLE_LENGTH = 200


def session_info(
    session_id: str, path: str, session: Outline, marker: Command | None, last_active_at: float | None = None
) -> SessionInfo:
    """`marker` is None for a session with no marker of its own."""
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
        done_at=time_text(marker.done_at) if marker else None,
        state=session.state_for(marker),
        workspace=workspace(session.began_in or cwd),
        headless=session.headless is True,
        last_active_at=time_text(last_active_at),
        earlier=marker.earlier if marker else (),
        new_note=marker.new_note if marker else None,
    )


def as_kept(info: SessionInfo) -> SessionInfo:
    """A session keeps its note until a later marker has one, and its tags until a later marker has tags.

    The commands, and the hooks that keep copies, go by these. Events carry what was typed.
    """
    if info.new_note is not None:
        return replace(info, note=info.new_note, tags=tags(info.new_note), earlier=())
    if not info.earlier:
        return info
    notes = [info.note, *(marker.note for marker in info.earlier if not marker.is_copy)]
    return replace(
        info, note=next(filter(str.strip, notes), ""), tags=next(filter(None, map(tags, notes)), ())
    )


def left_in_place(marker: Command, before: Command | None) -> tuple[EarlierMarker, ...]:
    """The earlier markers that `as_kept` needs after this one. `before` is the session's last so far."""
    if before is None:
        return ()
    note, earlier = (before.note, before.earlier) if before.new_note is None else (before.new_note, ())
    # After a rewrite, the file's markers are read again.
    candidates = [
        each
        for each in (EarlierMarker(before.id, note, before.time), *earlier)
        if each.id != marker.id and (each.time or 0) <= (marker.time or math.inf)
    ]
    noted = [] if marker.note.strip() else [each for each in candidates if each.note.strip()]
    tagged = [] if tags(marker.note) else [each for each in candidates if tags(each.note)]
    return tuple(dict.fromkeys(noted[:1] + tagged[:1]))


def tags(note: str) -> tuple[str, ...]:
    words = ("".join(takewhile(_fits_a_tag, word)).rstrip("-/.") for word in _TAG.findall(note))
    return tuple(dict.fromkeys(word for word in words if word))


def _fits_a_tag(character: str) -> bool:
    # `\w` would cut words in scripts that are written with combining marks.
    return character in "_-/." or unicodedata.category(character)[0] in "LMN"


def workspace_path(began_in: str | None) -> str | None:
    """A worktree's name says little, so its repository stands for it."""
    return began_in and without_worktree(began_in)


def workspace(began_in: str | None) -> str | None:
    return folder_name(workspace_path(began_in))


def folder_name(directory: str | None) -> str | None:
    if directory is None:
        return None
    path = directory.replace("\\", "/") if is_windows_path(directory) else directory
    return path.rstrip("/").rpartition("/")[2] or directory


def time_text(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)


def cut_note(note: str) -> str:
    return clean(note).encode()[:NOTE_BYTES].decode(errors="ignore")


def cut_title(title: str) -> str | None:
    return clean(title[:TITLE_LENGTH]) or None
