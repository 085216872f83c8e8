"""Calls a function in another Python process, which stays for further calls.

The index does so to use every core. The `markdown` hook does so to keep the daemon small, and to be able to
stop a slow pattern. A process ends when its connection does, so a caller that is killed leaves none behind.
"""

import atexit
import gc
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from donewatch.disk.background import UNWATCHED, Heartbeat

_POLL_SECONDS = 0.05
_TERM_SECONDS = 2.0
_IDLE_SECONDS = 1.0


class WorkerProcess:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-Xutf8", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def call(
        self,
        function: str,
        *arguments: object,
        seconds: float | None = None,
        heartbeat: Heartbeat = UNWATCHED,
    ) -> Any:
        """`function` is given as `module:name`, so that the caller need not import it.

        It raises `TimeoutExpired` after `seconds`, `InterruptedError` on a stop, and `OSError` for all else.
        """
        began_at = time.monotonic()
        try:
            self._connection.send((function, arguments, seconds))
            while not self._connection.poll(_POLL_SECONDS):
                heartbeat.beat_or_stop()
                if seconds and time.monotonic() > began_at + seconds:
                    raise subprocess.TimeoutExpired(function, seconds)
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            self.end()
            raise OSError(f"its process ended with code {self._child.returncode}") from None
        if error:
            raise error
        return result

    def end(self) -> None:
        for stop in (self._child.terminate, self._child.kill):
            stop()
            with suppress(subprocess.TimeoutExpired):  # It may hang on a dead mount, and is reaped later.
                self._child.wait(_TERM_SECONDS)
        self._connection.close()


class WorkerPool:
    """Keeps a process while calls keep coming, and ends it when they stop. Several threads may call."""

    def __init__(self) -> None:
        self._idle: dict[WorkerProcess, threading.Timer] = {}
        atexit.register(self.end_all)

    def call(self, function: str, *arguments: object, seconds: float, heartbeat: Heartbeat) -> Any:
        worker = self._take_idle() or WorkerProcess()
        try:
            result = worker.call(function, *arguments, seconds=seconds, heartbeat=heartbeat)
        except BaseException:
            worker.end()
            raise
        timer = threading.Timer(_IDLE_SECONDS, self._end_if_idle, (worker,))
        timer.daemon = True
        self._idle[worker] = timer
        timer.start()
        return result

    def end_all(self) -> None:
        for worker in list(self._idle):
            self._end_if_idle(worker)

    def _take_idle(self) -> WorkerProcess | None:
        try:
            worker, timer = self._idle.popitem()
        except KeyError:
            return None
        timer.cancel()
        if worker.is_alive:
            return worker
        worker.end()
        return None

    def _end_if_idle(self, worker: WorkerProcess) -> None:
        if self._idle.pop(worker, None):
            worker.end()


POOL = WorkerPool()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # The function then removes its temporary files.
    gc.set_threshold(50_000)  # Parsing makes many objects and few cycles.
    with suppress(EOFError):
        while True:
            function, arguments, seconds = connection.recv()
            # The alarm ends a call that hangs even if the caller has been killed.
            signal.alarm(int(seconds) + 60 if seconds else 0)
            try:
                connection.send((pkgutil.resolve_name(function)(*arguments), None))
            except OSError as error:
                connection.send((None, error))
            except Exception as error:
                connection.send((None, OSError(f"{type(error).__name__}: {error}")))
            signal.alarm(0)


if __name__ == "__main__":
    _serve(Connection(sys.stdin.fileno()))
