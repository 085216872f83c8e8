"""The `shell` hook. The event travels on stdin and in the environment, never in the command's text."""

import errno
import os
import signal
from functools import cache
from typing import Annotated

from msgspec import Meta, field

from donewatch.errors import explain
from donewatch.hooks import keys
from donewatch.hooks.base import Hook, Job, Result
from donewatch.sessions.event import FIELDS

Command = Annotated[
    keys.Text | Annotated[tuple[Annotated[str, Meta(pattern="^[^\0]*$")], ...], Meta(min_length=1)],
    Meta(description='a command for /bin/sh in quotes, or a list such as ["~/bin/upload", "--quiet"]'),
]

_VARIABLES = {name: f"DONEWATCH_{name.upper()}".encode() for name in FIELDS}
_PATH_HINT = "a program may be missing from the daemon's PATH: `donewatch doctor` checks it"
_START_HINTS: dict[int | None, str] = {
    errno.ENOENT: f"; {_PATH_HINT}",
    errno.ENOEXEC: "; a script needs a first line such as #!/bin/sh",
}


class ShellHook(Hook, frozen=True, kw_only=True):
    type = "shell"
    may_remove_transcript = True

    command: Command = field(name="run")
    timeout_seconds: keys.Seconds = 300
    retries: keys.Retries = 0
    wait_for_directory: keys.Flag = False

    def __post_init__(self) -> None:
        if self.wait_for_directory and "closed" not in self.events:
            raise ValueError(
                'wait_for_directory works only on `closed`. Add on = "closed", or remove the key.'
            )

    @property
    def waits_for_directory(self) -> bool:
        return self.wait_for_directory

    @property
    def argv(self) -> list[str]:
        if isinstance(self.command, str):
            return ["/bin/sh", "-c", self.command]
        return [os.path.expanduser(self.command[0]), *self.command[1:]]

    def run(self, job: Job) -> Result:
        from donewatch.hooks import process

        stdin = f"{job.event.as_json()}\n".encode()
        try:
            ended = process.run(
                self.argv, _environment(job), job.folder, stdin, self.timeout_seconds, job.heartbeat.stop
            )
        except OSError as error:
            hint = _START_HINTS.get(error.errno, "")
            return Result("failed", f"cannot start {explain(error)}{hint}")
        if ended.code is None and job.heartbeat.stop.is_set():
            return Result("interrupted", "donewatch was stopped while the command ran", ended.output)
        return Result("ok" if ended.code == 0 else "failed", self._describe(ended.code), ended.output)

    def _describe(self, code: int | None) -> str:
        if code is None:
            return f"timed out after {self.timeout_seconds:g} s"
        if code < 0:
            return f"ended by signal {-code} ({signal.strsignal(-code)})"
        return f"exit 127; {_PATH_HINT}" if code == 127 else f"exit {code}"


def _environment(job: Job) -> dict[bytes, bytes]:
    fields = job.event.as_text()
    return {
        **_inherited(),
        **{_VARIABLES[name]: text.encode(errors="surrogateescape") for name, text in fields.items()},
        b"DONEWATCH_ATTEMPT": b"%d" % job.attempt,
    }


@cache
def _inherited() -> dict[bytes, bytes]:
    """The daemon's environment, less systemd's variables and any that could be taken for an event's field."""
    withheld = {b"NOTIFY_SOCKET", b"WATCHDOG_PID", b"WATCHDOG_USEC", *_VARIABLES.values()}
    return {name: value for name, value in os.environb.items() if name not in withheld}
