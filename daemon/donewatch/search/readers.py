"""Reads many transcripts at once in several processes, since parsing holds Python's lock."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from donewatch.catalog import finder, threads
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain
from donewatch.search import contents
from donewatch.search.contents import Contents
from donewatch.worker import WorkerProcess

_BYTES_FOR_A_PROCESS = 16 << 20
"""Less than this is read in the time that a process takes to start."""


def read_all(
    config: Config,
    found: Found,
    bookmark_of: Callable[[str], bytes | None],
    take: Callable[[dict[str, Contents]], None],
    complain: Complain,
    progress: threads.Progress,
) -> None:
    """Calls `take` from several threads, newest session first, with those of its files that can be read.

    A session's files come together, since any one of them can show that all are excluded.
    """
    newest_first = dict(sorted(found.items(), key=lambda item: item[1].st_mtime, reverse=True))
    sessions = {next(iter(copies)): copies for copies in finder.by_session(newest_first).values()}
    sizes = {first: sum(status.st_size for status in copies.values()) for first, copies in sessions.items()}
    count = min(_cores(), len(sizes), sum(sizes.values()) // _BYTES_FOR_A_PROCESS)
    processes: defaultdict[int, WorkerProcess] = defaultdict(WorkerProcess)

    def read_file(path: str) -> Contents:
        request = path, config.commands, bookmark_of(path)
        if count > 1:
            with suppress(OSError):  # Reading the file here then gives the result or the reason.
                read: Contents = processes[threading.get_ident()].call(f"{contents.__name__}:read", *request)
                return read
        return contents.read(*request)

    def read_session(first: str, _advance: object) -> None:
        copies = {}
        for path in sessions[first]:
            try:
                copies[path] = read_file(path)
            except FileNotFoundError:
                continue  # It was moved or deleted since the listing.
            except OSError as error:
                complain(f"{path}: {error.strerror or error}")
        take(copies)

    try:
        threads.read_each(sizes, read_session, complain, progress, thread_count=count or 1)
    finally:
        for process in list(processes.values()):
            process.end()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
