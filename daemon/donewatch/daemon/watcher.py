"""Keeps changes coming: it keeps the file events pointed at the roots, and starts the routine sweeps."""

import os
import time
from collections.abc import Callable

from donewatch.claude.folders import is_named_as_a_root
from donewatch.config.settings import SWEEP_SECONDS
from donewatch.daemon.pipeline import Pipeline
from donewatch.disk import files, mounts
from donewatch.watch.file_events import FileEvents

DEGRADED_SWEEP_SECONDS = 2.0
"""How often the recent files are swept while there are no file events."""


class Watcher:
    def __init__(self, on_path: Callable[[str], None], request_sweep: Callable[[], None]) -> None:
        self.events = FileEvents(on_path, request_sweep)
        self._signature: list[object] = []
        self._silent_roots: set[str] = set()
        self._unreliable_roots: set[str] = set()
        self._whole_roots_swept_at = time.monotonic()

    def follow_roots(self, pipeline: Pipeline, *, force: bool = False) -> None:
        """Call this at each tick. While nothing changes, it takes one `stat` for each root."""
        roots, linked = pipeline.roots, pipeline.sweep.linked_projects
        signature: list[object] = [
            _identity(path) for path in (*(root.folder for root in roots.all), *linked)
        ]
        # A root that is not named `projects` can turn into a config folder, so its contents count too.
        signature += [files.stamp_of(root.given) for root in roots.all if not is_named_as_a_root(root.given)]
        is_same = signature == self._signature and not force
        if is_same and self.events.is_healthy:
            return
        roots.refresh()
        self.events.follow((root.folder for root in roots.distinct), linked)
        if not is_same:
            self._signature = signature
            folders = [*(root.folder for root in roots.distinct), *linked]
            silent = filter(mounts.network_file_system, folders)
            self._silent_roots = {
                os.path.dirname(folder) if folder in linked else folder for folder in silent
            }

    def next_sweep(self, pipeline: Pipeline) -> float:
        if pipeline.sweep.is_busy:
            return float("inf")
        interval = pipeline.config.sweep_seconds or SWEEP_SECONDS
        return pipeline.sweep.ended_at + (
            min(interval, DEGRADED_SWEEP_SECONDS) if self.events.problem else interval
        )

    def begin_sweep(self, pipeline: Pipeline) -> None:
        """The likely files are those of the running clients, and those that could not be read last time."""
        # A reload makes a new `Sweep`, which would forget these.
        self._unreliable_roots |= pipeline.sweep.unreliable_roots
        tailer, clients = pipeline.tailer, pipeline.observer.clients.alive
        in_use = [
            path for client in clients if client.session_id for path in tailer.paths_of(client.session_id)
        ]
        pipeline.sweep.begin_routine(self._whole_roots(pipeline), [*in_use, *tailer.unreadable])

    def _whole_roots(self, pipeline: Pipeline) -> set[str]:
        """The roots that this sweep must look at in full, because their file events cannot be trusted."""
        now, configured = time.monotonic(), pipeline.config.sweep_seconds
        usual_interval = min(configured or SWEEP_SECONDS, SWEEP_SECONDS)
        if self.events.problem and now - self._whole_roots_swept_at < usual_interval:
            return set()  # This is one of the extra sweeps, which must stay cheap.
        self._whole_roots_swept_at = now
        if configured or self.events.problem:
            return {root.folder for root in pipeline.roots.all}
        return self._silent_roots | self._unreliable_roots


def _identity(folder: str) -> tuple[int, int, int, int] | None:
    """A value that changes when the folder is replaced, mounted over, locked or unlocked."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mode, status.st_uid
