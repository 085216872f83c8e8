"""Runs work that may block for ever, as on a share that hangs, on a thread that nobody has to wait for."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_UNANSWERED: dict[Hashable, Future[Any]] = {}


def start(work: Callable[[], T]) -> Future[T]:
    """Runs `work` on a daemon thread. An executor would not do, as Python joins its threads at the exit."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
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
