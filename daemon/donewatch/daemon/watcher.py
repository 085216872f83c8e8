"""Keeps changes coming: it keeps the file events pointed at the roots, and says when to sweep."""

import math
import os
import time
from collections.abc import Callable

from donewatch.claude import names
from donewatch.claude.folders import is_named_as_a_root
from donewatch.config.settings import SWEEP_SECONDS
from donewatch.daemon.pipeline import Pipeline
from donewatch.disk import files
from donewatch.watch.file_events import FileEvents

DEGRADED_SWEEP_SECONDS = 2.0
"""The time between sweeps while there are no file events."""
FILES_PER_SWEEP = 3000
"""With more files than this, sweeps come less often in proportion, so that their cost stays flat."""


class Watcher:
    def __init__(self, on_path: Callable[[str], None], request_sweep: Callable[[], None]) -> None:
        self.events = FileEvents(on_path, request_sweep)
        self._signature: list[object] = []
        self._checked_at = time.monotonic()

    def follow_roots(self, pipeline: Pipeline, *, force: bool = False) -> None:
        """Call this at each tick. While nothing changes, it takes one `stat` for each root."""
        roots, linked = pipeline.roots, pipeline.sweep.linked_projects
        signature: list[object] = [
            _identity(path) for path in (*(root.folder for root in roots.all), *linked)
        ]
        # A root that is not named `projects` can turn into a config folder, so its contents count too.
        signature += [files.stamp_of(root.given) for root in roots.all if not is_named_as_a_root(root.given)]
        if force or signature != self._signature or not self.events.is_healthy:
            self._signature = signature
            roots.refresh()
            self.events.follow((root.folder for root in roots.distinct), linked)

    def next_check(self, pipeline: Pipeline) -> float:
        """When to call `check_for_lost_events`."""
        if pipeline.sweep.is_busy:
            return math.inf
        last_check = max(self._checked_at, pipeline.sweep.ended_at)
        return last_check + min(self._usual_seconds(pipeline), self._seconds_between_sweeps(pipeline))

    def check_for_lost_events(self, pipeline: Pipeline) -> None:
        """Sweeps all files. If that is not due because there are many, it looks at the open sessions."""
        self._checked_at = time.monotonic()
        if self._checked_at >= pipeline.sweep.ended_at + self._seconds_between_sweeps(pipeline):
            pipeline.sweep.request()
            return
        for session_id in filter(None, (client.session_id for client in pipeline.observer.clients.alive)):
            # A session that has only just begun has no cursor, and is searched for by its name.
            known = pipeline.tailer.paths_of(session_id) or [names.transcript_name(session_id)]
            for path in filter(None, map(pipeline.roots.locate, known)):
                pipeline.tailer.is_behind(path)

    def _usual_seconds(self, pipeline: Pipeline) -> float:
        return (
            DEGRADED_SWEEP_SECONDS if self.events.problem else pipeline.config.sweep_seconds or SWEEP_SECONDS
        )

    def _seconds_between_sweeps(self, pipeline: Pipeline) -> float:
        stretched = self._usual_seconds(pipeline) * max(1, pipeline.sweep.file_count / FILES_PER_SWEEP)
        return min(stretched, pipeline.config.sweep_seconds or stretched)


def _identity(folder: str) -> tuple[int, int, int, int] | None:
    """A value that changes when the folder is replaced, mounted over, locked or unlocked."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mode, status.st_uid
