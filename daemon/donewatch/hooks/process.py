"""Runs a command in a process group of its own, feeding its input and keeping the end of its output."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.disk import background
from donewatch.text import clean

OUTPUT_BYTES = 8 << 10
TERM_SECONDS = 2.0
_POLL_SECONDS = 0.05
_PIPE_BYTES = 1 << 16


class Ended(NamedTuple):
    code: int | None
    """The exit code, or None if the command had to be killed."""
    output: str


def run(
    argv: list[str],
    environment: dict[bytes, bytes],
    folder: Path,
    stdin: bytes,
    timeout: float,
    abort: threading.Event,
) -> Ended:
    """Returns when the command's own process exits, whatever it has left in the background."""
    with _pipe_that_gives(stdin) as their_input, closing(_Output()) as output:
        child = subprocess.Popen(
            argv,
            stdin=their_input,
            stdout=output.pipe,
            stderr=output.pipe,
            env=environment,
            cwd=folder,
            start_new_session=True,
        )
        return Ended(_wait(child, timeout, abort), output.so_far())


def _wait(child: subprocess.Popen[bytes], timeout: float, abort: threading.Event) -> int | None:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(_POLL_SECONDS)
        if abort.is_set() or time.monotonic() > deadline:
            _end_group(child)
            return None


def _end_group(child: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TERM_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            child.poll()
            os.killpg(child.pid, 0)  # This raises once the group's last process has gone.
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # It may hang on a dead mount, and is reaped later.
        child.wait(TERM_SECONDS)


def _pipe_that_gives(data: bytes) -> BinaryIO:
    """It is filled before the command starts, so that a crash of the daemon cannot leave it half an event."""
    theirs, ours = os.pipe()
    os.set_blocking(ours, False)
    rest = data[os.write(ours, data) :]
    os.set_blocking(ours, True)

    def finish() -> None:
        with suppress(BrokenPipeError), open(ours, "wb") as pipe:  # A command may ignore its input.
            pipe.write(rest)

    if rest:  # The event is larger than a pipe.
        background.start(finish)
    else:
        finish()
    return open(theirs, "rb")


class _Output:
    """A pipe that a thread reads for as long as any process writes to it.

    Closing it sooner would kill what a command has left in the background, by SIGPIPE. So the command's own
    output does not end with the pipe. It ends with a random mark that is sent after the command has exited.
    """

    def __init__(self) -> None:
        self._ours, self.pipe = os.pipe()
        self._end_mark = os.urandom(16)
        self._before_the_mark = Future[bytes]()
        background.start(self._read)

    def so_far(self) -> str:
        os.set_blocking(self.pipe, True)  # The command may have changed that, as Node.js does.
        os.write(self.pipe, self._end_mark)
        return clean(self._before_the_mark.result()[-OUTPUT_BYTES:].decode(errors="replace"))

    def close(self) -> None:
        os.close(self.pipe)

    def _read(self) -> None:
        tail = b""
        while data := os.read(self._ours, _PIPE_BYTES):
            tail, mark, _ = (tail[-2 * OUTPUT_BYTES :] + data).partition(self._end_mark)
            if mark:
                self._before_the_mark.set_result(tail)
        os.close(self._ours)
