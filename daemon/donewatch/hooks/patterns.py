"""Directory patterns: a path or a glob, which covers all that lies below it."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def covers(patterns: Iterable[str], directory: str | None) -> bool:
    """Both sides are tried as written and with symlinks resolved."""
    if not is_known(directory):
        return False
    spellings = _spellings(directory or "")
    return any(
        _starts_with(names, pattern)
        for text in patterns
        for pattern in _spellings(text)
        for names in spellings
    )


def is_known(directory: str | None) -> bool:
    return directory is not None and os.path.isabs(directory)


def _spellings(path: str) -> set[tuple[str, ...]]:
    return {tuple(filter(None, p.split("/"))) for p in (os.path.normpath(path), os.path.realpath(path))}


def _starts_with(names: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_starts_with(names[skip:], pattern[1:]) for skip in range(len(names) + 1))
    # A folder may really be called `[old]`, so a name also matches itself.
    same = bool(names) and (names[0] == pattern[0] or fnmatchcase(names[0], pattern[0]))
    return same and _starts_with(names[1:], pattern[1:])
