"""The one comparison of a session's files with an archive. It changes nothing.

A file is whole in an archive if any copy there begins with all of its bytes: the current, a numbered or a
conflict copy. A remainder is whole if a copy has its bytes from the join on. A plan or a task is rewritten in
place, so its copy must be equal. A transcript and its companions must be whole in one project folder.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.archive import layout
from donewatch.archive.layout import Archive
from donewatch.claude import config_folder_files, names, remainders
from donewatch.claude.remainders import Joined
from donewatch.claude.session_files import File, Source
from donewatch.disk import copying, files
from donewatch.disk.background import UNWATCHED, Heartbeat


class SessionSources(NamedTuple):
    """Every transcript of one session, with its companions, by where it lies."""

    live: list[Source]
    held: list[Source]
    archived: dict[Archive, list[Source]]
    """It has a key for each archive that could be reached."""
    set_aside: tuple[Source, ...] = ()
    """The earlier copies that the client or a sync program has left in the roots."""
    may_copy: Callable[[File], bool] = lambda _: True
    """Whether a companion may go into an archive. The answer can take long."""
    standing: Callable[[], Joined | None] = lambda: None
    """Finds what stands for the session. Only `coverage.sources_for` provides this."""

    def local(self) -> list[Source]:
        return [*self.live, *self.held, *self.set_aside]

    def all(self) -> list[Source]:
        return [*self.local(), *chain.from_iterable(self.archived.values())]

    def without(self, local: list[Source]) -> "SessionSources":
        live, held = ([source for source in place if source not in local] for place in (self.live, self.held))
        return self._replace(live=live, held=held)


def missing_from(
    archive: Archive, session: SessionSources, heartbeat: Heartbeat, *, every_byte: bool
) -> Iterator[Source]:
    """The sources that are not whole in the archive.

    A copy that has the size and time of its file is believed unread. With `every_byte`, that goes only for
    the files of other archives, since nobody is about to delete those.
    """
    own = session.archived.get(archive, [])
    projects = {source.transcript.parent for source in own}

    def has_file(project: Path, file: File, source: Source) -> bool:
        copies: Iterable[Path]
        if file.path == source.transcript:
            copies = (each.transcript for each in own if each.transcript.parent == project)
        else:
            copies = with_earlier_copies(archive.projects, project / file.name)
        is_live = source in (*session.live, *session.set_aside)
        must_read = every_byte and source in session.local()
        is_there = any(
            _is_copy_of(file, copy, heartbeat, is_live=is_live, must_read=must_read) for copy in copies
        )
        return is_there or not session.may_copy(file)

    for source in session.all():
        if source not in own and not any(
            all(has_file(project, file, source) for file in source.files()) for project in projects
        ):
            yield source


def live_has_the_held(session: SessionSources) -> bool:
    """Whether each file that is held is only the beginning of a live one."""
    live = [file for source in session.live for file in source.files()]
    return all(
        any(
            _is_copy_of(file, other.path, UNWATCHED, is_live=False, must_read=True)
            for other in live
            if other.name == file.name
        )
        for source in session.held
        for file in source.files()
    )


def _is_copy_of(file: File, copy: Path, heartbeat: Heartbeat, *, is_live: bool, must_read: bool) -> bool:
    if (status := copying.status_of_file(copy)) is None:
        return False
    if os.path.samestat(status, file.status):
        return not is_live  # A link to a live file goes with that file. Archives may share theirs.
    is_alike = (status.st_size, status.st_mtime_ns) == (file.status.st_size, file.status.st_mtime_ns)
    if is_alike and not must_read:
        return True
    if status.st_size < file.status.st_size:
        return False
    with files.opened(file.path) as opened:
        return holds(copy, opened, copying.size_of(opened), heartbeat)


def with_earlier_copies(projects: Path, target: Path) -> Iterator[Path]:
    yield target
    yield from earlier_copies(projects, target)


def refuse_links(projects: list[Path], source: Source) -> None:
    """Raises `OSError` if a file in these folders is the live file itself, which would pass for its copy."""
    for project in projects:
        for file in source.files():
            refuse_link(project / file.name, file.path)


def refuse_link(copy: Path, live: Path) -> None:
    if copying.is_same(copy, live):
        raise OSError(
            f"{copy} is no copy: it is {live} itself, through a link or a mount. "
            "Put real, separate files in both places."
        )


def holds(copy: Path, source: BinaryIO, size: int, heartbeat: Heartbeat) -> bool:
    """Whether the first `size` bytes of the source are whole in this copy."""
    if (status := copying.status_of_file(copy)) is None or status.st_size < size:
        return False
    if copy.is_symlink() and os.path.samestat(status, os.fstat(source.fileno())):
        return False  # A deduplicator has linked it to the source, which may be removed next.
    if status.st_size > size and config_folder_files.is_document(copy):
        return False
    if copying.begin_alike(source, copy, size, heartbeat):
        return True
    join = names.is_copy(copy.name) and remainders.join_in(str(copy), source)
    return join > 0 and copying.begin_alike(source, copy, size, heartbeat, join)


def earlier_copies(projects: Path, target: Path) -> list[Path]:
    return list(takewhile(copying.is_taken, numbered_names(projects, target)))


def numbered_names(projects: Path, target: Path) -> Iterator[Path]:
    is_transcript = target.parent.parent == projects and names.is_current_or_numbered(target.name)
    return layout.numbered(target, is_transcript=is_transcript)
