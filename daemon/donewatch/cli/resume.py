"""Carries on with a session in Claude Code, and restores it first if only an archive has it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from donewatch.actions.resume import Ready, prepare
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.errors import UserError
from donewatch.terminal.output import warn


@click.command("resume")
@click.argument("session", shell_complete=options.complete_session)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
@options.configured
def command(session: str, arguments: tuple[str, ...], config: Config, state: Path) -> None:
    """Carry on with a session, live or archived.

    SESSION is an id or its beginning. It starts `claude --resume` in the session's directory, with any
    ARGS. If only an archive has the session, it is restored first, and a stale live file is brought up to
    date. A session that is open in Claude Code is refused, unless ARGS has --fork-session.

    \b
    Examples:
      donewatch resume 3821dc0d
      donewatch resume 3821dc0d -- --model haiku
    """
    start(prepare(config, state, session, warn, arguments), arguments)


def start(ready: Ready, arguments: Sequence[str] = ()) -> NoReturn:
    for note in ready.notes:
        warn(note)
    if hint := ready.resumption.hint_that_is_left_out(arguments):
        warn(f"your --settings cannot carry this hint to Claude, so paste it in if it is needed: {hint}")
    sys.stdout.flush()
    ready.resumption.become_the_client(arguments)
    click.echo(ready.resumption.shell_command(arguments))
    raise UserError("`claude` is not on the PATH. Run the command above in a shell that has it.")
