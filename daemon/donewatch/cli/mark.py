"""Marks sessions done from the shell."""

from pathlib import Path

import click

from donewatch.actions.mark import Marking, chosen_command, has_ever_watched
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.terminal.output import say, warn
from donewatch.text import count


@click.command("mark")
@click.argument(
    "sessions", nargs=-1, required=True, metavar="SESSION...", shell_complete=options.complete_session
)
@click.option("--note", default="", metavar="TEXT", help="The text after /done, with any #tags.")
@click.option("--command", "name", metavar="NAME", help="Mark them with /NAME, and not with /done.")
@click.option("--quiet", is_flag=True, help="Run no hook, and date each session by its last activity.")
@options.configured
def command(
    sessions: tuple[str, ...], note: str, name: str | None, quiet: bool, config: Config, state: Path
) -> None:
    """Mark sessions done, as if you had typed /done.

    SESSION is an id or its beginning. It appends one line to each transcript, which Claude Code ignores.
    Your hooks then run as usual. A session that only an archive has is marked there, as with --quiet.

    \b
    Examples:
      donewatch list --state unmarked --since 7d
      donewatch mark 3821dc0d --note "shipped #billing"
      donewatch list --state unmarked --until 3w --ids | xargs donewatch mark --quiet
    """
    name = chosen_command(config, name)
    marking = Marking(config, state, warn)
    found = marking.find(sessions)
    for session in found:
        marking.mark(session, name, note, is_quiet=quiet)
        say("marked", session.session_id)
    if quiet:
        return
    if archived := sum(not session.live for session in found):
        say("note", f"no hook runs for {count(archived, 'session')} that only an archive has")
    if archived < len(found) and not has_ever_watched(state):
        say(
            "note",
            "the daemon has never run, so no hook fires for this. `donewatch replay SESSION` runs them.",
        )
