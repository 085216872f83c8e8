"""Runs slow work beside the screen, so that typing never waits for it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

_T = TypeVar("_T")

Checkpoint = Callable[[], None]
"""The work calls this now and then. It raises `Superseded` once the result is no longer wanted."""


class Superseded(BaseException):
    pass


class Background:
    """One thread for one kind of work. Only the latest request counts, so an older answer never arrives."""

    def __init__(
        self, on_the_screen: Callable[[Callable[[], None]], object], on_error: Callable[[Exception], None]
    ) -> None:
        """`on_the_screen` has a function called in the screen's thread."""
        self._on_the_screen, self._on_error = on_the_screen, on_error
        self._latest: object = None
        self._turn = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._latest is not None

    def start(self, work: Callable[[Checkpoint], _T], then: Callable[[_T], None]) -> None:
        request = self._latest = object()

        def checkpoint() -> None:
            if self._latest is not request:
                raise Superseded

        def finish(step: Callable[[], None]) -> None:
            if self._latest is request:
                self._latest = None
                step()

        def run() -> None:
            try:
                with self._turn:
                    checkpoint()
                    step = partial(then, work(checkpoint))
            except Superseded:
                return
            except Exception as error:
                step = partial(self._on_error, error)
            if self._latest is request:
                self._on_the_screen(partial(finish, step))

        # The command must be able to end while a thread still reads.
        threading.Thread(target=run, daemon=True).start()

    def cancel(self) -> None:
        self._latest = None
