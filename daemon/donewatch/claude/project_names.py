"""The names that Claude Code makes from a directory: that of its project folder, and those of worktrees."""

import re

LONGEST_FOLDER_NAME = 200
"""A longer name is cut here, and a hash is added."""
_WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")
"""`claude -w NAME` works in this folder below the repository."""


def worktree_around(directory: str) -> str | None:
    """The worktree that the directory lies in, if it does."""
    return directory[: found.end()] if (found := _WORKTREE.search(directory)) else None


def without_worktree(directory: str) -> str:
    """The repository, if the directory lies in one of its worktrees. Otherwise the directory itself."""
    return _WORKTREE.split(directory)[0] or "/"


def project_folder_name(cwd: str) -> str:
    """As Claude Code, in JavaScript, makes it. An emoji is two UTF-16 units there, and gives two dashes."""
    data = cwd.encode("utf-16-be", "surrogatepass")
    units = [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    return name if len(name) <= LONGEST_FOLDER_NAME else f"{name[:LONGEST_FOLDER_NAME]}-{_hash(units)}"


def _hash(units: list[int]) -> str:
    """The usual 32-bit string hash, without its sign, in base 36."""
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits
