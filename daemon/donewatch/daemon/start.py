"""What `donewatch run` does: takes the lock, and runs the daemon or one catch-up."""

import ctypes
import importlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from donewatch import logs
from donewatch.config import loading
from donewatch.config.settings import Config
from donewatch.daemon import problems
from donewatch.daemon.main_loop import Daemon
from donewatch.daemon.reloading import ConfigSource
from donewatch.daemon.reporting import Supervisor, log_config
from donewatch.daemon.runner import Inbox, Runner
from donewatch.delivery.workers import Outcome
from donewatch.disk import places
from donewatch.errors import AlreadyRunningError, UserError, explain
from donewatch.hooks.shell import ShellHook
from donewatch.state import lock
from donewatch.state.store import explained

_IMPORTED_LATE = (
    "donewatch.hooks.process",
    "donewatch.worker",
    "psutil",
    "encodings.unicode_escape",
    "encodings.utf_8_sig",
    *(["jeepney.io.blocking"] if sys.platform == "linux" else []),
)
"""Other commands start sooner without these. The daemon loads them at once, as an upgrade may remove them."""
_M_ARENA_MAX = -8


class RunOptions(NamedTuple):
    config_file: Path
    must_exist: bool
    roots: list[Path]
    script: str | None
    once: bool
    wait_for_config: bool
    log_format: str
    log_file: Path | None


def run(options: RunOptions, show: Callable[[str], None]) -> bool:
    """Returns False if a hook has failed during a catch-up. `show` is given the output of `script`."""
    for module in _IMPORTED_LATE:
        importlib.import_module(module)
    # glibc gives threads heaps of their own, and keeps what is freed in each: half as much memory again.
    if mallopt := getattr(ctypes.pythonapi, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
    logs.configure(options.log_format, options.log_file)
    supervisor = Supervisor()
    try:
        return _run(options, supervisor, show)
    except Exception as error:
        supervisor.status(explain(error))
        if options.log_file:  # The log file is where the user will look.
            logs.log.error("daemon.failed", error=explain(error), exc_info=not isinstance(error, UserError))
        raise


def _run(options: RunOptions, supervisor: Supervisor, show: Callable[[str], None]) -> bool:
    succeeded = True

    def on_outcome(outcome: Outcome) -> None:
        nonlocal succeeded
        succeeded &= outcome.result.verdict != "failed"
        if options.script:
            show(outcome.result.output)

    with ExitStack() as stack:
        inbox = stack.enter_context(Inbox.taking_signals())
        current_problems = problems.Problems(supervisor)
        source = ConfigSource(options.config_file, partial(_load, options), current_problems)
        is_service = options.wait_for_config and not options.once
        config = source.load_when_valid(inbox, supervisor) if is_service else _load(options)
        if config is None:
            return True
        state = places.state_folder()
        if options.script:
            state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="donewatch-")))
        with _alerting(state) if is_service else nullcontext(), explained(state):
            own_lock = current_problems.lock = stack.enter_context(lock.acquire(state))
            runner = Runner(state, inbox, on_outcome)
        stack.enter_context(explained(state))
        log_config(config, "daemon.starting")
        if options.once:
            runner.catch_up(config)
            return succeeded
        Daemon(config, source, runner, own_lock, supervisor, current_problems).run()
        return True


@contextmanager
def _alerting(state: Path) -> Iterator[None]:
    """Nobody reads a service's error, so a state that it cannot open is told on the desktop."""
    try:
        yield
    except AlreadyRunningError:
        raise
    except (UserError, OSError) as error:
        problems.tell_of_failed_start(state, explain(error))
        raise
    problems.note_good_start(state)


def _load(options: RunOptions) -> Config:
    config = loading.load(options.config_file, must_exist=options.must_exist, roots=options.roots)
    if options.script:
        return msgspec.structs.replace(config, hooks={"exec": ShellHook(command=options.script)})
    return config
