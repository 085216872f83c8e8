"""Finds the running clients, from their entries `sessions/<pid>.json` and the processes that those name."""

import glob
import json
import math
import os
import re
import sys
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from donewatch.claude.raw.schema import Short, fitted
from donewatch.disk import files
from donewatch.text import is_windows_path

_MOST_BYTES = 1 << 16

_LINUX_DOMAIN = re.compile(r"linux:([^:]*):(.*)")
_DATE = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} [1-9]\d? \d\d:\d\d:\d\d \d{4}")
_FORMS = (re.compile(r"\d+"), _DATE)
"""A start time is a count of clock ticks on Linux, and a date like `Wed Oct 21 18:05:48 2026` on macOS."""
_PS_TIMEOUT_SECONDS = 2.0
_PS_RETRY_SECONDS = 60.0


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
        return max((f.torn_at for f in self._files.values() if f.torn_at is not None), default=-math.inf)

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
    with suppress(OSError, ValueError, RecursionError), files.opened(path) as file:
        if isinstance(values := json.loads(file.read(_MOST_BYTES)), dict):
            return _File(stamp, _entry(values, pid_in_name), None)
    if before and before.stamp == stamp and before.torn_at is not None:
        return before
    # Plugins keep files here too. Only one that is named for a pid can be a client's.
    torn_at = time.monotonic() - max(0, time.time() - status.st_mtime) if pid_in_name else None
    return _File(stamp, before.entry if before else None, torn_at)


class _Names(msgspec.Struct, rename="camel"):
    """What a client's entry, or a job's state, says of its session."""

    moved_from_session_id: Short = ""
    cwd: Short = ""
    pid_domain: Short = ""
    session_id: Short = ""


def _entry(values: dict[str, object], pid_in_name: int | None) -> ClientEntry | None:
    pid = values.get("pid", pid_in_name)
    if not isinstance(pid, int) or not 0 < pid < 2**31:
        return None
    named, started = fitted(values, _Names), _single_spaced(str(values.get("procStart", "")))
    is_elsewhere = _is_elsewhere(named.pid_domain or None, named.cwd or None)
    return ClientEntry(pid, named.session_id or None, named.cwd or None, started, is_elsewhere)


def has_job_moved_from(claude_folder: Path, session_id: str) -> bool:
    """Whether a job in the background carries on this session. One that cannot be read may be it."""
    return any(
        job is None or job.moved_from_session_id == session_id for job in _jobs(claude_folder).values()
    )


def job_of(claude_folder: Path, session_ids: Container[str]) -> str | None:
    """The id of a job in the background that runs one of these sessions, or carries it on."""
    for job_id, job in _jobs(claude_folder).items():
        if job and (job.session_id in session_ids or job.moved_from_session_id in session_ids):
            return job_id
    return None


def _jobs(claude_folder: Path) -> dict[str, _Names | None]:
    """A job whose file cannot be read has None."""
    found: dict[str, _Names | None] = {}
    for name in glob.glob("jobs/*/state.json", root_dir=claude_folder):
        try:
            values = json.loads((claude_folder / name).read_bytes())
            found[name.split("/")[1]] = fitted(values if isinstance(values, dict) else {}, _Names)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, RecursionError):
            found[name.split("/")[1]] = None
    return found


def start_time(pid: int) -> str | None:
    """The start time of a live process, as the client writes it in an entry's `procStart`.

    It is None if there is no such process, and empty if there is one whose start time cannot be learnt.
    """
    return _started_on_linux(pid) if sys.platform == "linux" else _started_on_macos(pid)


def is_same_process(known: str, actual: str | None) -> bool:
    """Whether a process that started at `known` may be the one of which `start_time` now says `actual`.

    A pid can go to another process once its owner has ended. Only two times of one form can prove that, and
    in doubt a session stays open. So an empty time matches any, as does an earlier release's `at 123`.
    """
    if actual is None:
        return False
    return known == actual or not any(form.fullmatch(known) and form.fullmatch(actual) for form in _FORMS)


def _single_spaced(time_text: str) -> str:
    """`ps` pads a day below 10, and the end of its line, with spaces."""
    return " ".join(time_text.split())


def _started_on_linux(pid: int) -> str | None:
    # psutil turns this number into a date, which shifts whenever the clock is set.
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            state, *fields = file.read(1024).rpartition(b")")[2].split(None, 20)
    except (FileNotFoundError, ProcessLookupError):
        return None
    except OSError:
        return ""  # It exists, and is hidden from us.
    return None if state == b"Z" else fields[18].decode()


def _started_on_macos(pid: int) -> str | None:
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # This time shifts whenever the clock is set, so it only tells when to ask `ps` again.
        answer = _last_answer(pid, process.create_time())
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return ""
    if not answer.date and time.monotonic() - answer.given_at >= _PS_RETRY_SECONDS:
        answer.date, answer.given_at = _ask_ps(pid), time.monotonic()
    return answer.date


class _Answer:
    """What `ps` last said of one process."""

    date = ""
    given_at = -math.inf


@lru_cache(maxsize=1024)
def _last_answer(pid: int, created_at: float) -> _Answer:
    """Each process has one, so that polling the clients does not keep starting `ps`."""
    return _Answer()


def _ask_ps(pid: int) -> str:
    """Runs the command that the client runs. The result is empty if that fails."""
    import subprocess

    try:
        output = subprocess.check_output(
            ["ps", "-o", "lstart=", "-p", str(pid)],
            env=os.environ | {"LC_ALL": "C", "TZ": "UTC"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PS_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    date = _single_spaced(output.decode(errors="replace"))
    return date if _DATE.fullmatch(date) else ""


def _is_elsewhere(pid_domain: str | None, cwd: str | None) -> bool:
    """Whether an entry comes from another system, machine or pid namespace."""
    if cwd and is_windows_path(cwd):
        return True
    if not pid_domain:
        return False
    if not pid_domain.startswith(sys.platform):
        return sys.platform == "linux" or pid_domain.startswith(("linux", "win"))
    if not (match := _LINUX_DOMAIN.fullmatch(pid_domain)):
        return False
    machine, namespace = _this_domain()
    is_other_machine = bool(re.fullmatch("[0-9a-f]{32}", match[1])) and match[1] != machine
    return is_other_machine or (match[2].startswith("pid:") and match[2] != namespace)


@cache
def _this_domain() -> tuple[str, str]:
    machine = namespace = ""
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_text().strip()
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return machine, namespace
