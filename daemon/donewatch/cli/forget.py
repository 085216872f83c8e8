"""Deletes what donewatch keeps of sessions: their copies, their notes and their text in the state."""

import sys
from pathlib import Path

import click

from donewatch.actions.forget import carry_out, make_plan
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import UserError
from donewatch.terminal.output import say
from donewatch.text import count


@click.command("forget")
@click.argument(
    "sessions", nargs=-1, required=True, metavar="SESSION...", shell_complete=options.complete_session
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.configured
def command(sessions: tuple[str, ...], yes: bool, config: Config, state: Path) -> None:
    """Delete what donewatch keeps of sessions.

    SESSION is an id, its beginning, or the path of a transcript or of a copy. It deletes the archived copies,
    the Markdown notes, and the session's text in the history and the search index.
    It shows what it will remove, and asks. This cannot be undone. The live transcript stays.
    Exits 1 if an archive could not be reached, or a file could not be removed.

    \b
    Example:
      donewatch forget 3821dc0d
    """
    plan = make_plan(config, state, sessions)
    for session_id in plan.session_ids:
        say("session", session_id)
    is_one = len(plan.session_ids) == 1
    for path in plan.removable:
        say("remove", places.tilde(path))
    say("remove", "its title, notes, paths and hook output in the state, and its text in the search index")
    for text in plan.staying:
        say("stays", text)
    for text in plan.unreachable:
        say("problem", text)
    if not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UserError("nothing was removed, as there is no terminal to ask on. Add --yes to go ahead.")
        which = "this session" if is_one else f"these {len(plan.session_ids)} sessions"
        click.confirm(f"\nForget {which}? It cannot be undone.", abort=True)

    done = carry_out(config, state, plan)
    removed = count(len(done.removable), "file or folder", "files and folders")
    whose = "session's" if is_one else "sessions'"
    click.echo(f"\nRemoved {removed}, and the {whose} text in the state.")
    if done.unreachable:
        raise UserError(
            f"not all of it could be removed: {'; '.join(done.unreachable)}. Mend that, and run this again."
        )
