"""Runs every check of `doctor`, in the order in which the findings are printed."""

import os
from collections.abc import Iterator
from pathlib import Path

from donewatch.config import loading
from donewatch.disk.places import tilde
from donewatch.doctor import client, copies, daemon, hooks
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import ConfigError
from donewatch.install import launchd
from donewatch.install.manager import Manager
from donewatch.state import lock


def examine(config_file: Path, state: Path, manager: Manager, *, must_exist: bool) -> Iterator[Finding]:
    launch = manager.installed()
    # The service may use another state folder than this shell does, so look for the daemon in both.
    service_state = launch and launch.environment.get("DONEWATCH_STATE_DIR")
    holder = lock.holder(state) or (lock.holder(Path(service_state)) if service_state else None)
    running = holder if holder and holder.ready else None

    config = None
    try:
        config = loading.load(config_file, must_exist=must_exist)
        yield ok("config", tilde(config_file) if config.exists else "there is no file, so the defaults apply")
    except ConfigError as error:
        yield problem(
            "config", str(error), "Correct the file. The installed service then continues by itself."
        )
    yield from daemon.service(manager, launch, running)
    yield from daemon.same_folders(config_file, state, launch, running)
    yield from daemon.stored_state(state, manager, running)
    if config is None:
        return

    search_path = running.search_path if running else launch.environment.get("PATH") if launch else None
    recent = client.recent_transcripts(config)
    projects = client.project_settings_folders(config, [Path.cwd(), *client.recent_directories(recent)])
    yield from daemon.waiting_to_close(config, state)
    yield from daemon.roots(config, running)
    yield from client.transcripts_are_written(config, projects)
    yield from client.commands_are_known(config, projects)
    yield from client.instant_commands(config, projects, client.latest_version(recent))
    yield from client.format_is_known(config, recent)
    yield from hooks.check(config, search_path or os.environ.get("PATH", os.defpath))
    if launch and (warning := launchd.privacy_warning(config, manager)):
        yield note("privacy", warning, launchd.privacy_fix())
    yield from hooks.notifications(config)
    yield from copies.sessions_are_kept(config, state, has_daemon=running is not None)
