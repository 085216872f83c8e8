"""Runs the daemon, or one catch-up, in the foreground."""

from pathlib import Path

import click

from donewatch.cli import options
from donewatch.daemon import start
from donewatch.disk import places
from donewatch.text import inert


@click.command("run")
@click.option(
    "--root",
    "roots",
    type=options.PATH,
    multiple=True,
    metavar="DIR",
    help="Watch this folder instead of the config's `roots`. May be repeated.",
)
@click.option(
    "--exec",
    "script",
    metavar="CMD",
    help="Run CMD for each /done, in the config's folder, and no other hook. It keeps no state, so it is "
    "safe beside the service.",
)
@click.option(
    "--once",
    is_flag=True,
    help="Read what is new, run the hooks that are due, and exit. Exits 1 if one failed.",
)
@click.option(
    "--wait-for-config",
    is_flag=True,
    help="If the config is wrong, show an alert and wait until it is mended. The service uses this.",
)
@click.option(
    "--log-format",
    type=click.Choice(["console", "json"]),
    default="console",
    show_default=True,
    help="Log lines for people, or one JSON object a line.",
)
@click.option("--log-file", type=options.PATH, help="Log to this file, rotated at 1 MiB, and not to stderr.")
@options.config
def command(
    roots: tuple[Path, ...],
    script: str | None,
    once: bool,
    wait_for_config: bool,
    log_format: str,
    log_file: Path | None,
    config_path: Path | None,
) -> None:
    """Run the daemon in the foreground.

    \b
    Examples:
      donewatch run
      donewatch run --exec 'echo "$DONEWATCH_PROJECT: $DONEWATCH_NOTE"'
      donewatch run --once --log-format json
    """
    if script is not None and not script.strip():
        raise click.BadParameter("give a command for /bin/sh.", param_hint="--exec")
    chosen = start.RunOptions(
        config_file=options.config_file(config_path),
        must_exist=config_path is not None,
        roots=[places.absolute(root) for root in roots],
        script=script,
        once=once,
        wait_for_config=wait_for_config,
        log_format=log_format,
        log_file=log_file and places.absolute(log_file),
    )
    succeeded = start.run(chosen, show=lambda text: click.echo(inert(text.expandtabs()), nl=False))
    click.get_current_context().exit(0 if succeeded else 1)
