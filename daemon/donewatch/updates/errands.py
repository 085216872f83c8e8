"""Work on a hook's disk, on a thread of its own. The main thread must not wait for a share that hangs."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from donewatch.delivery.workers import Heartbeat, Workers
from donewatch.logs import log

PATIENCE_SECONDS = 10.0
"""A disk that has not answered for this long is treated as if it were unplugged."""

_T = TypeVar("_T")


class Errand(Generic[_T]):
    def __init__(self, work: Callable[[threading.Event], _T], workers: Workers) -> None:
        self.result: _T | None = None
        """None until it has ended, and also if the disk could not be reached."""
        self.has_ended = False
        self._heartbeat = Heartbeat(workers.abort)
        threading.Thread(target=self._run, args=(work, workers.wake), name="errand", daemon=True).start()

    @property
    def over_at(self) -> float:
        """When to stop waiting for it, on the monotonic clock."""
        return 0 if self.has_ended else self._heartbeat.last_at + PATIENCE_SECONDS

    @property
    def is_over(self) -> bool:
        return self.over_at <= time.monotonic()

    def _run(self, work: Callable[[threading.Event], _T], wake: Callable[[], None]) -> None:
        try:
            self.result = work(self._heartbeat)
        except (OSError, UnicodeError):
            pass  # The copy that is then queued meets the same error, and reports it.
        except Exception:
            log.exception("hook.crashed")
        self.has_ended = True
        wake()
