from pathlib import Path

import click

from donewatch.commands.shared import marks
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say
from donewatch.common import places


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
    if marks.reopen(config, places.state_folder(), transcript):
        say("reopened", transcript.stem)
    else:
        say("note", f"{transcript.stem} is already reopened")
