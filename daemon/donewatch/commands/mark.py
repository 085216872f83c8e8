"""Marks sessions done from the shell."""

import time
from pathlib import Path

import click

from donewatch.claude import names, own_records, reading
from donewatch.commands import catalog
from donewatch.commands.catalog import finder
from donewatch.commands.shared import marks
from donewatch.commands.terminal import options
from donewatch.commands.terminal.output import say
from donewatch.common import places
from donewatch.common.errors import UserError
from donewatch.config import Config
from donewatch.kept.store import Store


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
    for transcript in marks.find_transcripts(config, sessions):
        mark(config, state, transcript, name, note, is_quiet=quiet)
        say("marked", names.session_id(transcript))
    if not (quiet or has_ever_watched(state)):
        say(
            "note",
            "the daemon has never run, so no hook fires for this. `donewatch replay SESSION` runs them.",
        )


def chosen_command(config: Config, name: str | None) -> str:
    if name is None:
        return "done" if "done" in config.commands else config.commands[0]
    if (name := name.removeprefix("/")) not in config.commands:
        raise UserError(
            f'"{name}" is not in `commands`, so it would mark nothing. Choose one of: '
            f"{', '.join(config.commands)}; or add it to `commands` in {config.file}."
        )
    return name


def mark(
    config: Config, state: Path, transcript: Path, name: str, note: str, *, is_quiet: bool = False
) -> None:
    marks.refuse_old_daemon(state, is_quiet=is_quiet)
    if (last := reading.last_activity(transcript)) and last.cwd:
        place: tuple[str | None, str | None] = last.cwd, last.git_branch
    else:
        outline = catalog.describe_file(config, state, transcript, finder.ignore).outline
        place = outline.began_in, outline.first_branch
    if is_quiet:
        done_at = last.time if last else transcript.stat().st_mtime
        line = own_records.line(own_records.QUIET_MARK, name, note, time.time(), *place, done_at)
    else:
        line = own_records.line(own_records.MARK, name, note, time.time(), *place)
    marks.append(config, state, transcript, line)


def has_ever_watched(state: Path) -> bool:
    """Before the daemon's first run, a mark is an old marker, and fires nothing."""
    with Store.reading(state) as store:
        return bool(store.cursors.watched_since())
