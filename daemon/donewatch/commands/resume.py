"""Carries on with a session in Claude Code, and restores it first if only an archive has it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from donewatch.claude import folders
from donewatch.claude.roots import Root, Roots
from donewatch.commands import restore
from donewatch.commands.catalog import finder, scan
from donewatch.commands.shared.open_sessions import is_open_in_a_client
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import warn
from donewatch.common import copying, places
from donewatch.common.errors import UserError
from donewatch.config import Config


@click.command("resume")
@click.argument("session", shell_complete=options.complete_session)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS]")
@options.config
def command(session: str, arguments: tuple[str, ...], config_path: Path | None) -> None:
    """Carry on with a session, live or archived.

    SESSION is an id or its beginning. It starts `claude --resume` in the session's directory, with any
    ARGS. If only an archive has the session, it is restored first. A session that is open in Claude Code
    is refused.

    \b
    Examples:
      donewatch resume 3821dc0d
      donewatch resume 3821dc0d -- --model haiku
    """
    start(prepare(options.load(config_path), places.state_folder(), session, warn), arguments)


def prepare(config: Config, state: Path, given: str, complain: finder.Complain) -> restore.Restored:
    """Afterwards the session is in a root, and no client has it open."""
    found = finder.find_session(config, given, complain=complain)
    if is_open_in_a_client(config, state, found.session_id):
        raise UserError(
            f"{found.session_id[:8]} is open in Claude Code. Carry on there, or quit that one first."
        )
    live = [path for path in found.live if not found.named or copying.is_same(path, found.named)]
    if not live:
        restored = restore.restore(config, state, given, None, complain)
        return restored._replace(notes=[f"restored {places.tilde(restored.path)}", *restored.notes])
    path = live[0]
    root = Roots(config.roots).holding(str(path)) or Root.at(folders.root_of(path))
    cwds = restore.working_directories(path, scan.read_session(path, config.commands))
    return restore.ready_to_resume(path, root, cwds, [])


def start(ready: restore.Restored, arguments: Sequence[str] = ()) -> NoReturn:
    for note in ready.notes:
        warn(note)
    sys.stdout.flush()
    ready.resumption.become_the_client(arguments)
    click.echo(ready.resumption.shell_command(arguments))
    raise UserError("`claude` is not on the PATH. Run the command above in a shell that has it.")
