"""Whether the process that an entry in `sessions/` names is alive."""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from donewatch.common.text import is_windows_path

_LINUX_DOMAIN = re.compile(r"linux:([^:]*):(.*)")
_DATE = re.compile(r"[A-Z][a-z]{2} [A-Z][a-z]{2} [1-9]\d? \d\d:\d\d:\d\d \d{4}")
_FORMS = (re.compile(r"\d+"), _DATE)
"""A start time is a count of clock ticks on Linux, and a date like `Wed Oct 21 18:05:48 2026` on macOS."""
_PS_TIMEOUT_SECONDS = 2.0
_PS_RETRY_SECONDS = 60.0


def started(pid: int) -> str | None:
    """The start time of a live process, as the client writes it in an entry's `procStart`.

    It is None if there is no such process, and empty if there is one whose start time cannot be learnt.
    """
    return _started_on_linux(pid) if sys.platform == "linux" else _started_on_macos(pid)


def is_same(known: str, actual: str | None) -> bool:
    """Whether a process that started at `known` may be the one of which `started` now says `actual`.

    A pid can go to another process once its owner has ended. Only two times of one form can prove that, and
    in doubt a session stays open. So an empty time matches any, as does an earlier release's `at 123`.
    """
    if actual is None:
        return False
    return known == actual or not any(form.fullmatch(known) and form.fullmatch(actual) for form in _FORMS)


def single_spaced(time_text: str) -> str:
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
    given_at = float("-inf")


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
    date = single_spaced(output.decode(errors="replace"))
    return date if _DATE.fullmatch(date) else ""


def is_elsewhere(pid_domain: str | None, cwd: str | None) -> bool:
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
