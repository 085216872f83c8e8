"""The main loop. It keeps a pipeline running for good, through reloads and a store that fails."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from donewatch.config.settings import Config
from donewatch.daemon.pipeline import Pipeline, begin_watching
from donewatch.daemon.problems import STATE_TITLE, Alert, Problems
from donewatch.daemon.reloading import ConfigSource
from donewatch.daemon.reporting import Supervisor, announce_config, log_config
from donewatch.daemon.runner import Runner
from donewatch.daemon.watcher import Watcher
from donewatch.disk import files
from donewatch.disk.places import make_private_folder, open_private
from donewatch.errors import ConfigError, explain
from donewatch.logs import log
from donewatch.state import damage, database, ignore_before
from donewatch.state.lock import Lock

TICK_SECONDS = 1.5
"""Waking up is most of the cost at rest. This still takes up an edit, or notices an exit, within 2 s."""
RECOVERY_SECONDS = 2.0
_PRUNE_SECONDS = 86400.0
_CLOCK_JUMP_SECONDS = 2.0
_STUCK = Alert(
    "donewatch: a disk hangs",
    "a disk hangs in the middle of a comparison of sessions with their copies, so no update is made",
    "Events still make their copies. Reconnect or unmount the disk.",
)

# On macOS the folder also holds the config and the archive, which are not the daemon's to put back.
_SMALL_FILES = (ignore_before.NAME, "archives/*", "note-folders/*")


class Daemon:
    def __init__(
        self,
        config: Config,
        source: ConfigSource,
        runner: Runner,
        lock: Lock,
        supervisor: Supervisor,
        problems: Problems,
    ) -> None:
        self._config, self._source = config, source
        self._runner, self._inbox = runner, runner.inbox
        self._lock, self._supervisor, self._problems = lock, supervisor, problems
        self._state_folder = StateFolder(runner.state)
        self._watcher = Watcher(self._inbox.hint, self._inbox.request_sweep)
        self._pipeline: Pipeline | None = None
        self._next_tick = self._next_prune = 0.0
        self._clock_offset = time.time() - time.monotonic()

    def run(self) -> None:
        try:
            while not self._inbox.stops:
                try:
                    self._pipeline = self._pipeline or self._build_pipeline()
                    self._runner.turn(self._pipeline, self._next_chore(self._pipeline))
                    self._do_chores(self._pipeline)
                except sqlite3.DatabaseError as error:
                    self._survive(error)
        except BaseException:
            self._pipeline = None  # Its cursors may be ahead of the store, so they must not be saved.
            raise
        finally:
            self._stop()

    def _build_pipeline(self) -> Pipeline:
        self._keep_state_folder()
        begin_watching(self._config, self._runner.store, self._supervisor.feed)
        pipeline = self._runner.pipeline(self._config)
        self._watcher.follow_roots(pipeline, force=True)
        self._inbox.wants_sweep = False
        pipeline.sweep.request()
        announce_config(self._config, pipeline.roots, self._lock, self._supervisor)
        return pipeline

    def _next_chore(self, pipeline: Pipeline) -> float:
        next_check = self._watcher.next_check(pipeline)
        return min(self._next_tick, next_check, self._source.reload_at, self._supervisor.next_feed)

    def _do_chores(self, pipeline: Pipeline) -> None:
        now = time.monotonic()
        if self._inbox.wants_sweep:
            self._inbox.wants_sweep = False
            pipeline.sweep.request()
        if now >= self._next_tick:
            self._next_tick = now + TICK_SECONDS
            if not self._keep_state_folder():
                return
            self._tick(pipeline)
        if now >= self._watcher.next_check(pipeline):
            with self._runner.store.transaction():
                pipeline.check_clients(thoroughly=True)
            pipeline.observer.tidy()
            self._state_folder.remember_small_files()
            self._watcher.check_for_lost_events(pipeline)
        if now >= self._source.reload_at or self._inbox.wants_reload:
            self._reload(pipeline)
        self._supervisor.feed()

    def _tick(self, pipeline: Pipeline) -> None:
        """This runs for years, so usually each step is a single system call."""
        store = self._runner.store
        self._source.poll()
        self._watcher.follow_roots(pipeline)
        self._problems.set("watch", self._watcher.events.problem)
        self._problems.set("copies", _STUCK.problem if pipeline.standing_order.is_stuck else None, _STUCK)
        self._problems.set("crash", self._runner.warnings.crash)
        offset, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        # The monotonic clock stands still during sleep, so waking up shows as a jump too.
        has_clock_jumped = abs(offset - self._clock_offset) > _CLOCK_JUMP_SECONDS
        if has_clock_jumped:
            pipeline.sweep.request()
            pipeline.standing_order.note_clock_jump()
        with store.transaction():
            pipeline.tailer.save_idle()
            pipeline.check_clients()
            # A command may have queued deliveries. If the config was just edited, it means the new one.
            if has_clock_jumped or (not self._source.is_changing and store.changed_by_others()):
                pipeline.deliverer.reconsider()
            if time.monotonic() >= self._next_prune:
                self._next_prune = time.monotonic() + _PRUNE_SECONDS
                store.prune(time.time())
        if "store" in self._problems and not pipeline.is_reading:
            with store.transaction():  # Only a write proves that the outage is over.
                store.settings.set("recovered at", time.time())
            self._problems.set("store", None)
            log.info("store.recovered")

    def _keep_state_folder(self) -> bool:
        """Returns False if the database was deleted or replaced. The pipeline is then dropped."""
        if not self._state_folder.has_changed():
            return True
        self._lock.renew()  # If another daemon has taken the new lock first, this one ends here.
        if self._runner.rescue_store():
            self._state_folder.restore_small_files()
            self._pipeline = None
        self._state_folder.remember_small_files()
        return self._pipeline is not None

    def _reload(self, pipeline: Pipeline) -> None:
        self._inbox.wants_reload = False
        try:
            config = self._source.reload(had_file=self._config.exists)
        except ConfigError as error:
            self._source.reject(error, has_old_config=True)
            return
        if config is None:
            return
        self._config, self._pipeline = config, None
        self._runner.flush(pipeline)
        if self._watcher.events.problem:
            self._watcher.events.reset()  # The user may have raised the limit on watches.
        self._pipeline = self._build_pipeline()
        log_config(config, "config.reloaded")

    def _survive(self, error: sqlite3.DatabaseError) -> None:
        """Nothing of a failed turn was stored, and no hook started. The next pipeline reads it again."""
        self._pipeline = None
        if damage.looks_like_damage(error):
            if self._runner.reopen_store(error):
                return
        elif not isinstance(error, sqlite3.OperationalError):
            raise error
        if "store" not in self._problems:  # One outage gets one alert, whichever errors follow the first.
            cause = f"cannot write to {self._runner.state} ({explain(error)})"
            problem = f"{cause}, so no hook runs. {damage.advice(error)}"
            log.error("store.failed", problem=problem)
            self._problems.set("store", problem, Alert(STATE_TITLE, problem))
        resume_at = time.monotonic() + RECOVERY_SECONDS
        while not self._inbox.stops and time.monotonic() < resume_at:
            self._supervisor.feed()
            self._inbox.wait(min(resume_at, self._supervisor.next_feed))

    def _stop(self) -> None:
        log.info("daemon.stopping")
        self._supervisor.stopping()
        self._watcher.events.close()
        try:
            self._runner.stop(self._pipeline)
        except sqlite3.DatabaseError as error:
            log.error(
                "store.failed", problem=f"{explain(error)}; the next start carries on from the last commit"
            )


class StateFolder:
    """Notices when the state folder is deleted under the daemon, and puts its small files back.

    Those are kept in memory for that purpose. The open connection still has the database.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = str(path)
        self._stamp: int | None = None
        self._small_files: dict[Path, bytes] = {}

    def has_changed(self) -> bool:
        """Whether a file was added to the folder or removed from it since the last call."""
        before, self._stamp = self._stamp, files.stamp_of(self._name)
        return before != self._stamp or before is None

    def remember_small_files(self) -> None:
        """Some say that an archive has been used. Without them, it could be made on the wrong disk."""
        with suppress(OSError):
            paths = (path for pattern in _SMALL_FILES for path in self._path.glob(pattern))
            found = {path: path.read_bytes() for path in paths if path.is_file()}
            if (self._path / database.NAME).exists():  # Otherwise the folder is being deleted.
                self._small_files = found

    def restore_small_files(self) -> None:
        for path, data in self._small_files.items():
            make_private_folder(path.parent)
            with suppress(FileExistsError), open(path, "xb", opener=open_private) as file:
                file.write(data)
