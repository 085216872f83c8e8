"""Reads the files `sessions/<pid>.json`, in which each running Claude Code names its session."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from donewatch.claude import processes
from donewatch.claude.raw import fields
from donewatch.common import files

_MOST_BYTES = 1 << 16


class ClientEntry(NamedTuple):
    pid: int
    session_id: str | None
    cwd: str | None
    started: str
    """The start time of its process. It is empty if the entry gives none."""
    is_elsewhere: bool


class _File(NamedTuple):
    stamp: int
    entry: ClientEntry | None
    """If the file cannot be read, this is what it said last."""
    torn_at: float | None
    """When it was written, on the monotonic clock, if it cannot be read."""


class ClientEntries:
    """The entries in some `sessions/` folders. A file is parsed again only when it has changed."""

    def __init__(self) -> None:
        self.listed: set[str] = set()
        """The `sessions/` folders that exist and can be listed."""
        self._files: dict[str, _File] = {}

    @property
    def all(self) -> list[ClientEntry]:
        return [file.entry for file in self._files.values() if file.entry]

    @property
    def last_torn_at(self) -> float:
        return max((f.torn_at for f in self._files.values() if f.torn_at is not None), default=float("-inf"))

    def refresh(self, folders: Iterable[str]) -> None:
        before, self._files, self.listed = self._files, {}, set()
        for folder in folders:
            with suppress(OSError):
                names = os.listdir(folder)
                self.listed.add(folder)
                for path in (f"{folder}/{name}" for name in names if name.endswith(".json")):
                    with suppress(OSError):  # Its client has just removed it.
                        self._files[path] = _read(path, before.get(path))


def _read(path: str, before: _File | None) -> _File:
    status = os.stat(path)
    stamp = files.stamp(status)
    trusts_stamp = time.time() - status.st_ctime > files.COARSEST_CLOCK
    if before and before.stamp == stamp and before.torn_at is None and trusts_stamp:
        return before
    name = os.path.basename(path).removesuffix(".json")
    pid_in_name = int(name) if name.isdecimal() else None
    with suppress(OSError, ValueError, RecursionError), open(files.open_regular(path)[0], "rb") as file:
        if isinstance(values := json.loads(file.read(_MOST_BYTES)), dict):
            return _File(stamp, _entry(values, pid_in_name), None)
    if before and before.stamp == stamp and before.torn_at is not None:
        return before
    # Plugins keep files here too. Only one that is named for a pid can be a client's.
    torn_at = time.monotonic() - max(0, time.time() - status.st_mtime) if pid_in_name else None
    return _File(stamp, before.entry if before else None, torn_at)


def _entry(values: dict[str, object], pid_in_name: int | None) -> ClientEntry | None:
    pid = values.get("pid", pid_in_name)
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    cwd = fields.short_text(values, "cwd")
    started = processes.single_spaced(str(values.get("procStart", "")))
    is_elsewhere = processes.is_elsewhere(fields.short_text(values, "pidDomain"), cwd)
    session_id = fields.short_text(values, "sessionId")
    return ClientEntry(pid, session_id, cwd, started, is_elsewhere)
