"""Checks everything that a typed `/done` needs in order to reach a hook. It changes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from donewatch import config as configuration
from donewatch.commands import service
from donewatch.commands.doctor import client, command_files, copies, daemon, drift, hooks, watching
from donewatch.commands.doctor.finding import Finding, note, ok, problem
from donewatch.commands.service import privacy
from donewatch.commands.service.manager import Manager
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say
from donewatch.common import places
from donewatch.common.errors import ConfigError
from donewatch.common.places import tilde
from donewatch.common.text import count
from donewatch.kept.store import lock


@click.command("doctor")
@options.config
def command(config_path: Path | None) -> None:
    """Find what is wrong with the set-up, and the fix.

    Exits 1 if there is a problem. Run it in a project to check that project's commands too.

    \b
    Example:
      donewatch doctor
    """
    file, manager = options.config_file(config_path), service.local_manager()
    problems = 0
    for finding in examine(file, places.state_folder(), manager, must_exist=bool(config_path)):
        problems += finding.level == "problem"
        say(finding.level, f"{finding.check}: {finding.text}", width=9)
        if finding.fix:
            say("", f"→ {finding.fix}", width=9)
    click.echo(f"\n{count(problems, 'problem')}." if problems else "\nAll is well.")
    click.get_current_context().exit(1 if problems else 0)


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
        yield problem(
            "config", str(error), "Correct the file. The installed service then continues by itself."
        )
    yield from daemon.service(manager, launch, running)
    yield from daemon.same_folders(config_file, state, launch, running)
    yield from daemon.stored_state(state, manager, running)
    if config is None:
        return

    search_path = running.search_path if running else launch.environment.get("PATH") if launch else None
    recent = drift.recent_transcripts(config)
    projects = client.project_settings_folders(config, [Path.cwd(), *drift.directories(recent)])
    yield from daemon.waiting_to_close(config, state)
    yield from watching.roots(config, running)
    yield from client.transcripts_are_written(config, projects)
    yield from command_files.check(config, projects)
    yield from client.instant_commands(config, projects, drift.latest_version(recent))
    yield from drift.check(config, recent)
    yield from hooks.check(config, search_path or os.environ.get("PATH", os.defpath))
    if launch and (warning := privacy.warning(config, manager)):
        yield note("privacy", warning, privacy.fix())
    yield from hooks.notifications(config)
    yield from copies.sessions_are_kept(config, state)
