"""Runs a command in a process group of its own, feeding its input and keeping the end of its output."""

import os
import select
import signal
import subprocess
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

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
    with closing(_Pipes(stdin)) as pipes:
        try:
            child = subprocess.Popen(
                argv,
                stdin=pipes.their_input,
                stdout=pipes.their_output,
                stderr=pipes.their_output,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
        finally:
            os.close(pipes.their_input)
            os.close(pipes.their_output)
        return Ended(_wait(child, pipes, timeout, abort), pipes.last_output())


def _wait(
    child: subprocess.Popen[bytes], pipes: "_Pipes", timeout: float, abort: threading.Event
) -> int | None:
    deadline, pause = time.monotonic() + timeout, 0.0005
    while (code := child.poll()) is None:
        if abort.is_set() or time.monotonic() > deadline:
            _end_group(child, pipes)
            break
        if pipes.is_open:
            pipes.pump(_POLL_SECONDS)
        else:
            time.sleep(pause := min(pause * 2, _POLL_SECONDS))
    return code


def _end_group(child: subprocess.Popen[bytes], pipes: "_Pipes") -> None:
    deadline = time.monotonic() + TERM_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            pipes.pump(_POLL_SECONDS)
            child.poll()
            os.killpg(child.pid, 0)  # This raises once the group's last process has gone.
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(subprocess.TimeoutExpired):  # It may hang on a dead mount, and is reaped later.
        child.wait(TERM_SECONDS)


class _Pipes:
    """Our ends never block, so a command may flood its output and ignore its input."""

    def __init__(self, stdin: bytes) -> None:
        self.their_input, self._input = os.pipe()
        self._output, self.their_output = os.pipe()
        os.set_blocking(self._input, False)
        self._unsent = stdin
        self._tail = b""
        self._readers, self._writers = [self._output], [self._input]
        # Send before the command starts, so that a crash of the daemon cannot leave it half an event.
        self._send()

    def close(self) -> None:
        if self._writers:
            os.close(self._writers.pop())
        if self._readers:
            # Something in the background still holds the pipe. Closing it would kill that by SIGPIPE.
            threading.Thread(target=_discard, args=(self._output,), daemon=True).start()

    @property
    def is_open(self) -> bool:
        return bool(self._readers or self._writers)

    def pump(self, seconds: float) -> bool:
        readable, writable, _ = select.select(self._readers, self._writers, [], seconds)
        if writable:
            self._send()
        if readable:
            data = os.read(self._output, _PIPE_BYTES)
            self._tail = (self._tail + data)[-OUTPUT_BYTES:]
            if not data:
                os.close(self._readers.pop())
        return bool(readable)

    def last_output(self) -> str:
        for _ in range(16):  # The loop is bounded, as a background process may write for ever.
            if not self._readers or not self.pump(0):
                break
        return clean(self._tail.decode(errors="replace"))

    def _send(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = b""
        if not self._unsent:
            os.close(self._writers.pop())


def _discard(descriptor: int) -> None:
    while os.read(descriptor, _PIPE_BYTES):
        pass
    os.close(descriptor)
