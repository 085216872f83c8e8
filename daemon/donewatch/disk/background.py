"""Runs work that may block for ever, as on a share that hangs, on a thread that nobody has to wait for."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_UNANSWERED: dict[Hashable, Future[Any]] = {}


class Heartbeat:
    """Lets long work show that it is moving on, and lets another thread tell it to stop."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        self.stop = stop or threading.Event()
        self.last_at = time.monotonic()

    def beat(self) -> None:
        self.last_at = time.monotonic()

    def beat_or_stop(self) -> None:
        """Long work calls this between its steps. It raises `InterruptedError` if the work is to stop."""
        self.beat()
        if self.stop.is_set():
            raise InterruptedError


UNWATCHED = Heartbeat()
"""For work that nobody will stop."""


def start(work: Callable[[], T]) -> Future[T]:
    """Runs `work` on a daemon thread. An executor would not do, as Python joins its threads at the exit."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def ask(question: Callable[[], T], about: Hashable, seconds: float) -> T:
    """Returns the answer of a disk, or raises `TimeoutError` after `seconds`.

    While an earlier question `about` the same thing still hangs, it raises at once. So a disk that hangs
    costs one thread and one wait.
    """
    if (earlier := _UNANSWERED.get(about)) and not earlier.done():
        raise TimeoutError
    future = start(question)
    try:
        return future.result(seconds)
    except TimeoutError:
        _UNANSWERED[about] = future
        raise
