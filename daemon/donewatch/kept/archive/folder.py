"""Safe changes to an archive's `projects` folder, whose disk may be unplugged at any moment.

Two rules hold for every change. Nothing here creates `projects` itself, which would put the copies under
an empty mount point. And a file is replaced only by one that extends it, so no archived byte is lost.
"""

import fcntl
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from donewatch.common import copying
from donewatch.kept.archive import comparing, copy_names
from donewatch.kept.archive.comparing import is_taken

_LOCK_POLL_SECONDS = 0.05


@contextmanager
def locked(projects: Path, transcript_name: str, abort: threading.Event) -> Iterator["LockedFolder"]:
    """Keeps other hooks and processes from writing to the archive while one session is copied."""
    descriptor = os.open(projects, os.O_RDONLY | os.O_DIRECTORY)
    try:
        while not _try_to_lock(descriptor):
            if abort.wait(_LOCK_POLL_SECONDS):
                raise InterruptedError
        temporary = projects / copy_names.temporary(transcript_name)
        if os.path.lexists(temporary):
            temporary.unlink()
        yield LockedFolder(projects, os.fstat(descriptor), temporary, abort)
    finally:
        os.close(descriptor)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error means that the file system has no locks, as on some network shares.
        return not isinstance(error, BlockingIOError)
    return True


class LockedFolder:
    def __init__(
        self, projects: Path, identity: os.stat_result, temporary: Path, abort: threading.Event
    ) -> None:
        self._projects = projects
        self._identity = identity
        self._temporary = temporary
        self._abort = abort
        self._unsynced = {projects}
        self.bytes_copied = 0
        self.numbered_copies: list[Path] = []
        """The files that were kept under a numbered name, because they differ from the current copy."""

    def holds(self, copy: Path, source: BinaryIO, size: int) -> bool:
        return comparing.holds(copy, source, size, self._abort)

    def earlier_copies(self, target: Path) -> list[Path]:
        return comparing.earlier_copies(self._projects, target)

    def make_folders(self, deepest: Path) -> None:
        """Creates a folder below `projects`, with its parents. The next `commit` syncs them."""
        self._require_same_disk()
        folder = self._projects
        for name in deepest.relative_to(self._projects).parts:
            folder /= name
            if folder.parent != self._projects and is_taken(folder) and not folder.is_dir():
                folder.rename(self._take_numbered_name(folder))  # A side file had this name before.
            if not folder.is_dir():
                folder.mkdir(0o700, exist_ok=True)
            # Even an old folder is synced: an attempt that was killed may have renamed a file in it.
            self._unsynced.add(folder)

    def put(self, source: BinaryIO, size: int, target: Path, *, is_current: bool) -> None:
        """Archives the first `size` bytes of the source as `target`.

        If the file that is there differs, both stay, and `is_current` says whether the source gets the name.
        """
        self.make_folders(target.parent)
        if self.holds(target, source, size):
            return
        with copying.temporary_copy(source, size, self._temporary, self._abort) as copy:
            status = os.fstat(source.fileno())
            with suppress(PermissionError):  # Some shared disks let only their owner set a time.
                os.utime(self._temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            if is_taken(target) and not self._extends(copy, size, target):
                if is_current:
                    self._keep_as_earlier_copy(target)
                elif self._has_earlier_copy(target, copy):
                    return
                else:
                    target = self._take_numbered_name(target)
            # The lock does not reach another machine, which uses the same temporary name for this session.
            if not os.path.samestat(os.fstat(copy.fileno()), self._temporary.stat()):
                raise OSError("another machine was copying the same session")
            self._temporary.rename(target)
        self.bytes_copied += size

    def commit(self) -> None:
        """Syncs what was put. Raises `OSError` unless all of it is on the disk that was locked."""
        for folder in sorted(self._unsynced, reverse=True):
            copying.sync_folder(folder)
        self._unsynced = {self._projects}
        self._require_same_disk()

    def _require_same_disk(self) -> None:
        if not os.path.samestat(self._identity, self._projects.stat()):
            raise OSError("its disk was unplugged or changed during the copy")

    def _extends(self, copy: BinaryIO, size: int, target: Path) -> bool:
        status = copying.status_of(target)
        if status is None or not stat.S_ISREG(status.st_mode) or status.st_size > size:
            return False
        return copying.begin_alike(copy, target, status.st_size, self._abort)

    def _keep_as_earlier_copy(self, target: Path) -> None:
        """Gives a numbered name to what is about to be replaced, unless an earlier copy holds its bytes."""
        if target.is_file():
            with copying.open_nonblocking(target) as file:
                if self._has_earlier_copy(target, file):
                    return
        numbered = self._take_numbered_name(target)
        try:
            # With a second link, even a crash leaves the session a current copy.
            os.link(target, numbered, follow_symlinks=False)
        except OSError:  # It is a folder, or the disk has no hard links, as with exFAT.
            target.rename(numbered)

    def _has_earlier_copy(self, target: Path, file: BinaryIO) -> bool:
        return any(self.holds(copy, file, copying.size_of(file)) for copy in self.earlier_copies(target))

    def _take_numbered_name(self, target: Path) -> Path:
        names = comparing.numbered_names(self._projects, target)
        self.numbered_copies.append(next(path for path in names if not is_taken(path)))
        return self.numbered_copies[-1]
