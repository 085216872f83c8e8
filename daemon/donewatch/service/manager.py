"""What `install` and `doctor` need of a service manager."""

import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from donewatch.errors import UserError


class Launch(NamedTuple):
    command: list[str]
    environment: dict[str, str]


class Manager(ABC):
    name: str
    log_hint: str

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def is_available(self) -> bool: ...

    @abstractmethod
    def render(self, launch: Launch) -> str:
        """The shipped file, filled in, with a place for its checksum."""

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
    def last_words(self) -> str:
        """Why the service ended, in its own words."""

    def starts_at_login(self) -> bool:
        return True

    def forget(self) -> None:  # noqa: B027
        """Called once the file is removed."""

    def advice(self) -> str | None:
        return None


def template(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def ask(*command: str) -> subprocess.CompletedProcess[str]:
    """A program that is missing has simply failed."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def raise_if_failed(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        said = (done.stderr or done.stdout).strip() or f"exit {done.returncode}"
        raise UserError(f"`{shlex.join(done.args)}` said: {said}")
