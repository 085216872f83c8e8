"""The `donewatch` command, which imports the file of a subcommand only when that is used."""

import importlib
import io
import os
import sys
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import click

from donewatch import __version__
from donewatch.disk import places
from donewatch.errors import UserError, explain
from donewatch.state.store import explained
from donewatch.text import inert

COMMANDS = (
    *("install", "status", "doctor", "browse", "list", "search", "show", "resume", "report", "history"),
    *("test", "mark", "reopen", "retry", "replay", "restore", "forget", "run", "demo", "uninstall"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click would suggest only among commands that are imported already."""
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            nearest = "".join(
                f" Did you mean '{name}'?" for name in get_close_matches(args[0].lower(), COMMANDS, 1)
            )
            ctx.fail(f"No such command {args[0]!r}.{nearest}")
        return super().resolve_command(ctx, args)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        """Turns a failure into a message and an exit code. click itself ends quietly on a broken pipe."""
        _replace_closed_streams()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        try:
            with explained(places.state_folder()):
                return super().main(*arguments, **keywords)
        except (UserError, OSError) as error:
            with suppress(OSError):
                click.echo(f"donewatch: {inert(explain(error))}", err=True)
            sys.exit(getattr(error, "exit_code", 1))
        finally:
            _drop_unwritable_output()


def _replace_closed_streams() -> None:
    """Python has None for a stream that was closed at the start, as by `>&-`. It becomes /dev/null.

    In this order each one gets its own descriptor back, so that no file can take that number later.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, errors="replace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def _drop_unwritable_output() -> None:
    """Otherwise Python tries to write it once more as it exits, and then changes the exit code to 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="donewatch %(version)s")
def cli() -> None:
    """Runs your hooks when you type /done in Claude Code.

    \b
    Examples:
      donewatch demo                 see it work, on a temporary folder
      donewatch install              add /done, a config and the user service
      donewatch browse               find an old session, and resume it
      donewatch report               what did you do this week?
      donewatch doctor               why does nothing happen?
    """
