"""Lists the files that make up a session: its transcript and its companions.

A session that has moved may have left files in any project folder, so usually all of them are looked at.
A replay or a catch-up asks about thousands of sessions, and there one listing serves many questions.

Agent files are the `agent-*.jsonl` in which older clients keep their subagents. They lie beside the
transcripts, and only their records say whose they are. A project folder can hold thousands, so each is read
once, and the folder is listed again only after it has changed.
"""

import hashlib
import os
import re
import stat
import threading
import time
from array import array
from bisect import bisect_left, insort
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import config_folder_files, folders, names, reading
from donewatch.claude.raw import fields
from donewatch.claude.raw.fields import decode
from donewatch.disk import copying, files

ProjectSearch = Callable[[str, str], list[str]]
"""Takes a root and the name of a file or folder. Returns the project folders that may hold it, sorted."""

_LISTING_SECONDS = 2.0
"""A listing is dropped after this time, so that it neither grows old nor stays in the daemon's memory."""

_AGENT_FILE_NAME = re.compile(r"agent-.*\.jsonl(\.~\d+~)?")
_MOST_REMEMBERED = 20_000
"""The number of files and folders above which the oldest listings are dropped, to save memory."""


def everywhere(root: str, _name: str) -> list[str]:
    return sorted(project.path for project in folders.project_folders(root))


def by_listing(request: str, transcript: Path | None = None) -> ProjectSearch:
    """A search that shares its listings with the others of the same `request`.

    It can miss what has appeared in the last seconds in a project folder other than the transcript's own.
    So nothing may be deleted on the strength of its answer.
    """

    def search(root: str, name: str) -> list[str]:
        listing = _recent_listing(request, root)
        if transcript:  # The session is about to be copied there, and may be asked about again.
            listing.add(name, os.path.join(root, transcript.parent.name))
        return listing.projects_with(name)

    return search


class _Listing:
    """The names in all the project folders of one root.

    An archive never stops growing, and the daemon's memory must not follow it. So only hashes are kept.
    """

    def __init__(self, root: str) -> None:
        self._sorted_hashes: dict[str, array[int]] = {}
        self._unreadable: list[str] = []
        for project in folders.project_folders(root):
            try:
                self._sorted_hashes[project.path] = array("q", sorted(map(hash, os.listdir(project))))
            except OSError:
                self._unreadable.append(project.path)

    def add(self, name: str, project: str) -> None:
        insort(self._sorted_hashes.setdefault(project, array("q")), hash(name))

    def projects_with(self, name: str) -> list[str]:
        wanted, projects = hash(name), set(self._unreadable)
        for project, hashes in list(self._sorted_hashes.items()):  # Another thread may add one meanwhile.
            if (at := bisect_left(hashes, wanted)) < len(hashes) and hashes[at] == wanted:
                projects.add(project)
        return sorted(projects)


_LISTINGS: dict[tuple[str, str], _Listing] = {}


def _recent_listing(request: str, root: str) -> _Listing:
    key = request, root
    if (listing := _LISTINGS.get(key)) is None:
        listing = _LISTINGS[key] = _Listing(root)
        expiry = threading.Timer(_LISTING_SECONDS, _LISTINGS.pop, (key, None))
        expiry.daemon = True
        expiry.start()
    return listing


class Companion(NamedTuple):
    """A side file, an agent file, or a file of the session's in the Claude config folder."""

    path: Path
    name: Path
    """Its place in an archive, below the project folder."""
    is_left_behind: bool = False
    """It lies in a project folder from which the session has moved."""


class Source(NamedTuple):
    transcript: Path
    sizes: dict[Path, int]
    """Of each file, by its name inside a project folder."""
    companions: list[Companion]
    fingerprint: int
    """A number that changes whenever one of these files does, or one is added or removed."""

    @property
    def name(self) -> str:
        """The transcript's own name, even if it is read from a numbered or conflict copy in an archive."""
        return names.current_name(self.transcript)

    @property
    def size(self) -> int:
        return self.sizes[Path(self.name)]

    @property
    def files(self) -> list[tuple[Path, Path]]:
        """Each file's name inside a project folder, and its path. The transcript comes first."""
        return [(Path(self.name), self.transcript), *((c.name, c.path) for c in self.companions)]


def find(
    transcript: Path,
    search: ProjectSearch = everywhere,
    *,
    plan: str | None = None,
    was_at: Path | None = None,
) -> Source | None:
    """Returns None if the transcript is gone, or is not a regular file.

    Without `plan`, that is read from the transcript. With `was_at`, the companions are those of that path.
    """
    status = copying.status_of(transcript)
    if status is None or not stat.S_ISREG(status.st_mode):
        return None
    place = was_at if was_at and was_at.parent.is_dir() else transcript
    candidates = [
        Companion(path, path.relative_to(project), project != place.parent)
        for project in _projects_with_files(place, search)
        for path in (
            *copying.files_below(names.side_folder(project, names.id_as_spelled(place))),
            *agent_files_of(project, names.session_id(place)),
        )
    ]
    candidates += (
        Companion(*file) for file in config_folder_files.of(was_at or transcript, plan, read_from=transcript)
    )
    companions, sizes = [], {Path(names.current_name(transcript)): status.st_size}
    digest = hashlib.blake2b(b"%d" % files.stamp(status), digest_size=8)
    for companion in candidates:
        # A symlink could lead to any of the user's files, and a pipe could block for ever.
        if stat.S_ISREG((status := companion.path.lstat()).st_mode):
            companions.append(companion)
            sizes[companion.name] = status.st_size
            digest.update(b"\0%b\0%d" % (bytes(companion.name), files.stamp(status)))
    return Source(transcript, sizes, companions, int.from_bytes(digest.digest(), signed=True))


def _projects_with_files(transcript: Path, search: ProjectSearch) -> list[Path]:
    """The transcript's own project folder, and then any in which a move has left its side folder."""
    session = names.id_as_spelled(transcript)
    projects = search(folders.root_of(transcript), session)
    others = [Path(project) for project in projects if os.path.isdir(f"{project}/{session}")]
    return copying.distinct([transcript.parent, *others])


class _AgentFile(NamedTuple):
    inode: int
    stamp: int | None
    session_id: str | None


class _AgentListing(NamedTuple):
    stamp: int | None
    """The folder's stamp, or None if it changed so recently that it must be listed again next time."""
    agents: dict[str, _AgentFile]
    names_by_session: dict[str | None, list[str]]


class _AgentListings:
    """The latest listing of each project folder. The hooks' threads and the guard share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_folder: dict[Path, _AgentListing] = {}
        self._size = 0

    def get(self, project: Path) -> _AgentListing:
        return self._by_folder.get(project) or _AgentListing(None, {}, {})

    def put(self, project: Path, listing: _AgentListing) -> None:
        with self._lock:
            self._drop(project)
            self._size += len(listing.agents) + 1
            while self._size > _MOST_REMEMBERED and self._by_folder:
                self._drop(next(iter(self._by_folder)))
            self._by_folder[project] = listing

    def _drop(self, project: Path) -> None:
        if listing := self._by_folder.pop(project, None):
            self._size -= len(listing.agents) + 1


_AGENT_LISTINGS = _AgentListings()


def agent_files_of(project: Path, *session_ids: str) -> list[Path]:
    """The agent files of these sessions in a project folder. In an archive, their earlier copies too."""
    listing, status = _AGENT_LISTINGS.get(project), project.stat()
    if listing.stamp != files.stamp(status) or any(
        _may_have_a_session_now(f"{project}/{name}", listing.agents[name])
        for name in listing.names_by_session.get(None, ())
    ):
        listing = _list_agent_files(project, status, listing.agents)
        _AGENT_LISTINGS.put(project, listing)
    return sorted(project / name for id_ in session_ids for name in listing.names_by_session.get(id_, ()))


def _list_agent_files(project: Path, status: os.stat_result, known: dict[str, _AgentFile]) -> _AgentListing:
    is_recent = time.time() - max(status.st_mtime, status.st_ctime) < files.COARSEST_CLOCK
    listing = _AgentListing(None if is_recent else files.stamp(status), {}, {})
    with os.scandir(project) as entries:
        for entry in entries:
            if not _AGENT_FILE_NAME.fullmatch(entry.name):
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
