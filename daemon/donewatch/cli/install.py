"""The `install` command. `service` writes the files and starts the daemon."""

from pathlib import Path

import click

from donewatch.cli import options
from donewatch.config import loading
from donewatch.disk import places
from donewatch.doctor import client
from donewatch.install import first_copies, plan, setup
from donewatch.install.manager import Manager
from donewatch.state import lock
from donewatch.terminal.output import quote, say


@click.command("install")
@click.option("--archive", is_flag=True, help="Add a hook that keeps a copy of every done session.")
@click.option(
    "--archive-all", is_flag=True, help="Add a hook that keeps a copy of every session, done or not."
)
@click.option(
    "--instant/--no-instant",
    default=None,
    help="Make /done cost no model turn, or undo that. Later installs keep your choice.",
)
@click.option("--no-service", is_flag=True, help="Write the other files, but install no service.")
@click.option("--dry-run", is_flag=True, help="Show what would be written, and change nothing.")
@options.config
def command(
    archive: bool,
    archive_all: bool,
    instant: bool | None,
    no_service: bool,
    dry_run: bool,
    config_path: Path | None,
) -> None:
    """Add /done, a config and the user service.

    With --archive or --archive-all, it also copies the sessions that you already have. Run it again
    after an upgrade. It never overwrites a file that you wrote or edited.

    \b
    Examples:
      donewatch install --instant --archive-all
      donewatch install --dry-run
    """
    config, state = loading.load(options.config_file(config_path)), places.state_folder()
    choices = plan.Choices(archive, archive_all, instant)
    local = setup.local_manager()
    manager = local if not no_service and local.is_available() else None
    wants_copies = (archive or archive_all) and first_copies.has_sessions(config)
    if dry_run:
        _show(plan.steps(config, state, manager, choices))
        if wants_copies:
            first_copies.show_plan(config, takes_all=archive_all)
    else:
        setup.install(config, state, manager, choices, say)
    if manager is None:
        say("note", _why_no_service(local, no_service))
    if dry_run:
        return
    checks = client.transcripts_are_written, client.commands_are_known, client.instant_commands
    for finding in (finding for check in checks for finding in check(config, []) if finding.level != "ok"):
        say("note", f"{finding.text}. {finding.fix}")
    if wants_copies:
        first_copies.copy(config, state, config_path)
    if client.stopping_commands():
        return
    if not plan.wants_instant(config, choices) and instant is None:
        say("tip", "`donewatch install --instant` makes /done cost no model turn.")
    click.echo("\nType /done in Claude Code when a session is finished.")
    if instant:
        click.echo("It is instant in the sessions that you start from now on.")
    if manager is None and not lock.holder(state):
        click.echo("Start the daemon first: markers from before its first run do not fire.")


def _show(steps: list[plan.Step]) -> None:
    for step in steps:
        changes = step.action not in ("keep", "unchanged")
        say(f"would {step.action if changes else 'keep'}", places.tilde(step.path), width=14)
        quote(step.text if changes else "", 2)


def _why_no_service(manager: Manager, was_declined: bool) -> str:
    if manager.file.exists():
        why = "you gave --no-service" if was_declined else f"this shell cannot reach {manager.name}"
        return f"{why}, so the installed service was not restarted."
    why = "the service was not installed" if was_declined else f"there is no {manager.name} user session here"
    return f"{why}. Keep `donewatch run` running yourself, or have cron call `donewatch run --once`."
