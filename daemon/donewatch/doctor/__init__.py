"""Checks everything that a typed `/done` needs in order to reach a hook. It changes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from donewatch import config as configuration
from donewatch.doctor import claude, daemon, drift, hooks, watching
from donewatch.doctor.finding import Finding, ok, problem
from donewatch.errors import ConfigError
from donewatch.places import tilde
from donewatch.service.manager import Manager
from donewatch.store import lock


def examine(config_file: Path, state: Path, manager: Manager, *, must_exist: bool) -> Iterator[Finding]:
    launch = manager.installed()
    # The service may use another state folder than this shell does, so look for the daemon in both.
    service_state = launch and launch.environment.get("DONEWATCH_STATE_DIR")
    holder = lock.holder(state) or (lock.holder(Path(service_state)) if service_state else None)
    running = holder if holder and holder.ready else None

    config = None
    try:
        config = configuration.load(config_file, must_exist=must_exist)
        yield ok("config", tilde(config_file) if config.exists else "there is no file, so the defaults apply")
    except ConfigError as error:
        yield problem("config", str(error), "Edit it. If the service has stopped, run `donewatch install`.")
    yield from daemon.service(manager, launch, running)
    yield from daemon.same_folders(config_file, state, launch, running)
    yield from daemon.stored_state(state, running)
    if config is None:
        return

    search_path = running.path if running else launch.environment.get("PATH") if launch else None
    recent = drift.recent_transcripts(config)
    yield from watching.roots(config, running)
    yield from claude.command_files(config, [Path.cwd(), *drift.directories(recent)])
    yield from drift.check(config, recent)
    yield from hooks.programs(config, search_path or os.environ.get("PATH", os.defpath))
    yield from hooks.notifications(config)
    yield from claude.clean_up(config)
