"""Whether the process that an entry in `sessions/` names is alive."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from donewatch.common.text import is_windows_path

_LINUX_DOMAIN = re.compile(r"linux:([^:]*):(.*)")


def started(pid: int) -> str | None:
    """The start time of a live process, or None. On Linux it is the number in an entry's `procStart`."""
    if sys.platform == "linux":
        # psutil turns this number into a date, which shifts whenever the clock is set.
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                state, *fields = file.read(1024).rpartition(b")")[2].split(None, 20)
        except (FileNotFoundError, ProcessLookupError):
            return None
        except OSError:
            return ""  # It exists, and is hidden from us.
        return None if state == b"Z" else fields[18].decode()
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"at {process.create_time():.0f}"
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return ""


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
