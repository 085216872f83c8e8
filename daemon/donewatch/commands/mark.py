from pathlib import Path

import click

from donewatch.commands.shared import marks
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say
from donewatch.common import places


@click.command("mark")
@click.argument(
    "sessions", nargs=-1, required=True, metavar="SESSION...", shell_complete=options.complete_live_session
)
@click.option("--note", default="", metavar="TEXT", help="The text after /done, with any #tags.")
@click.option("--command", "name", metavar="NAME", help="Mark them with /NAME, and not with /done.")
@options.config
def command(sessions: tuple[str, ...], note: str, name: str | None, config_path: Path | None) -> None:
    """Mark sessions done, as if you had typed /done.

    It appends one line to each transcript, which Claude Code ignores. Your hooks then run as usual.

    \b
    Examples:
      donewatch list --state unmarked --since 7d
      donewatch mark 3821dc0d --note "shipped #billing"
    """
    config, state = options.load(config_path), places.state_folder()
    name = marks.chosen_command(config, name)
    for transcript in marks.find_transcripts(config, sessions):
        marks.mark(config, state, transcript, name, note)
        say("marked", transcript.stem)
    if not marks.has_ever_watched(state):
        say(
            "note",
            "the daemon has never run, so no hook fires for this. `donewatch replay SESSION` runs them.",
        )
