from pathlib import Path

import click

from donewatch import config as configuration
from donewatch import places, service
from donewatch.cli import options
from donewatch.cli.output import quote, say
from donewatch.service import plan, setup


@click.command("install")
@click.option("--archive", is_flag=True, help="Add a hook that keeps a copy of every done session.")
@click.option("--no-service", is_flag=True, help="Write only the command file and the config.")
@click.option("--dry-run", is_flag=True, help="Show what would be written, and change nothing.")
@options.config
def command(archive: bool, no_service: bool, dry_run: bool, config_path: Path | None) -> None:
    """Add /done, a config and the user service.

    Run it again after an upgrade. It never overwrites a file that you wrote or edited.

    \b
    Examples:
      donewatch install --archive
      donewatch install --dry-run
    """
    config, state = configuration.load(options.config_file(config_path)), places.state_folder()
    local = service.local_manager()
    manager = local if not no_service and local.is_available() else None
    if dry_run:
        for step in plan.steps(config, state, manager, archive=archive):
            changes = step.action not in ("keep", "unchanged")
            say(f"would {step.action if changes else 'keep'}", places.tilde(step.path), width=14)
            quote(step.text if changes else "", 2)
    else:
        setup.install(config, state, manager, say, archive=archive)
    if manager is None and not no_service and local.file.exists():
        say("note", f"this shell cannot reach {local.name}, so the installed service was not restarted.")
    elif manager is None:
        why = "the service was not installed" if no_service else f"there is no {local.name} user session here"
        say(
            "note", f"{why}. Keep `donewatch run` running yourself, or have cron call `donewatch run --once`."
        )
    if not dry_run:
        click.echo("\nType /done in Claude Code when a session is finished.")
        if manager is None:
            click.echo("Start the daemon first: markers from before its first run do not fire.")
