"""Copies one session into an archive, whose disk may be unplugged at any moment. Start reading at `add`.

Two rules hold for every change. Nothing here creates `projects` itself, which would put the copies under
an empty mount point. And a file is replaced only by one that extends it, so no archived byte is lost.

A session that has moved has a copy in its old project folder too: a twin. The twin's files are merged
into the new folder, and removed only once that is synced. A crash leaves the twin for the next copy.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.archive import comparing, created, layout
from donewatch.archive.layout import Archive
from donewatch.claude import config_folder_files, names, reading, remainders, session_files
from donewatch.claude.session_files import Source
from donewatch.disk import copying, files, icloud
from donewatch.disk.background import UNWATCHED, Heartbeat


class Added(NamedTuple):
    size: int
    """How much of the transcript the archive now has."""
    total: int
    """The bytes of its companions, and of its current and numbered copies."""
    bytes_copied: int
    summary: str


class LockedFolder:
    def __init__(
        self, projects: Path, identity: os.stat_result, temporary: Path, heartbeat: Heartbeat
    ) -> None:
        self._projects = projects
        self._identity = identity
        self._temporary = temporary
        self._heartbeat = heartbeat
        self._unsynced = {projects}
        self.bytes_copied = 0
        self.numbered_copies: list[Path] = []
        """The files that were kept under a numbered name, because they differ from the current copy."""

    def holds(self, copy: Path, source: BinaryIO, size: int) -> bool:
        return comparing.holds(copy, source, size, self._heartbeat)

    def earlier_copies(self, target: Path) -> list[Path]:
        return comparing.earlier_copies(self._projects, target)

    def make_folders(self, deepest: Path) -> None:
        """Creates a folder below `projects`, with its parents. The next `commit` syncs them."""
        self._require_same_disk()
        folder = self._projects
        for name in deepest.relative_to(self._projects).parts:
            folder /= name
            if folder.parent != self._projects and copying.is_taken(folder) and not folder.is_dir():
                folder.rename(self._take_numbered_name(folder))  # A side file had this name before.
            if not folder.is_dir():
                folder.mkdir(0o700, exist_ok=True)
            # Even an old folder is synced: an attempt that was killed may have renamed a file in it.
            self._unsynced.add(folder)

    def put(self, source: BinaryIO, size: int, target: Path, *, is_current: bool) -> None:
        """Archives the first `size` bytes of the source as `target`.

        If the file that is there differs, both stay, and `is_current` says whether the source gets the name.
        Of a plan or a task, the version that was modified later gets it.
        """
        self.make_folders(target.parent)
        if self.holds(target, source, size):
            return
        if config_folder_files.is_document(target) and target.is_file():
            if self._has_earlier_copy(target, source):  # It may have been restored, and so look new.
                return
            is_current = os.fstat(source.fileno()).st_mtime_ns > target.stat().st_mtime_ns
        with copying.temporary_copy(source, size, self._temporary, self._heartbeat) as copy:
            status = os.fstat(source.fileno())
            with suppress(PermissionError):  # Some shared disks let only their owner set a time.
                os.utime(self._temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            displaced = outgrown = None
            if copying.is_taken(target) and not self.extends(copy, size, target):
                # Two machines that go their own ways would otherwise add a numbered copy at each turn.
                outgrown = next((c for c in self.earlier_copies(target) if self.extends(copy, size, c)), None)
                if is_current and os.path.lexists(target):  # An evicted copy cannot be moved aside.
                    displaced = self._keep_as_earlier_copy(target)
                elif self._has_earlier_copy(target, copy):
                    return
                else:
                    target = outgrown or self._take_numbered_name(target)
            # The lock does not reach another machine, which uses the same temporary name for this session.
            if not os.path.samestat(os.fstat(copy.fileno()), self._temporary.stat()):
                raise OSError("another machine was copying the same session")
            self._temporary.rename(target)
        self.bytes_copied += size
        if displaced and outgrown and displaced.is_file():
            copying.sync_folder(target.parent)  # From here on, the current copy has the outgrown one's bytes.
            self.numbered_copies[-1] = displaced.rename(outgrown)

    def commit(self) -> None:
        """Syncs what was put. Raises `OSError` unless all of it is on the disk that was locked."""
        for folder in sorted(self._unsynced, reverse=True):
            copying.sync_folder(folder)
        self._unsynced = {self._projects}
        self._require_same_disk()

    def _require_same_disk(self) -> None:
        if not os.path.samestat(self._identity, self._projects.stat()):
            raise OSError("its disk was unplugged or changed during the copy")

    def extends(self, copy: BinaryIO, size: int, target: Path) -> bool:
        return not config_folder_files.is_document(target) and copying.extends(
            copy, size, target, self._heartbeat
        )

    def _keep_as_earlier_copy(self, target: Path) -> Path | None:
        """Gives a numbered name to what is about to be replaced, unless an earlier copy holds its bytes."""
        if target.is_file():
            with files.opened(target) as file:
                if self._has_earlier_copy(target, file):
                    return None
        numbered = self._take_numbered_name(target)
        try:
            # With a second link, even a crash leaves the session a current copy.
            os.link(target, numbered, follow_symlinks=False)
        except OSError:  # It is a folder, or the disk has no hard links, as with exFAT.
            target.rename(numbered)
        return numbered

    def _has_earlier_copy(self, target: Path, file: BinaryIO) -> bool:
        return any(self.holds(copy, file, copying.size_of(file)) for copy in self.earlier_copies(target))

    def _take_numbered_name(self, target: Path) -> Path:
        names = comparing.numbered_names(self._projects, target)
        self.numbered_copies.append(next(path for path in names if not copying.is_taken(path)))
        return self.numbered_copies[-1]


@contextmanager
def locked(projects: Path, transcript_name: str, heartbeat: Heartbeat) -> Iterator[LockedFolder]:
    """Keeps other hooks and processes from writing to the archive while one session is copied."""
    with copying.locked(projects, heartbeat) as identity:
        temporary = projects / layout.temporary_name(transcript_name)
        if os.path.lexists(temporary):
            temporary.unlink()
        yield LockedFolder(projects, identity, temporary, heartbeat)


def add(
    archive: Archive,
    source: Source,
    heartbeat: Heartbeat,
    *,
    to_last_byte: bool,
    is_current: bool = True,
    opened: BinaryIO | None = None,
    others: Sequence[Path] = (),
) -> Added:
    """Copies a session into the archive.

    Without `to_last_byte`, the transcript is copied to its last whole line, as a client may be writing.
    `is_current` says which gets the plain name, if the archive has a copy that differs. With `opened`, the
    transcript is read from that file, which may have lost its name.

    `others` are the session's files elsewhere. A remainder is joined to the one that it continues, be that
    here or there.
    """
    transcript = source.transcript
    with locked(archive.projects, source.name, heartbeat) as destination:
        copies = archive.copies_of(transcript)
        existing = [copy for copy in copies if copy.name == source.name]
        # Only the current transcript says where the session is now.
        own_project = (
            existing[0].parent if existing and not is_current else archive.projects / transcript.parent.name
        )
        comparing.refuse_links([own_project, *(copy.parent for copy in existing)], source)
        related = [str(path) for path in dict.fromkeys((*copies, *others)) if path != transcript]
        with (
            open(os.dup(opened.fileno()), "rb") if opened else files.opened(transcript) as own,
            remainders.with_heads(own, remainders.heads_of(own, related)) as file,
        ):
            whole_size = copying.size_of(file)
            size = whole_size if to_last_byte else reading.whole_lines_size(file, whole_size)
            holder = _copy_that_has_it(destination, copies, file, size)
            project = holder.parent if holder else own_project
            destination.make_folders(project)
            with suppress(PermissionError):  # Only `projects` may be writable.
                created.keep(archive, [str(transcript), *related])
            if not holder:
                destination.put(file, size, project / source.name, is_current=is_current)
        sizes = {}
        for companion in source.companions():
            with files.opened(companion.path, follow_symlink=False) as file:
                takes_name = is_current and not holder and not companion.is_earlier
                sizes[companion.name] = copying.size_of(file)
                destination.put(file, sizes[companion.name], project / companion.name, is_current=takes_name)
        for old_project in copying.distinct([project, *(copy.parent for copy in existing)])[1:]:
            _merge_twin(destination, old_project / source.name, project)
        destination.commit()
        kept = (project / source.name, *destination.earlier_copies(project / source.name))
        total = sum(sizes.values()) + sum(copy.stat().st_size for copy in kept if copy.is_file())
    return Added(size, total, destination.bytes_copied, _summary(destination, holder))


def keep_bytes(project: Path, live: Path, file: BinaryIO) -> Path:
    """Sees that a project folder of an archive holds all of a transcript. Returns the copy that does."""
    target, size = project / live.name, copying.size_of(file)
    comparing.refuse_link(target, live)
    with locked(project.parent, live.name, UNWATCHED) as destination:

        def holders() -> Iterator[Path]:
            return (
                c for c in (target, *destination.earlier_copies(target)) if destination.holds(c, file, size)
            )

        if not any(holders()):
            destination.put(file, size, target, is_current=False)
        destination.commit()
        if (holder := next(holders(), None)) is None:
            raise OSError("it changed during the copy")
        return holder


def numbered_copy_of(copy: Path) -> Path:
    """A name that will keep these bytes, when another branch of the session becomes the current copy."""
    if not names.is_transcript(copy.name):
        return copy
    with locked(copy.parents[1], copy.name, UNWATCHED) as destination, files.opened(copy) as file:
        size = copying.size_of(file)
        for numbered in comparing.numbered_names(copy.parents[1], copy):
            if not copying.is_taken(numbered):
                destination.put(file, size, numbered, is_current=False)
                destination.commit()
            if destination.holds(numbered, file, size):
                break
        return numbered


def _copy_that_has_it(
    destination: LockedFolder, copies: list[Path], file: BinaryIO, size: int
) -> Path | None:
    """The largest copy that begins with the transcript.

    A current copy is ignored unless it is longer than the transcript, so that it can follow a move.
    """
    sizes = {copy: copy.stat().st_size for copy in copies}
    large_enough = [copy for copy in sizes if sizes[copy] >= size + names.is_transcript(copy.name)]
    by_size = sorted(large_enough, key=sizes.__getitem__, reverse=True)
    return next((copy for copy in by_size if destination.holds(copy, file, size)), None)


def _merge_twin(destination: LockedFolder, twin: Path, project: Path) -> None:
    old_project, side_folder = twin.parent, names.side_folder(twin.parent, names.id_as_spelled(twin))
    companions = list(filter(Path.is_file, session_files.beside(twin)))
    if any(icloud.is_placeholder(path.name) for path in companions):
        return  # Removing that would remove its file. The twin stays until it has been downloaded.
    targets = {path: project / path.relative_to(old_project) for path in companions}
    # The twin comes last, since a session's next copy finds what is left over by the twin's name.
    for path in (*_earlier_copies_of(twin), twin):
        targets[path] = project / twin.name
    for path, target in targets.items():
        with files.opened(path) as file:
            destination.put(file, copying.size_of(file), target, is_current=False)
    destination.commit()
    for path in targets:
        path.unlink()
    for emptied in (*(Path(parent) for parent, _, _ in os.walk(side_folder, topdown=False)), old_project):
        with suppress(OSError):  # It holds other files.
            emptied.rmdir()


def _earlier_copies_of(twin: Path) -> list[Path]:
    """This lists the folder, since a user who deleted one of them has left a gap in the numbers."""
    own = (
        name
        for name in sorted(os.listdir(twin.parent))
        if names.id_as_spelled(name) == names.id_as_spelled(twin)
    )
    copies = map(twin.with_name, filter(names.is_current_or_numbered, own))
    return [copy for copy in copies if copy != twin and copy.is_file()]


def _summary(destination: LockedFolder, holder: Path | None) -> str:
    parts = [f"copied {destination.bytes_copied:,} bytes" if destination.bytes_copied else "already archived"]
    if holder:
        parts.append(f"{holder.name} has all of the transcript")
    if kept := destination.numbered_copies:
        more = f" and {len(kept) - 1} more" if len(kept) > 1 else ""
        parts.append(f"an earlier copy differs, and is kept as {kept[0].name}{more}")
    return "; ".join(parts)
