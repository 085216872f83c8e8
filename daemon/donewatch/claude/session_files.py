"""Lists the files that make up a session in one root or archive: its transcript and its companions.

A session that has moved may have left files in any project folder, so all of them are looked at.

Agent files are the `agent-*.jsonl` in which older clients keep their subagents. They lie beside the
transcripts, and only their records say whose they are.
"""

import os
import re
import stat
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import config_folder_files, folders, names, reading
from donewatch.claude.raw.decoding import decode
from donewatch.disk import copying, files, icloud

_AGENT_PREFIX = "agent-"
AGENT_FILES = "agent-*.jsonl*"
_AGENT_FILE_NAME = re.compile(r"agent-.*\.jsonl(\.~\d+~)?")
_AGENT_FILES_REMEMBERED = 20_000


class File(NamedTuple):
    """A transcript, or a companion: a file in the side folder, beside it, or in the Claude config folder."""

    path: Path
    name: Path
    """Its place in an archive, below the project folder."""
    status: os.stat_result
    is_earlier: bool = False
    """It lies in a project folder from which the session has moved, or is an earlier copy in an archive."""

    @property
    def is_namesake(self) -> bool:
        """Whether it is a companion that lies beside the transcript, and is named after the session."""
        name = self.name.parts[0]
        return name != names.id_as_spelled(name) and not (
            names.is_copy(name) or name.startswith(_AGENT_PREFIX)
        )


class Source(NamedTuple):
    """A transcript and the files that are copied with it."""

    transcript: Path
    status: os.stat_result
    companions: Callable[[], list[File]] = list
    """Looks for them at its first call, and raises `OSError` if that fails."""

    @property
    def name(self) -> str:
        """The transcript's own name, even if it is read from a numbered or conflict copy in an archive."""
        return names.current_name(self.transcript)

    def files(self) -> list[File]:
        """The transcript comes first."""
        return [File(self.transcript, Path(self.name), self.status), *self.companions()]

    def stamps(self) -> list[tuple[str, int]]:
        """These change whenever one of the files does, or one is added or removed."""
        return [(str(file.path), files.stamp(file.status)) for file in self.files()]


class Listing:
    """The names in the project folders of a root or an archive. A missing one counts as empty.

    It lists each folder at most once, so it serves one batch of questions, and is then dropped. Sessions are
    named here as their files spell them: see `names.id_as_spelled`.
    """

    def __init__(self, root: str | Path, *, is_archive: bool = False) -> None:
        self._is_archive = is_archive
        self._projects: list[str] = []
        self._sorted_names: dict[str, list[str]] = {}
        self._agent_files: dict[Path, dict[str | None, list[Path]]] = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            self._projects = sorted(project.path for project in folders.project_folders(str(root)))

    def list_all(self) -> dict[str, list[str]]:
        """The names in each project folder that can be read. After this, many sessions are quick to find."""
        for project in self._projects:
            with suppress(OSError):
                self._names_in(project)
        return {
            project: self._sorted_names[project]
            for project in self._projects
            if project in self._sorted_names
        }

    def named_after(self, session: str, also_in: Container[str] = ()) -> list[Path]:
        """The session's transcripts, copies and side folders.

        A project folder is listed if it has the transcript or the side folder, or its name is `also_in`.
        """
        transcript = names.transcript_name(session)
        return [
            Path(project, name)
            for project in self._projects
            if project in self._sorted_names
            or project.rpartition("/")[2] in also_in
            or os.access(f"{project}/{transcript}", os.F_OK)
            # In a root, a session that moves may leave its side folder behind.
            or (not self._is_archive and os.access(f"{project}/{session}", os.F_OK))
            for name in self._names_that_begin(project, session)
            if names.id_as_spelled(name) == session
        ]

    def source(
        self,
        transcript: Path,
        status: os.stat_result,
        plan: str | None = None,
        found: list[Path] | None = None,
    ) -> Source:
        """The transcript itself need not be there any more. Without `plan`, that is read from it.

        `found` is what `named_after` has given for the session, and saves asking again.
        """
        found = found or self.named_after(names.id_as_spelled(transcript))
        return Source(transcript, status, cache(partial(self._companions, transcript, plan, found)))

    def _companions(self, transcript: Path, plan: str | None, found: list[Path]) -> list[File]:
        session, own = names.id_as_spelled(transcript), transcript.parent
        projects = [path.parent for path in found]
        candidates: list[tuple[Path, Path, bool]] = []
        for project in copying.distinct([own, *projects] if own.is_dir() else projects):
            if project not in self._agent_files:
                listed = self._names_that_begin(str(project), _AGENT_PREFIX)
                self._agent_files[project] = _agent_files_by_session(project, listed)
            paths = copying.files_below(names.side_folder(project, session))
            paths += self._agent_files[project].get(names.session_id(transcript), [])
            candidates += ((path, path.relative_to(project), project != own) for path in paths)
        for namesake in (path for path in found if not names.is_copy(path.name) and path.name != session):
            paths = copying.files_below(namesake) or [namesake]
            candidates += (
                (path, path.relative_to(namesake.parent), namesake.parent != own) for path in paths
            )
        candidates += (
            (path, name, False)
            for path, name in config_folder_files.of(transcript, plan, self._names_that_begin)
        )
        evicted = {path for path, _, _ in candidates if icloud.is_placeholder(path.name)}
        if evicted and not self._is_archive:  # No copy of the session could be whole.
            raise icloud.EvictedError(min(evicted))
        companions = (
            File(path, name, path.lstat(), is_earlier)
            for path, name, is_earlier in candidates
            if path not in evicted
        )
        # A symlink could lead to any of the user's files, and a pipe could block for ever.
        return [file for file in companions if stat.S_ISREG(file.status.st_mode)]

    def _names_in(self, project: str) -> list[str]:
        if project not in self._sorted_names:
            try:
                self._sorted_names[project] = sorted(os.listdir(project))
            except FileNotFoundError:
                return []
        return self._sorted_names[project]

    def _names_that_begin(self, project: str, prefix: str) -> Iterator[str]:
        listed = self._names_in(project)
        at = bisect_left(listed, prefix)
        while at < len(listed) and listed[at].startswith(prefix):
            yield listed[at]
            at += 1


def find(transcript: Path) -> Source | None:
    """Returns None if the transcript is gone, or is not a regular file."""
    if (status := copying.status_of_file(transcript)) is None:
        return None
    return Listing(folders.root_of(transcript)).source(transcript, status)


def beside(copy: Path) -> list[Path]:
    """The side files and agent files in a copy's own project folder. Links are among them."""
    side_files = copying.files_below(names.side_folder(copy.parent, names.id_as_spelled(copy)))
    return side_files + agent_files_of(copy.parent, names.session_id(copy))


def agent_files_of(project: Path, *session_ids: str) -> list[Path]:
    """The agent files of these sessions in a project folder. In an archive, their earlier copies too."""
    by_session = _agent_files_by_session(project, os.listdir(project))
    return sorted(path for session_id in session_ids for path in by_session.get(session_id, ()))


def _agent_files_by_session(project: Path, listed: Iterable[str]) -> dict[str | None, list[Path]]:
    found: dict[str | None, list[Path]] = {}
    for name in filter(_AGENT_FILE_NAME.fullmatch, listed):
        path = f"{project}/{name}"
        found.setdefault(_session_named_in(path, files.stamp_of(path)), []).append(Path(path))
    return found


@lru_cache(_AGENT_FILES_REMEMBERED)
def _session_named_in(path: str, _stamp: int | None) -> str | None:
    """The `sessionId` of the first record that has one. It is cached, as a folder can hold thousands."""
    if not os.path.isfile(path):
        return None
    # Another user's file, as `sudo claude` leaves, must not stop the copy of every session beside it.
    with suppress(FileNotFoundError, PermissionError), files.opened(path) as file:
        for line in reading.lines(file, (b'"sessionId"',)):
            for record in decode(line.data or b"")[0]:
                if record.session_id:
                    return record.session_id
    return None
