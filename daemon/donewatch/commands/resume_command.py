"""The shell command that resumes a restored session. It must work exactly as it is printed."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from donewatch import places
from donewatch.text import one_line

_LONGEST_FOLDER_NAME = 200
"""Claude Code cuts a longer project folder's name here, and adds a dash and a hash of the directory."""


class Directory(NamedTuple):
    path: str
    exists: bool


def build(session_id: str, claude_folder: Path, directory: Directory | None) -> str:
    words = [f"cd {_quote(directory.path)} &&"] if directory and directory.exists else []
    if claude_folder != places.claude_folder():
        words.append(f"CLAUDE_CONFIG_DIR={_quote(str(claude_folder))}")
    return " ".join([*words, f"claude --resume {_quote(session_id)}"])


def directory_of(project_folder: str, cwds: Iterable[str]) -> Directory | None:
    """The directory that a project folder stands for, going by those that the session worked in.

    Their parents count too: a session that leaves its worktree moves to the repository's project folder.
    """
    known = [path for path in map(_absolute, dict.fromkeys(cwds)) if path]
    candidates = list(dict.fromkeys([*known, *(parent for path in known for parent in path.parents)]))
    exact = [path for path in candidates if project_folder_name(str(path)) == project_folder]
    # Versions of the client differ in the hash, so a long name may fit by its beginning alone.
    beginning = project_folder[: _LONGEST_FOLDER_NAME + 1]
    similar = [p for p in candidates if project_folder_name(str(p))[: _LONGEST_FOLDER_NAME + 1] == beginning]
    directories = [_on_this_machine(path) for path in exact or (similar or known)[:1]]
    return max(directories, key=lambda directory: directory.exists, default=None)


def project_folder_name(cwd: str) -> str:
    """As Claude Code, in JavaScript, makes it. An emoji is two UTF-16 units there, and gives two dashes."""
    data = cwd.encode("utf-16-be", "surrogatepass")
    units = [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    return name if len(name) <= _LONGEST_FOLDER_NAME else f"{name[:_LONGEST_FOLDER_NAME]}-{_hash(units)}"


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


def _absolute(cwd: str) -> PurePosixPath | PureWindowsPath | None:
    return next((path for path in (PurePosixPath(cwd), PureWindowsPath(cwd)) if path.is_absolute()), None)


def _on_this_machine(path: PurePosixPath | PureWindowsPath) -> Directory:
    """WSL has a Windows client's `C:\\x` at `/mnt/c/x`."""
    if re.fullmatch("[A-Za-z]:", path.drive):
        path = PurePosixPath("/mnt", path.drive[0].lower(), *path.parts[1:])
    text = str(path)
    return Directory(text, os.path.isabs(text) and os.path.isdir(text) and os.access(text, os.X_OK))


def _quote(text: str) -> str:
    """One word for sh, bash, zsh and fish, without a character that a terminal would act on."""
    if one_line(text) == text and "\\" not in text:  # fish reads a backslash inside single quotes too.
        return shlex.quote(text)
    # The shell drops a newline at the end of what `printf` prints. A slash after a folder changes nothing.
    data = os.fsencode(text + "/" if text.endswith("\n") else text)
    escaped = re.sub(rb"^-|[^\w/. -]", lambda match: b"\\%03o" % ord(match[0]), data).decode()
    return f"\"$(printf '{escaped}')\""
