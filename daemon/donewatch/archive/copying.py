"""Copies files in chunks, privately and durably. A half-written copy never has its final name."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from donewatch.places import open_private

_CHUNK = 1 << 20
_SYNC_EVERY = 64 << 20


def open_source(path: Path, *, follow: bool = False) -> BinaryIO | None:
    """Opens a regular file. Returns None if it is gone, or is a pipe or a device, which could block."""
    if not path.is_file() or (path.is_symlink() and not follow):
        return None
    flags = os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW)
    try:
        return open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags))
    except FileNotFoundError:
        return None


def files_below(folder: Path) -> Iterator[Path]:
    """Everything in a folder tree except the folders. Symlinks are listed, and not followed."""
    if folder.is_dir() and not folder.is_symlink():
        for entry in sorted(folder.iterdir()):
            if entry.is_dir() and not entry.is_symlink():
                yield from files_below(entry)
            else:
                yield entry


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def whole_lines_size(file: BinaryIO) -> int:
    end = size_of(file)
    while end:
        start = max(0, end - _CHUNK)
        if (newline := os.pread(file.fileno(), end - start, start).rfind(b"\n")) >= 0:
            return start + newline + 1
        end = start
    return 0


def starts_with(file: BinaryIO, other: Path) -> bool:
    file.seek(0)
    with other.open("rb") as prefix:
        while chunk := prefix.read(_CHUNK):
            if file.read(len(chunk)) != chunk:
                return False
    return True


@contextmanager
def temporary_copy(
    source: BinaryIO, size: int, temporary: Path, abort: threading.Event | None = None
) -> Iterator[BinaryIO]:
    """Copies the first `size` bytes to `temporary`, and removes that again unless the caller renames it."""
    temporary.unlink(missing_ok=True)
    try:
        with open(temporary, "x+b", opener=open_private) as copy:
            source.seek(0)
            while left := size - copy.tell():
                if abort and abort.is_set():
                    raise InterruptedError
                if not (chunk := source.read(min(left, _CHUNK))):
                    raise OSError(f"{source.name} shrank while it was being copied")
                copy.write(chunk)
                if copy.tell() % _SYNC_EVERY == 0:
                    os.fsync(copy.fileno())  # One huge sync at the end would stall other writers.
            copy.flush()
            os.fsync(copy.fileno())
            yield copy
    finally:
        temporary.unlink(missing_ok=True)


def sync_folders(deepest: Path, top: Path) -> None:
    """Makes a rename, and the folders made for it, survive a power cut."""
    for folder in (deepest, *deepest.parents):
        if folder.is_relative_to(top):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
