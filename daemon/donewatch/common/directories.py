"""Directory patterns. A pattern is a path or a glob, and covers all that lies below it."""

import glob
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_DRIVE = re.compile(r"([A-Za-z]):(?:[\\/]|$)")
_MOUNTED_DRIVE = re.compile(r"/mnt/[A-Za-z](?:/|$)")


def covers(patterns: Iterable[str], directory: str | None) -> bool:
    """Both sides are tried as written and with symlinks resolved."""
    path = _as_posix(directory)
    if path is None:
        return False
    # Windows drives ignore letter case, and so does macOS by default.
    fold = sys.platform == "darwin" or bool(_MOUNTED_DRIVE.match(path))
    spellings = _spellings(path, fold)
    return any(
        _starts_with(names, pattern)
        for text in filter(None, map(_as_posix, patterns))
        for pattern in _spellings(text, fold)
        for names in spellings
    )


def is_inside(directory: str | None, folder: str) -> bool:
    """Like `covers`, for a folder whose name is not a glob."""
    return covers([glob.escape(folder)], directory)


def is_known(directory: str | None) -> bool:
    """Whether it can be compared with a pattern. A relative path or a network share cannot."""
    return _as_posix(directory) is not None


def _as_posix(directory: str | None) -> str | None:
    """`C:\\x` becomes `/mnt/c/x`, which is where WSL shows it."""
    if directory and (drive := _DRIVE.match(directory)):
        return f"/mnt/{drive[1].lower()}/" + directory[drive.end() :].replace("\\", "/")
    return directory if directory and directory.startswith("/") else None


def _spellings(path: str, fold: bool) -> set[tuple[str, ...]]:
    # The path is resolved as bytes, since the daemon's locale may be unable to spell it.
    resolved = os.path.realpath(path.encode(errors="surrogateescape")).decode(errors="surrogateescape")
    written = [os.path.normpath(path), resolved]
    if fold:
        written = [unicodedata.normalize("NFC", text.casefold()) for text in written]
    return {tuple(filter(None, text.split("/"))) for text in written}


def _starts_with(names: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_starts_with(names[skip:], pattern[1:]) for skip in range(len(names) + 1))
    # A folder may really be called `[old]`, so a name also matches itself.
    same = bool(names) and (names[0] == pattern[0] or fnmatchcase(names[0], pattern[0]))
    return same and _starts_with(names[1:], pattern[1:])
