"""Keeps a pipeline running for good: file events, sweeps, reloads, and a store that fails."""

import os
import sqlite3
import time

from donewatch import places
from donewatch.config import Config
from donewatch.errors import ConfigError, explain
from donewatch.layout.roots import Roots
from donewatch.lifecycle.clients import sessions_folder
from donewatch.logs import log
from donewatch.pipeline import Pipeline, begin_watching
from donewatch.runtime.reloading import ConfigSource
from donewatch.runtime.runner import Runner
from donewatch.runtime.supervisor import Supervisor
from donewatch.store import database
from donewatch.store.lock import Lock
from donewatch.watch.file_events import FileEvents

TICK_SECONDS = 1.0
HURRIED_SWEEP_SECONDS = 2.0
RECOVERY_SECONDS = 2.0
_PRUNE_SECONDS = 86400.0


class Daemon:
    def __init__(self, source: ConfigSource, runner: Runner, lock: Lock, supervisor: Supervisor) -> None:
        self._source, self._runner, self._lock, self._supervisor = source, runner, lock, supervisor
        self._inbox = runner.inbox
        self._events = FileEvents(self._inbox.hint, self._inbox.request_sweep)
        self._pipeline: Pipeline | None = None
        self._next_tick = self._next_prune = 0.0
        self._can_ask: list[bool] = []

    def run(self) -> None:
        try:
            while not self._inbox.stops:
                try:
                    self._pipeline = self._pipeline or self._assemble()
                    self._runner.turn(self._pipeline, self._next_chore())
                    self._do_chores(self._pipeline)
                except sqlite3.DatabaseError as error:
                    self._survive(error)
        except BaseException:
            self._pipeline = None  # its cursors may have run ahead of the store
            raise
        finally:
            log.info("daemon.stopping")
            self._supervisor.stopping()
            self._events.close()
            self._stop()

    def _assemble(self) -> Pipeline:
        config = self._source.config
        begin_watching(config, self._runner.store, self._supervisor.feed)
        pipeline = self._runner.pipeline(config)
        self._follow_roots(pipeline)
        pipeline.sweep.request()
        self._publish(config, pipeline.roots)
        return pipeline

    def _publish(self, config: Config, roots: Roots) -> None:
        holder = self._lock.holder
        was_ready, holder.ready = holder.ready, True
        holder.config, holder.hooks = str(config.file), list(config.hooks)
        holder.roots = [root.folder for root in roots.all]
        holder.path, holder.claude_folder = os.environ.get("PATH", ""), str(places.claude_folder())
        self._lock.publish()
        if not was_ready:
            log.info("daemon.ready", pid=holder.pid, version=holder.version)
            self._supervisor.ready()

    def _next_chore(self) -> float:
        return min(self._next_tick, self._next_sweep(), self._source.reload_at, self._supervisor.next_feed)

    def _next_sweep(self) -> float:
        interval = self._source.config.sweep_seconds or 30
        if self._events.problem:
            interval = min(interval, HURRIED_SWEEP_SECONDS)
        return self._pipeline.sweep.ended_at + interval if self._pipeline else 0

    def _do_chores(self, pipeline: Pipeline) -> None:
        now = time.monotonic()
        if self._inbox.wants_sweep:
            self._inbox.wants_sweep = False
            pipeline.sweep.request()
        if now >= self._next_sweep():
            pipeline.sweep.begin(pipeline.roots)
        if now >= self._next_tick:
            self._next_tick = now + TICK_SECONDS
            self._tick(pipeline)
        if now >= self._source.reload_at or self._inbox.wants_reload:
            self._reload(pipeline)
        self._supervisor.feed()

    def _tick(self, pipeline: Pipeline) -> None:
        store = self._runner.store
        self._source.poll()
        self._follow_roots(pipeline)
        self._report("watch", self._events.problem)
        pipeline.observer.clients.tidy()
        with store.transaction():
            pipeline.tailer.save_idle()
            # `test`, `retry`, `replay` or `restore`. After an edit, they mean the new config.
            if not self._source.is_changing and store.changed_by_others():
                store.deliveries.release()
                pipeline.deliverer.wake()
            if time.monotonic() >= self._next_prune:
                self._next_prune = time.monotonic() + _PRUNE_SECONDS
                store.deliveries.prune(time.time())
                store.cursors.prune(time.time())
        if not pipeline.is_reading and self._report("store", None):
            log.info("store.recovered")

    def _follow_roots(self, pipeline: Pipeline) -> None:
        roots = pipeline.roots
        roots.refresh()
        self._events.follow((root.folder for root in roots.distinct), pipeline.sweep.linked_projects)
        can_ask = [os.path.isdir(sessions_folder(root)) for root in roots.all]
        if can_ask != self._can_ask:
            self._can_ask = can_ask
            pipeline.timers.look_again()

    def _reload(self, pipeline: Pipeline) -> None:
        self._inbox.wants_reload = False
        try:
            if not self._source.reload():
                return
        except ConfigError as error:
            log.error("config.rejected", error=str(error), now="keeping the old config")
            self._report("config", f"still on the old config: {error}")
            return
        self._report("config", None)
        self._pipeline = None
        for outcome in pipeline.flush():
            self._runner.on_outcome(outcome)
        if self._events.problem:
            self._events.reset()  # the limit may have been raised
        self._pipeline = self._assemble()
        announce(self._source.config, "config.reloaded")

    def _survive(self, error: sqlite3.DatabaseError) -> None:
        """Nothing of a failed turn was stored, and no hook started. The next pipeline reads it again."""
        self._pipeline = None
        if database.is_damage(error):
            self._runner.replace_store(error)
            return
        if not isinstance(error, sqlite3.OperationalError):
            raise error
        problem = f"cannot write to {self._runner.state} ({explain(error)}); no hook runs until there is room"
        if self._report("store", problem):
            log.error("store.failed", problem=problem)
        resume_at = time.monotonic() + RECOVERY_SECONDS
        while not self._inbox.stops and time.monotonic() < resume_at:
            self._supervisor.feed()
            self._inbox.wait(min(resume_at, self._supervisor.next_feed))

    def _stop(self) -> None:
        try:
            self._runner.stop(self._pipeline)
        except sqlite3.DatabaseError as error:
            log.error(
                "store.failed", problem=f"{explain(error)}; the next start carries on from the last commit"
            )

    def _report(self, topic: str, problem: str | None) -> bool:
        """Lets `status` and systemd know. True if this is news."""
        problems = self._lock.holder.problems
        if problems.get(topic) == problem:
            return False
        if problem:
            problems[topic] = problem
        else:
            del problems[topic]
        self._lock.publish()
        self._supervisor.status("; ".join(problems.values()))
        return True


def announce(config: Config, event: str) -> None:
    """Says what is watched and by which hooks, and what would keep a `/done` from arriving."""
    roots = Roots(config.roots).all
    log.info(
        event,
        config=str(config.file) if config.exists else f"defaults (no {config.file})",
        roots=[root.folder for root in roots],
        hooks=[f"{name} ({hook.type} on {'+'.join(hook.events)})" for name, hook in config.hooks.items()],
    )
    for root in roots:
        if not os.path.isdir(root.folder):
            log.warning("root.missing", path=root.folder, now="waiting for it to appear")
        for name in root.missing_commands(config.commands):
            path = str(root.command_file(name))
            log.warning("command.missing", command=f"/{name}", path=path, fix="run `donewatch install`")
    for hook, problem, fix in config.warnings():
        log.warning("hook.unreachable", hook=hook, problem=problem, fix=fix)
