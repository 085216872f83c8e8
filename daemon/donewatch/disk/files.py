"""A file's status: whether it has changed, and when it was made."""

import ctypes
import errno
import math
import os
import stat
import struct
import sys
from typing import BinaryIO

CLOCK_GRAIN = 0.02
"""File times come from a coarse clock, which lags by up to a kernel tick."""
COARSEST_CLOCK = 2
"""FAT keeps times in steps of two seconds. A file or folder can change twice in one and keep its stamp."""

Found = dict[str, os.stat_result]
"""The status of each of some files, by its path."""


def stamp(status: os.stat_result) -> int:
    """Changes whenever the file does: the ctime gives away a rewrite that keeps the size and mtime."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def stamp_of(path: str | os.PathLike[str]) -> int | None:
    try:
        return stamp(os.stat(path))
    except OSError:
        return None


def opened(path: str | os.PathLike[str], *, follow_symlink: bool = True) -> BinaryIO:
    """Opens a file for reading. It raises `OSError` unless that is a regular file."""
    flags = 0 if follow_symlink else os.O_NOFOLLOW
    return open(os.fspath(path), "rb", opener=lambda name, _: open_regular(name, flags)[0])


def open_regular(path: str, flags: int = 0) -> tuple[int, os.stat_result]:
    """A descriptor for reading, and the file's status. Never blocks on a pipe."""
    descriptor = os.open(path, flags | os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return descriptor, status


def written_at(status: os.stat_result) -> float:
    """When the file was last written. Its mtime can be set into the future, and its ctime cannot."""
    return min(status.st_mtime, status.st_ctime)


def is_backdated(status: os.stat_result) -> bool:
    """Whether a copying tool, such as `cp -a` or `rsync`, has set the modification time back."""
    return status.st_mtime < status.st_ctime - 1


def created_at(path: str) -> float:
    """When the file was made, or its modification time if that is earlier. Infinite for a missing file."""
    try:
        status = os.stat(path)
    except OSError:
        return math.inf
    born = _linux_birth(path) if sys.platform == "linux" else getattr(status, "st_birthtime", None)
    return min(status.st_mtime, born or status.st_mtime)


def _linux_birth(path: str) -> float | None:
    """Neither `os.stat` nor psutil has the birth time on Linux. statx(2) gives it at byte 80."""
    at_cwd, btime = -100, 0x800
    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.pythonapi, "statx", None)
    if statx is None or statx(at_cwd, os.fsencode(path), 0, btime, answer) != 0:
        return None
    mask, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return seconds + nanoseconds / 1e9 if mask & btime else None
