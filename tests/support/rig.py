"""The real pipeline in this process, turned by hand, so that a test decides what it sees and when."""

import time
from collections.abc import Callable
from typing import ClassVar

import msgspec

from donewatch.config import loading
from donewatch.daemon.pipeline import begin_watching
from donewatch.daemon.runner import Inbox, Runner
from donewatch.hooks.base import Hook, Result
from tests.support.records import new_id


class Remember(Hook, frozen=True, kw_only=True):
    type: ClassVar[str] = "remember"
    into: list

    def run(self, job):
        self.into.append(job.event)
        return Result("ok")


class Script(Hook, frozen=True, kw_only=True):
    """It always fails, so that it is started again and again, each time past the guard."""

    type = "shell"
    may_remove_transcript = True
    on_start: Callable

    def run(self, job):
        self.on_start()
        return Result("failed")


class Rig:
    def __init__(self, folder, settings="", on=("done",), **keys):
        self.folder, self.root = folder, folder / "projects"
        self.root.mkdir(parents=True)
        self.events = []
        self._hook = Remember(on=on, into=self.events, **keys)
        self.configure(settings)
        self.runner = None

    def configure(self, settings):
        (self.folder / "config.toml").write_text(settings)
        loaded = loading.load(self.folder / "config.toml", roots=[self.root])
        self.config = msgspec.structs.replace(loaded, hooks={"remember": self._hook})

    def session(self, project="-shop"):
        return self.root / project / f"{new_id()}.jsonl"

    def start(self):
        """Nothing is read until `run` or `turn`."""
        before, self.runner = self.runner, Runner(self.folder / "state", Inbox())
        if before:  # one idle thread for each restart would add up
            self.runner.inbox, self.runner.workers = before.inbox, before.workers
        begin_watching(self.config, self.runner.store, lambda: None)
        self.pipeline = self.runner.pipeline(self.config)
        self.pipeline.sweep.request()
        return self

    def crash(self):
        self.runner.store.close()

    def stop(self):
        self.pipeline.flush()
        self.crash()

    def turn(self, *hints):
        for path in hints:
            self.runner.inbox.hint(str(path))
        self.runner.turn(self.pipeline, time.monotonic() + 0.05)

    def retry(self):
        """No test should wait out the pause before a retry."""
        deliveries = self.runner.store.deliveries
        with self.runner.store.transaction():
            for delivery in deliveries.unfinished():
                deliveries.try_again(delivery.id, count_anew=True)
        self.run()

    def run(self, *hints):
        """Until nothing is left to do. With no hints, a sweep must find the changes."""
        if not hints:
            self.pipeline.sweep.request()
        with self.runner.store.transaction():
            self.pipeline.check_clients()
        self.turn(*hints)
        deadline = time.monotonic() + 30
        while not self.pipeline.is_caught_up:
            assert time.monotonic() < deadline
            self.turn()
        return [event.note for event in self.events]
