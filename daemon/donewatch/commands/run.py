from pathlib import Path

import click

from donewatch.commands.terminal import options
from donewatch.common import places
from donewatch.common.text import inert
from donewatch.pipeline.runtime import start


@click.command("run")
@click.option(
    "--root", "roots", type=options.PATH, multiple=True, metavar="DIR", help="Watch this, not `roots`."
)
@click.option(
    "--exec",
    "script",
    metavar="CMD",
    help="Run only this shell hook, in the config's folder, with throwaway state. Safe beside the service.",
)
@click.option("--once", is_flag=True, help="Catch up, deliver what is due and exit: 1 if a hook failed.")
@click.option("--wait-for-config", is_flag=True, help="With a wrong config, alert and wait. For the service.")
@click.option("--log-format", type=click.Choice(["console", "json"]), default="console", show_default=True)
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
