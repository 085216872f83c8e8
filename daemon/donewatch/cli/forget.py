import sys
from pathlib import Path

import click

from donewatch import places
from donewatch.cli import options
from donewatch.cli.output import say
from donewatch.commands import forget
from donewatch.errors import UserError
from donewatch.text import count


@click.command("forget")
@click.argument("session", shell_complete=options.complete_session)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.config
def command(session: str, yes: bool, config_path: Path | None) -> None:
    """Delete what donewatch keeps of a session.

    That is its copies, its Markdown files and its text in the state.
    It shows what it will remove, and asks. This cannot be undone. The live transcript stays.
    Exits 1 if an archive could not be reached.

    \b
    Example:
      donewatch forget 3821dc0d
    """
    config, state = options.load(config_path), places.state_folder()
    plan = forget.plan(config, state, session)
    say("session", plan.session_id)
    for path in plan.removable:
        say("remove", places.tilde(path))
    say("remove", "its title, notes, paths and hook output in the state")
    for text in plan.staying:
        say("stays", text)
    for text in plan.unreachable:
        say("problem", text)
    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UserError("nothing was removed, as there is no terminal to ask on. Add --yes to go ahead.")
        click.confirm("\nForget this session? It cannot be undone.", abort=True)

    done = forget.carry_out(config, state, plan)
    removed = count(len(done.removable), "file or folder", "files and folders")
    click.echo(f"\nRemoved {removed}, and the session's text in the state.")
    if done.unreachable:
        raise UserError(
            f"not all of it could be removed: {'; '.join(done.unreachable)}. Mend that, and run this again."
        )
