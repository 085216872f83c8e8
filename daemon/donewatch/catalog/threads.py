"""Reads many files on several threads, and reports the progress."""

from collections.abc import Callable
from concurrent import futures
from functools import partial
from itertools import takewhile
from typing import TypeVar

from donewatch.claude.reading import Advance
from donewatch.disk import background
from donewatch.errors import Complain, UserError, explain

_THREADS = 2
"""One thread searches while the other reads. More would not help, as only reading releases Python's lock."""
_REPORT_SECONDS = 0.1

Progress = Callable[[int, int], None]
"""Takes how much is done so far, such as a number of bytes, and the total."""

T = TypeVar("T")


def no_progress(_done: int, _total: int) -> None:
    """A `Progress` for work that nobody watches."""


def read_each(
    sizes: dict[str, int],
    read: Callable[[str, Advance], T | None],
    complain: Complain,
    progress: Progress,
    thread_count: int = _THREADS,
) -> dict[str, T]:
    """Calls `read` with each path, and collects the results that are not None.

    A file that cannot be read is named, and the others are still read. Any other failure stops
    the command, since a result that is silently short would pass for the whole.
    """
    results: dict[str, T] = {}
    total = sum(sizes.values())
    done, todo, failures = [0] * thread_count, iter(sizes), list[tuple[str, BaseException]]()

    def work(number: int) -> None:
        def advance(size: int) -> None:
            done[number] = min(done[number] + size, after)  # A file may be read twice, or have grown.

        for path in takewhile(lambda _: not failures, todo):
            after = done[number] + sizes[path]
            try:
                if (result := read(path, advance)) is not None:
                    results[path] = result
            except OSError as error:
                complain(f"{path}: {error.strerror or error}")
            except BaseException as error:
                failures.append((path, error))
            done[number] = after

    threads = [background.start(partial(work, number)) for number in range(thread_count if sizes else 0)]
    try:
        while not all(thread.done() for thread in threads):
            progress(sum(done), total)
            futures.wait(threads, _REPORT_SECONDS)
    except BaseException as interruption:  # The threads must take no further file.
        failures.append(("", interruption))
        raise
    for path, error in failures:
        raise UserError(
            f"reading {path} failed, so the result would be incomplete: {explain(error)}"
        ) from error
    return results
