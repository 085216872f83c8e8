"""The command line. Each command has a file, which is imported only when the command is used."""

import importlib
import io
import sys
from typing import Any

import click

from donewatch import __version__, places
from donewatch.errors import UserError, explain
from donewatch.store import explained
from donewatch.text import inert

COMMANDS = (
    *("install", "status", "doctor", "list", "history", "test"),
    *("retry", "replay", "restore", "run", "demo", "uninstall"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        try:
            with explained(places.state_folder()):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            click.echo(f"donewatch: {inert(explain(error))}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="donewatch %(version)s")
def cli() -> None:
    """Runs your hooks when you type /done in Claude Code.

    \b
    Examples:
      donewatch demo                 see it work, on a temporary folder
      donewatch install              add /done, a config and the user service
      donewatch list --since 7d      the sessions that you finished this week
      donewatch doctor               why does nothing happen?
    """
