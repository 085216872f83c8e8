"""What wakes the main thread: a changed path, a finished hook, or a signal."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Inbox:
    def __init__(self) -> None:
        self._queue: SimpleQueue[str | None] = SimpleQueue()  # A signal handler may fill this kind.
        self.hint = self._queue.put
        """Passes on the path of a transcript that may have changed."""
        self.stops = 0
        """How many times the process has been told to stop."""
        self.wants_reload = False
        self.wants_sweep = False

    def wake(self) -> None:
        self._queue.put(None)

    def request_sweep(self) -> None:
        self.wants_sweep = True
        self.wake()

    def wait(self, until: float) -> list[str]:
        """Sleeps until it is woken, or until that time. Returns the changed paths, in order and each once."""
        try:
            seconds = until - time.monotonic()
            first = self._queue.get(seconds > 0, max(seconds, 0))
        except Empty:
            return []
        rest = [self._queue.get() for _ in range(self._queue.qsize())]
        return list(dict.fromkeys(filter(None, (first, *rest))))

    @classmethod
    @contextmanager
    def taking_signals(cls) -> Iterator["Inbox"]:
        inbox = cls()
        before = {number: signal.signal(number, inbox._on_signal) for number in _SIGNALS}
        try:
            yield inbox
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self.wants_reload = True
        else:
            self.stops += 1
        self.wake()
