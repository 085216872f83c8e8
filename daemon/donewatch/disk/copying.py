"""Reads, compares and copies files in chunks. A half-written copy never has its final name."""

import errno
import fcntl
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from donewatch.disk import files, icloud
from donewatch.disk.background import UNWATCHED, Heartbeat
from donewatch.disk.places import open_private

_CHUNK = 1 << 20
_SYNC_EVERY = 64 << 20
_LOCK_POLL_SECONDS = 0.05


class ShrankError(OSError):
    """A file was cut short while it was being copied."""


def status_of(path: Path, *, follow_symlink: bool = True) -> os.stat_result | None:
    """Returns None only if there is no such file. `Path.exists` can hide a disk error too."""
    try:
        return os.stat(path, follow_symlinks=follow_symlink)
    except (FileNotFoundError, NotADirectoryError):
        return None


def status_of_file(path: Path) -> os.stat_result | None:
    """Like `status_of`, but None also for a folder, a pipe or a device."""
    return status if (status := status_of(path)) and stat.S_ISREG(status.st_mode) else None


def is_taken(path: Path) -> bool:
    """Whether anything has this name, be it a broken link or a file that iCloud has evicted."""
    return status_of(path, follow_symlink=False) is not None or icloud.is_evicted(path)


def is_same(one: Path, other: Path) -> bool:
    """Whether both names lead to one file or folder: by a symlink, a hard link or a mount."""
    first, second = status_of(one), status_of(other)
    return first is not None and second is not None and os.path.samestat(first, second)


def files_below(folder: Path) -> list[Path]:
    """Everything in a folder tree except the folders. Symlinks are listed, and not followed."""
    status = status_of(folder, follow_symlink=False)
    waiting = [folder] if status and stat.S_ISDIR(status.st_mode) else []
    found: list[Path] = []
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                (waiting if entry.is_dir(follow_symlinks=False) else found).append(Path(entry))
    return sorted(found)


def distinct(folders: Iterable[Path]) -> list[Path]:
    """Drops second names for a folder: symlinks, and other spellings on a disk that ignores case."""
    kept: list[Path] = []
    for folder in folders:
        if not any(map(folder.samefile, kept)):
            kept.append(folder)
    return kept


def size_of(file: BinaryIO) -> int:
    """It leaves the file's position at the end."""
    return file.seek(0, os.SEEK_END)


def concatenation(first: BinaryIO, size: int, second: BinaryIO) -> BinaryIO:
    """Reads as the first `size` bytes of one file, and then all of another, whose status it has."""
    return io.BufferedReader(_Concatenation(first, size, second))


class _Concatenation(io.RawIOBase):
    def __init__(self, first: BinaryIO, size: int, second: BinaryIO) -> None:
        self._first, self._size, self._second, self._position = first, size, second, 0
        self.name = second.name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._second.fileno()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size + size_of(self._second))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        left = self._size - self._position
        file = self._first if left > 0 else self._second
        file.seek(self._position if left > 0 else -left)
        data = file.read(min(left, len(buffer)) if left > 0 else len(buffer))
        if left > 0 and not data:
            raise ShrankError(f"{self._first.name} shrank while it was being read")
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        super().close()
        self._first.close()
        self._second.close()


def begin_alike(
    file: BinaryIO, other: Path, size: int, heartbeat: Heartbeat = UNWATCHED, start: int = 0
) -> bool:
    """Whether the file has at least `size` bytes, and the other has the same ones from `start` on."""
    file.seek(0)
    with files.opened(other) as second:
        second.seek(start)
        for offset in range(0, size, _CHUNK):
            heartbeat.beat_or_stop()
            wanted = min(_CHUNK, size - offset)
            chunk = file.read(wanted)
            if len(chunk) < wanted or chunk != second.read(wanted):
                return False
    return True


def extends(file: BinaryIO, size: int, other: Path, heartbeat: Heartbeat = UNWATCHED) -> bool:
    """Whether `other` is a regular file, and the first `size` bytes of `file` begin with all of it."""
    if (status := status_of_file(other)) is None or status.st_size > size:
        return False
    return begin_alike(file, other, status.st_size, heartbeat)


def has_same_bytes(file: BinaryIO, other: Path) -> bool:
    size = size_of(file)
    return other.is_file() and other.stat().st_size == size and begin_alike(file, other, size)


@contextmanager
def temporary_file(path: Path) -> Iterator[BinaryIO]:
    """A new file that only the user may read. It is removed again unless the caller renames it."""
    path.unlink(missing_ok=True)
    try:
        with open(path, "x+b", opener=open_private) as file:
            yield file
    finally:
        with suppress(OSError):  # An error from here would hide the one that matters.
            path.unlink()


@contextmanager
def temporary_copy(
    source: BinaryIO, size: int, temporary: Path, heartbeat: Heartbeat = UNWATCHED
) -> Iterator[BinaryIO]:
    """A `temporary_file` with the first `size` bytes of the source, synced."""
    with temporary_file(temporary) as copy:
        source.seek(0)
        while left := size - copy.tell():
            heartbeat.beat_or_stop()
            if not (chunk := source.read(min(left, _CHUNK))):
                raise ShrankError(f"{source.name} shrank while it was being copied")
            copy.write(chunk)
            if copy.tell() % _SYNC_EVERY == 0:
                os.fsync(copy.fileno())  # One huge sync at the end would stall other writers.
        copy.flush()
        sync(copy.fileno())
        yield copy


def write_whole(path: Path, data: bytes) -> None:
    """Makes or replaces a small file. A crash leaves the old one or the new, and never a part."""
    temporary = path.with_name(f".{os.urandom(8).hex()}.partial")  # Two may write the same file at once.
    with temporary_copy(io.BytesIO(data), len(data), temporary):
        temporary.replace(path)


@contextmanager
def locked(folder: Path, heartbeat: Heartbeat = UNWATCHED) -> Iterator[os.stat_result]:
    """Waits for any other writer to the folder, and keeps the next out. It gives the folder's status."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        while not _try_to_lock(descriptor):
            if heartbeat.stop.wait(_LOCK_POLL_SECONDS):
                raise InterruptedError
        yield os.fstat(descriptor)
    finally:
        os.close(descriptor)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error means that the file system has no locks, as on some network shares.
        return not isinstance(error, BlockingIOError)
    return True


def sync(descriptor: int) -> None:
    """Makes a file survive a power cut. On macOS, `fsync` alone leaves it in the drive's cache."""
    if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        with suppress(OSError):  # Network shares refuse it, each with another error, but take `fsync`.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Makes the names in a folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)
