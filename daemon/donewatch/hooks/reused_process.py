"""Sends requests to a process that stays while they keep coming, and ends when they stop.

A request is one line on the process's input. It answers with a line that begins with "ok ", or else it
prints the cause and exits. It must also exit when its input is closed.
"""

import atexit
import os
import threading
from pathlib import Path

from donewatch.hooks import process

_IDLE_SECONDS = 1.0
_SUCCESS = "ok "


def ask(argv: list[str], request: bytes, timeout: float, abort: threading.Event) -> process.Ended:
    """The code is 0 for a success, and None if the process had to be killed. The output is its last line."""
    helper = _IDLE.take(argv) or _Helper(argv)
    try:
        ended = helper.ask(request, timeout, abort)
    except BaseException:
        helper.close()
        raise
    if ended.code == 0:
        _IDLE.keep(helper)
    else:
        helper.close()
    return ended


class _Helper:
    def __init__(self, argv: list[str]) -> None:
        self.argv = argv
        self._pipes = process.Pipes(b"", keeps_input_open=True)
        try:
            self._child = process.start(argv, dict(os.environb), Path("/"), self._pipes)
        except BaseException:
            self._pipes.close()
            raise

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: bytes, timeout: float, abort: threading.Event) -> process.Ended:
        self._pipes.begin_request(request + b"\n")
        code = process.wait(self._child, self._pipes, timeout, abort, self._has_succeeded)
        last_line = _last_line(self._pipes.last_output())
        if self._has_succeeded():
            return process.Ended(0, last_line.removeprefix(_SUCCESS))
        return process.Ended(1 if code == 0 else code, last_line)  # An exit without an answer is a failure.

    def close(self) -> None:
        self._pipes.close_input()
        process.wait(self._child, self._pipes, process.TERM_SECONDS, threading.Event())
        self._pipes.last_output()  # This reads to the end, so that no thread has to.
        self._pipes.close()

    def _has_succeeded(self) -> bool:
        output = self._pipes.output
        return output.endswith("\n") and _last_line(output).startswith(_SUCCESS)


class _IdleHelpers:
    """The processes that wait for another request. A thread that takes one has it to itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._timers: dict[_Helper, threading.Timer] = {}

    def take(self, argv: list[str]) -> _Helper | None:
        with self._lock:
            helper = next((helper for helper in self._timers if helper.argv == argv), None)
            if helper is None:
                return None
            self._timers.pop(helper).cancel()
        if helper.is_alive:
            return helper
        helper.close()
        return None

    def keep(self, helper: _Helper) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self._close, (helper,))
        timer.daemon = True
        with self._lock:
            self._timers[helper] = timer
        timer.start()

    def close_all(self) -> None:
        for helper in list(self._timers):
            self._close(helper)

    def _close(self, helper: _Helper) -> None:
        with self._lock:
            is_idle = self._timers.pop(helper, None) is not None
        if is_idle:
            helper.close()


def _last_line(output: str) -> str:
    return output.rstrip().rpartition("\n")[2]


_IDLE = _IdleHelpers()
atexit.register(_IDLE.close_all)
