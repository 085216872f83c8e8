"""Marks sessions done from the shell."""

from pathlib import Path

import click

from donewatch.actions.mark import chosen_command, find_transcripts, has_ever_watched, mark
from donewatch.claude import names
from donewatch.cli import options
from donewatch.disk import places
from donewatch.terminal.output import say


@click.command("mark")
@click.argument(
    "sessions", nargs=-1, required=True, metavar="SESSION...", shell_complete=options.complete_live_session
)
@click.option("--note", default="", metavar="TEXT", help="The text after /done, with any #tags.")
@click.option("--command", "name", metavar="NAME", help="Mark them with /NAME, and not with /done.")
@click.option("--quiet", is_flag=True, help="Run no hook, and date each session by its last activity.")
@options.config
def command(
    sessions: tuple[str, ...], note: str, name: str | None, quiet: bool, config_path: Path | None
) -> None:
    """Mark sessions done, as if you had typed /done.

    SESSION is an id or its beginning. It appends one line to each transcript, which Claude Code ignores.
    Your hooks then run as usual.

    \b
    Examples:
      donewatch list --state unmarked --since 7d
      donewatch mark 3821dc0d --note "shipped #billing"
      donewatch list --state unmarked --until 3w --ids | xargs donewatch mark --quiet
    """
    config, state = options.load(config_path), places.state_folder()
    name = chosen_command(config, name)
    for transcript in find_transcripts(config, sessions):
        mark(config, state, transcript, name, note, is_quiet=quiet)
        say("marked", names.session_id(transcript))
    if not (quiet or has_ever_watched(state)):
        say(
            "note",
            "the daemon has never run, so no hook fires for this. `donewatch replay SESSION` runs them.",
        )
