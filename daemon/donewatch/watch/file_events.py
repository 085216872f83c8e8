"""File events from watchdog. They can stop in many silent ways, so this notices that and starts them anew.

Its observer goes deaf if the root is replaced or a thread dies. It cannot limit a watch's depth, so each side
folder costs an inotify watch. It reports an overflow of the queue only from 7.1.1 on, and only if asked.
"""

import errno
import logging
import math
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from donewatch.claude import names
from donewatch.claude.folders import TRANSCRIPT_DEPTH
from donewatch.errors import explain
from donewatch.logs import log

# Without a filter, our own reads would come back as events. The deleted events must stay in it, or a
# folder that is made anew goes unwatched. A write to a new folder may bring only a created event.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,  # `mark` sets the old modification time back just after its write.
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,  # On macOS watchdog never sends this, so only a sweep finds the change.
]
LIMITS_FIX = "raise fs.inotify.max_user_watches (or max_user_instances) with sysctl, then reload donewatch"
_QUICK_DEATHS = 3
_RETRY_SECONDS = 60.0
"""Watches that have died that often, each time within this long, are left alone for this long."""


class Target(NamedTuple):
    """A folder to watch."""

    shown: str
    real: str
    """Its path without symlinks. A watch on a symlink would miss new folders."""
    inode: tuple[int, int]
    is_root: bool

    @classmethod
    def all(cls, folders: Iterable[str], *, is_root: bool) -> Iterable["Target"]:
        for folder in folders:
            try:
                status = os.stat(folder)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode) and os.access(folder, os.R_OK | os.X_OK):
                yield cls(folder, os.path.realpath(folder), (status.st_dev, status.st_ino), is_root)


class Handler(events.FileSystemEventHandler):
    """Passes on the paths of transcripts. It does no more, as an exception would end watchdog's thread."""

    def __init__(
        self, target: Target, on_path: Callable[[str], None], request_sweep: Callable[[], None]
    ) -> None:
        self._target, self._on_path, self._request_sweep = target, on_path, request_sweep

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._request_sweep()
        elif not event.is_directory:
            for path in filter(None, (event.src_path, event.dest_path)):
                self._pass_on(os.fsdecode(path))

    def _pass_on(self, path: str) -> None:
        # macOS may spell the watched folder in another letter case, so its names are counted, not compared.
        below = path.split("/")[self._target.real.rstrip("/").count("/") + 1 :]
        if len(below) == (TRANSCRIPT_DEPTH if self._target.is_root else 1):
            if names.is_transcript(below[-1]):
                self._on_path("/".join([self._target.shown, *below]))
        elif len(below) == 1 and os.path.islink(path):
            self._request_sweep()  # It may be a linked project folder.


class _WatchdogLog(logging.Handler):
    """Once it has started, watchdog reports a lack of inotify watches only in its log."""

    def __init__(self, on_problem: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._on_problem = on_problem

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Unable to"):
            self._on_problem(f"out of inotify watches: {LIMITS_FIX}")


class FileEvents:
    def __init__(self, on_path: Callable[[str], None], request_sweep: Callable[[], None]) -> None:
        self.problem: str | None = None
        """Why some changes bring no event. The sweep must then run more often."""
        self._on_path, self._request_sweep = on_path, request_sweep
        self._observer: BaseObserver | None = None
        self._targets: list[Target] = []
        self._started_at = -math.inf
        self._quick_deaths = 0
        self._thread_died = False
        self._log = _WatchdogLog(self._degrade)
        logging.getLogger("watchdog").addHandler(self._log)
        self._excepthook, threading.excepthook = threading.excepthook, self._note_death

    @property
    def is_healthy(self) -> bool:
        """An emitter ends quietly if its folder goes. Any other thread of watchdog's ends by an exception."""
        if self._observer is None or self._thread_died:
            return False
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def follow(self, roots: Iterable[str], linked_projects: Iterable[str]) -> None:
        """Starts the watches anew if a folder has appeared or been replaced, or if they have died."""
        targets = [*Target.all(roots, is_root=True), *Target.all(sorted(linked_projects), is_root=False)]
        if targets == self._targets and (self.is_healthy or self._keeps_dying()):
            return
        self.reset()
        self._targets, self._started_at = targets, time.monotonic()
        observer = self._observer = Observer()
        observer.start()
        for target in targets:
            handler = Handler(target, self._on_path, self._request_sweep)
            try:
                observer.schedule(handler, target.real, recursive=target.is_root, event_filter=_WANTED)
            except (OSError, SystemError) as error:  # watchdog raises the latter if FSEvents cannot start.
                is_limit = getattr(error, "errno", None) in (errno.ENOSPC, errno.EMFILE)
                fix = f": {LIMITS_FIX}" if is_limit else ""
                self._degrade(f"cannot watch {target.shown} ({explain(error)}){fix}")
        self._request_sweep()

    def reset(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
        self._observer, self._thread_died, self.problem = None, False, None

    def close(self) -> None:
        self.reset()
        logging.getLogger("watchdog").removeHandler(self._log)
        threading.excepthook = self._excepthook

    def _keeps_dying(self) -> bool:
        """Each restart brings a sweep, so watches that die at once are not restarted every second."""
        if self._observer is None or time.monotonic() - self._started_at > _RETRY_SECONDS:
            self._quick_deaths = 0
            return False
        self._quick_deaths += 1
        if self._quick_deaths >= _QUICK_DEATHS:
            self._degrade("the file watcher keeps stopping; the log has its error")
        return self._quick_deaths >= _QUICK_DEATHS

    def _degrade(self, problem: str) -> None:
        if self.problem is None:
            self.problem = problem
            log.warning("watch.degraded", problem=problem, meanwhile="sweeping more often")

    def _note_death(self, death: threading.ExceptHookArgs) -> None:
        self._thread_died = True
        log.error("thread.died", thread=death.thread and death.thread.name, error=repr(death.exc_value))
