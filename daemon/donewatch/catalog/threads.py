"""Reads many files on several threads, and reports the progress."""

import threading
from collections.abc import Callable
from typing import TypeVar

from donewatch.claude.reading import Advance
from donewatch.errors import Complain, UserError, explain

_THREADS = 2
"""One thread searches while the other reads. More would not help, as only reading releases Python's lock."""
_REPORT_SECONDS = 0.1

Progress = Callable[[int, int], None]
"""Takes how much is done so far, such as a number of bytes, and the total."""

T = TypeVar("T")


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
    failures: list[tuple[str, BaseException]] = []
    total = sum(sizes.values())
    done = [0] * thread_count
    todo = iter(sizes)

    def work(number: int) -> None:
        def advance(size: int) -> None:
            done[number] = min(done[number] + size, after)  # A file may be read twice, or have grown.

        path, after = "the transcripts", 0
        try:
            for path in todo:
                if failures:
                    return
                after = done[number] + sizes[path]
                try:
                    if (result := read(path, advance)) is not None:
                        results[path] = result
                except OSError as error:
                    complain(f"{path}: {error.strerror or error}")
                done[number] = after
        except BaseException as error:
            failures.append((path, error))

    threads = [
        threading.Thread(target=work, args=(n,), daemon=True) for n in range(thread_count if sizes else 0)
    ]
    for thread in threads:
        thread.start()
    try:
        for thread in threads:
            while thread.is_alive():
                progress(sum(done), total)
                thread.join(_REPORT_SECONDS)
    except BaseException as interruption:  # The threads must take no further file.
        failures.append(("", interruption))
        raise
    for path, error in failures:
        reason = explain(error) if isinstance(error, Exception) else type(error).__name__
        raise UserError(f"reading {path} failed, so the result would be incomplete: {reason}") from error
    return results
