"""What `install` and `doctor` need of a service manager."""

import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from donewatch.errors import UserError


class Launch(NamedTuple):
    """How the service starts the daemon."""

    command: list[str]
    environment: dict[str, str]


class Manager(ABC):
    name: str
    log_hint: str
    """The command or file with which the user can read the daemon's log."""

    @property
    @abstractmethod
    def file(self) -> Path:
        """Where the unit or the plist is installed."""

    @abstractmethod
    def is_available(self) -> bool:
        """Whether this shell can reach the user's service manager."""

    @abstractmethod
    def render(self, launch: Launch) -> str:
        """The text of the service's file. It has the checksum label, but no checksum yet."""

    @abstractmethod
    def installed(self) -> Launch | None:
        """What the file on disk would start. None if there is no file."""

    @abstractmethod
    def restart(self) -> None:
        """Enables the service and starts it from the file on disk, whatever state it was in."""

    @abstractmethod
    def disable(self) -> None:
        """Stops the service, and keeps it from starting again."""

    @abstractmethod
    def pid(self) -> int | None: ...

    @abstractmethod
    def last_error(self) -> str:
        """Why the service last ended, as the daemon or the service manager reported it."""

    def starts_at_login(self) -> bool:
        return True

    def protected_folders(self) -> list[Path]:
        """Folders that the service may be unable to use, although the user's terminal can."""
        return []

    def after_removal(self) -> None:  # noqa: B027
        """Called after `uninstall` has removed the service's file."""

    def logout_warning(self) -> str | None:
        """A sentence for the user if the service will stop at logout and a setting can prevent that."""
        return None


def template(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def run_program(*command: str) -> subprocess.CompletedProcess[str]:
    """Captures the output. A missing program gives exit code 127, as it does in a shell."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def raise_if_failed(result: subprocess.CompletedProcess[str]) -> None:
    if result.returncode:
        message = (result.stderr or result.stdout).strip() or f"exit {result.returncode}"
        raise UserError(f"`{shlex.join(result.args)}` failed: {message}")
