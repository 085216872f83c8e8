"""The names that Claude Code makes: a session's id, a directory's project folder, and its worktrees."""

import re

from donewatch.disk.directories import below_a_home

LONGEST_FOLDER_NAME = 200
"""A longer name is cut here, and a hash is added."""
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WORKTREE = re.compile(r"[/\\](?:(?P<clients>\.claude[/\\])|\.)?worktrees[/\\][^/\\]+")
"""`claude -w` works in `.claude/worktrees` below the repository. People use `.worktrees` and `worktrees`."""
_OF_A_TOOL = re.compile(r"/\.[^/]+/worktrees/[^/]+(?P<name>/[^/]+)")
"""Some tools keep the worktrees of all repositories in a home, as `.TOOL/worktrees/REPOSITORY/NAME`."""
_NO_REPOSITORY = re.compile(r"|/root|(?:[A-Za-z]:|/var)?[/\\](?:home|Users)[/\\][^/\\]+|.*[/\\]\.[^/\\]*")
"""A home or a hidden folder may collect the worktrees of many repositories."""


def is_made_by_the_client(session_id: str) -> bool:
    """Whether an id has the form that the client gives to its sessions."""
    return re.fullmatch(UUID, session_id) is not None


def worktree_around(directory: str) -> str | None:
    """The worktree that the directory lies in, if it does."""
    return directory[: found[1]] if (found := _worktree_in(directory)) else None


def without_worktree(directory: str) -> str:
    """The repository, if the directory lies in one of its worktrees. Otherwise the directory itself."""
    return (directory[: found[0]] or "/") if (found := _worktree_in(directory)) else directory


def is_kept_by_a_tool(directory: str) -> bool:
    """Whether `without_worktree` has given a folder that only has the repository's name."""
    return _OF_A_TOOL.fullmatch(f"{below_a_home(directory)}/name") is not None


def _worktree_in(directory: str) -> tuple[int, int] | None:
    """Where in the path the repository ends, and where the worktree does."""
    if (rest := below_a_home(directory)) and (found := _OF_A_TOOL.match(rest)):
        return found.start("name") + len(directory) - len(rest), found.end() + len(directory) - len(rest)
    for found in _WORKTREE.finditer(directory):
        if found["clients"] or not _NO_REPOSITORY.fullmatch(directory[: found.start()]):
            return found.span()
    return None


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
