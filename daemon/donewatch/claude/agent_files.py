"""Finds a session's agent files: the `agent-*.jsonl` in which older clients keep their subagents.

They lie beside the transcripts, and only their records say whose they are. A project folder can hold
thousands, so each is read once, and the folder is listed again only after it has changed.
"""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import reading
from donewatch.claude.raw import fields
from donewatch.claude.raw.decode import decode
from donewatch.common import files

_NAME = re.compile(r"agent-.*\.jsonl(\.~\d+~)?")
_MOST_REMEMBERED = 20_000
"""The number of files and folders above which the oldest listings are dropped, to save memory."""


class _AgentFile(NamedTuple):
    inode: int
    stamp: int | None
    session_id: str | None


class _Listing(NamedTuple):
    stamp: int | None
    """The folder's stamp, or None if it changed so recently that it must be listed again next time."""
    agents: dict[str, _AgentFile]
    names_by_session: dict[str | None, list[str]]


class _Listings:
    """The latest listing of each project folder. The hooks' threads and the guard share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_folder: dict[Path, _Listing] = {}
        self._size = 0

    def get(self, project: Path) -> _Listing:
        return self._by_folder.get(project) or _Listing(None, {}, {})

    def put(self, project: Path, listing: _Listing) -> None:
        with self._lock:
            self._drop(project)
            self._size += len(listing.agents) + 1
            while self._size > _MOST_REMEMBERED and self._by_folder:
                self._drop(next(iter(self._by_folder)))
            self._by_folder[project] = listing

    def _drop(self, project: Path) -> None:
        if listing := self._by_folder.pop(project, None):
            self._size -= len(listing.agents) + 1


_LISTINGS = _Listings()


def files_of(project: Path, session_id: str) -> list[Path]:
    """A session's agent files in a project folder. In an archive, that includes their earlier copies."""
    listing, status = _LISTINGS.get(project), project.stat()
    if listing.stamp != files.stamp(status) or any(
        _may_have_a_session_now(f"{project}/{name}", listing.agents[name])
        for name in listing.names_by_session.get(None, ())
    ):
        listing = _list(project, status, listing.agents)
        _LISTINGS.put(project, listing)
    return [project / name for name in sorted(listing.names_by_session.get(session_id, ()))]


def _list(project: Path, status: os.stat_result, known: dict[str, _AgentFile]) -> _Listing:
    is_recent = time.time() - max(status.st_mtime, status.st_ctime) < files.COARSEST_CLOCK
    listing = _Listing(None if is_recent else files.stamp(status), {}, {})
    with os.scandir(project) as entries:
        for entry in entries:
            if not _NAME.fullmatch(entry.name):
                continue
            agent = known.get(entry.name)
            if agent is None or agent.inode != entry.inode() or _may_have_a_session_now(entry.path, agent):
                agent = _AgentFile(entry.inode(), files.stamp_of(entry), _session_named_in(Path(entry)))
            listing.agents[entry.name] = agent
            listing.names_by_session.setdefault(agent.session_id, []).append(entry.name)
    return listing


def _may_have_a_session_now(path: str, agent: _AgentFile) -> bool:
    """A file that named no session may have got its first record since, which does not change its folder."""
    return agent.session_id is None and agent.stamp != files.stamp_of(path)


def _session_named_in(path: Path) -> str | None:
    """The `sessionId` of the first record that has one."""
    if not os.path.isfile(path):
        return None
    # Another user's file, as `sudo claude` leaves, must not stop the copy of every session beside it.
    with suppress(FileNotFoundError, PermissionError), reading.opened(path) as file:
        for line in reading.lines(file, (b'"sessionId"',)):
            for record in decode(line.data or b"")[0]:
                if session_id := fields.short_text(record, "sessionId"):
                    return session_id
    return None
