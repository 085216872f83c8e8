"""The rule for whether a directory matches a folder or a pattern. Either takes in all that lies below it.

Both sides are tried as written and with symlinks resolved. What counts as a glob depends on the source:

| source                                          | function    | glob                               |
| a pattern in the config                         | `covers`    | all of it                          |
| a directory from a transcript or from a client  | `is_inside` | none of it                         |
| a directory on the command line                 | `matcher`   | only the part that does not exist  |
"""

import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

_DRIVE = re.compile(r"([A-Za-z]):(?:[\\/]|$)")
_MOUNTED_DRIVE = re.compile(r"/mnt/[A-Za-z](?:/|$)")


def covers(patterns: Iterable[str], directory: str | None) -> bool:
    return any(_matches(directory, pattern, globs=sys.maxsize) for pattern in patterns)


def is_inside(directory: str | None, folder: str) -> bool:
    return _matches(directory, folder, globs=0)


def matcher(typed: Iterable[str]) -> Callable[[str | None], bool]:
    """A test for these absolute paths. It remembers its answers, since many sessions share a directory."""
    missing = {text: sum(not os.path.lexists(p) for p in (Path(text), *Path(text).parents)) for text in typed}
    return cache(lambda directory: any(_matches(directory, text, globs) for text, globs in missing.items()))


def below_a_home(directory: str) -> str | None:
    """The rest of the path, if it lies in this home or in one that another machine may have."""
    home = re.match(rf"(?:{re.escape(os.path.expanduser('~'))}|/home/[^/]+|/Users/[^/]+)(?=/|$)", directory)
    return directory[home.end() :] if home else None


def as_posix(directory: str | None) -> str | None:
    """`C:\\x` becomes `/mnt/c/x`, where WSL shows it. None for a relative path or a network share."""
    if directory and (drive := _DRIVE.match(directory)):
        return f"/mnt/{drive[1].lower()}/" + directory[drive.end() :].replace("\\", "/")
    return directory if directory and directory.startswith("/") else None


def _matches(directory: str | None, folder: str, globs: int) -> bool:
    """The last `globs` names of `folder` are globs, and those before them are plain names."""
    path, pattern = as_posix(directory), as_posix(folder)
    if path is None or pattern is None:
        return False
    # Windows drives ignore letter case, and so does macOS by default.
    fold = sys.platform == "darwin" or bool(_MOUNTED_DRIVE.match(path))
    spellings = _spellings(path, fold)
    return any(
        _starts_with(names, start, globs) for start in _spellings(pattern, fold) for names in spellings
    )


def _spellings(path: str, fold: bool) -> set[tuple[str, ...]]:
    """A name can be in either Unicode form, on the disk and in the config alike."""
    forms = {path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)}
    # The path is resolved as bytes, since the daemon's locale may be unable to spell it.
    resolved = (os.path.realpath(form.encode(errors="surrogateescape")) for form in forms)
    written = [os.path.normpath(path), *(real.decode(errors="surrogateescape") for real in resolved)]
    composed = (unicodedata.normalize("NFC", text.casefold() if fold else text) for text in written)
    return {tuple(filter(None, text.split("/"))) for text in composed}


def _starts_with(names: Sequence[str], pattern: Sequence[str], globs: int) -> bool:
    if not pattern:
        return True
    is_glob = len(pattern) <= globs
    if is_glob and pattern[0] == "**":
        return any(_starts_with(names[skip:], pattern[1:], globs) for skip in range(len(names) + 1))
    # A folder may really be called `[old]`, so a glob also matches itself.
    same = bool(names) and (names[0] == pattern[0] or (is_glob and fnmatchcase(names[0], pattern[0])))
    return same and _starts_with(names[1:], pattern[1:], globs)
