"""What `donewatch run` does: takes the lock, and runs the daemon or one catch-up."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from donewatch import config as configuration
from donewatch.common import logs, places
from donewatch.common.errors import UserError, explain
from donewatch.config import Config
from donewatch.hooks.shell import ShellHook
from donewatch.kept.store import explained, lock
from donewatch.pipeline.runtime.daemon import Daemon
from donewatch.pipeline.runtime.inbox import Inbox
from donewatch.pipeline.runtime.reloading import ConfigSource
from donewatch.pipeline.runtime.reporting import log_config
from donewatch.pipeline.runtime.runner import Runner
from donewatch.pipeline.runtime.supervisor import Supervisor
from donewatch.pipeline.stage5_delivery.workers import Outcome


class Request(NamedTuple):
    config_file: Path
    must_exist: bool
    roots: list[Path]
    script: str | None
    once: bool
    wait_for_config: bool
    log_format: str
    log_file: Path | None


def run(request: Request, show: Callable[[str], None]) -> bool:
    """Returns False if a hook has failed during a catch-up. `show` is given the output of `script`."""
    logs.configure(request.log_format, request.log_file)
    supervisor = Supervisor()
    try:
        return _run(request, supervisor, show)
    except Exception as error:
        supervisor.status(explain(error))
        if request.log_file:  # The log file is where the user will look.
            logs.log.error("daemon.failed", error=explain(error), exc_info=not isinstance(error, UserError))
        raise


def _run(request: Request, supervisor: Supervisor, show: Callable[[str], None]) -> bool:
    succeeded = True

    def on_outcome(outcome: Outcome) -> None:
        nonlocal succeeded
        succeeded &= outcome.result.verdict != "failed"
        if request.script:
            show(outcome.result.output)

    with ExitStack() as stack:
        inbox = stack.enter_context(Inbox.taking_signals())
        source = ConfigSource(request.config_file, partial(_load, request))
        # A unit that an older version wrote lacks the flag, so being started by systemd counts too.
        is_service = (request.wait_for_config or supervisor.is_present) and not request.once
        config = source.load_when_valid(inbox, supervisor) if is_service else _load(request)
        if config is None:
            return True
        state = places.state_folder()
        if request.script:
            state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="donewatch-")))
        stack.enter_context(explained(state))
        held = stack.enter_context(lock.acquire(state))
        runner = Runner(state, inbox, on_outcome)
        log_config(config, "daemon.starting")
        if request.once:
            runner.catch_up(config)
            return succeeded
        Daemon(config, source, runner, held, supervisor).run()
        return True


def _load(request: Request) -> Config:
    config = configuration.load(request.config_file, must_exist=request.must_exist, roots=request.roots)
    if request.script:
        return msgspec.structs.replace(config, hooks={"exec": ShellHook(command=request.script)})
    return config
