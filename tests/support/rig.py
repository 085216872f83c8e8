"""The real pipeline in this process, turned by hand, so that a test decides what it sees and when."""

import time
from typing import ClassVar

import msgspec

from donewatch import config as configuration
from donewatch.hooks.base import Hook, Result
from donewatch.pipeline.runtime.inbox import Inbox
from donewatch.pipeline.runtime.runner import Runner
from donewatch.pipeline.turn import begin_watching
from tests.support.records import new_id


class Remember(Hook, frozen=True, kw_only=True):
    type: ClassVar[str] = "remember"
    into: list

    def run(self, job):
        self.into.append(job.event)
        return Result("ok")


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
        loaded = configuration.load(self.folder / "config.toml", roots=[self.root])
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
