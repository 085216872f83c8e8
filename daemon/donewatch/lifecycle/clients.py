"""Which sessions a running Claude Code holds, from the `sessions/<pid>.json` files beside each root."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from donewatch.layout.files import open_regular
from donewatch.layout.roots import Root, Roots

_ANY_SESSION = "*"
_REMEMBER_SECONDS = 60.0
_ENTRY_BYTES = 1 << 16


class Clients:
    def __init__(self) -> None:
        self._held: set[str] | None = None
        self._free_since: dict[str, float] = {}
        self.last_freed_at = float("-inf")

    def look_again(self) -> None:
        self._held = None

    def free_for(self, session_id: str, roots: Roots) -> float | None:
        """Seconds since the session was first found free. None while a client holds it."""
        if self._held is None:
            # Every root is asked: two config folders may share their projects through a symlink.
            self._held = {held for root in roots.all for held in _held_in(sessions_folder(root))}
        if session_id in self._held or _ANY_SESSION in self._held:
            self._free_since.pop(session_id, None)
            return None
        now = time.monotonic()
        if session_id not in self._free_since:
            self._free_since[session_id] = self.last_freed_at = now
        return now - self._free_since[session_id]

    def tidy(self) -> None:
        if self._free_since:
            cutoff = time.monotonic() - _REMEMBER_SECONDS
            self._free_since = {key: at for key, at in self._free_since.items() if at > cutoff}


def sessions_folder(root: Root) -> str:
    return os.path.join(os.path.dirname(root.folder), "sessions")


def _held_in(folder: str) -> set[str]:
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json")]
    except (FileNotFoundError, NotADirectoryError):
        return set()
    except OSError:
        return {_ANY_SESSION}
    held = set()
    for name in names:
        # The client rewrites its entry in place. One that cannot be read might name any session.
        stem = name.removesuffix(".json")
        entry = {"pid": int(stem) if stem.isdecimal() else None, **_read_entry(f"{folder}/{name}")}
        if _is_running(entry):
            held.add(str(entry.get("sessionId", "" if len(entry) > 1 else _ANY_SESSION)))
    return held


def _read_entry(path: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError), open(open_regular(path)[0], "rb") as file:
        if isinstance(entry := json.loads(file.read(_ENTRY_BYTES)), dict):
            return entry
    return {}


def _is_running(entry: dict[str, Any]) -> bool:
    pid = entry["pid"]
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return False
    if sys.platform == "linux":
        with suppress(OSError):
            domain = str(entry.get("pidDomain", ""))
            if ":pid:[" in domain and not domain.endswith(os.readlink("/proc/self/ns/pid")):
                return True  # in a container, whose pids mean nothing here: believe the entry
            state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
            started = str(entry.get("procStart", ""))
            pid_was_reused = started.isdecimal() and started != fields[18]
            return state != "Z" and not pid_was_reused
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
