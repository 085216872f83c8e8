"""Takes a session's marker back from the shell."""

from pathlib import Path

import click

from donewatch.actions.mark import Marking
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.terminal.output import say, warn


@click.command("reopen")
@click.argument("session", shell_complete=options.complete_session)
@options.configured
def command(session: str, config: Config, state: Path) -> None:
    """Take a /done back.

    SESSION is an id or its beginning. It appends one line to the transcript, which Claude Code ignores.
    If the /done had fired, `reopened` fires. Shell hooks that still wait to run on the session's `closed`
    are cancelled, even if it was not done.

    \b
    Example:
      donewatch reopen 3821dc0d
    """
    marking = Marking(config, state, warn)
    (found,) = marking.find([session])
    session_id, outcome = found.session_id, marking.reopen(found)
    if outcome.state_before == "done":
        say("reopened", session_id)
    else:
        how = "not marked" if outcome.state_before == "unmarked" else "already reopened"
        say("note", f"{session_id} is {how}")
    if outcome.has_cancelled:
        say("cancelled", "its waiting `closed` scripts")
