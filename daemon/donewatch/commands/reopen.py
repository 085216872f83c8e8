"""Takes a session's marker back from the shell."""

import time
from pathlib import Path

import click

from donewatch.claude import names, own_records
from donewatch.commands import catalog
from donewatch.commands.catalog import finder
from donewatch.commands.shared import marks
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say
from donewatch.common import places
from donewatch.common.errors import UserError
from donewatch.config import Config


@click.command("reopen")
@click.argument("session", shell_complete=options.complete_live_session)
@options.config
def command(session: str, config_path: Path | None) -> None:
    """Take a /done back.

    It appends one line to the transcript, which Claude Code ignores. If the marker had fired,
    `reopened` fires, and the session's waiting `closed` scripts are cancelled.

    \b
    Example:
      donewatch reopen 3821dc0d
    """
    config = options.load(config_path)
    (transcript,) = marks.find_transcripts(config, [session])
    if reopen(config, places.state_folder(), transcript):
        say("reopened", names.session_id(transcript))
    else:
        say("note", f"{names.session_id(transcript)} is already reopened")


def reopen(config: Config, state: Path, transcript: Path) -> bool:
    """Returns False if the session was reopened already."""
    row = catalog.describe_file(config, state, transcript, finder.ignore)
    if (marker := row.marker) is None:
        raise UserError(f"{row.info.session_id} is not marked, so there is nothing to take back.")
    if row.state == "done":
        # A record that is dated before the marker would be taken for an old one that was appended again.
        at = max(time.time(), (marker.time or 0) + 0.002)
        line = own_records.line(own_records.REOPEN, marker.name, "", at, marker.cwd, marker.git_branch)
        marks.append(transcript, line)
    return row.state == "done"
