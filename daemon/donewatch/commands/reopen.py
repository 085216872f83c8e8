"""Takes a session's marker back from the shell."""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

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
from donewatch.hooks import SCRIPT_TYPES
from donewatch.kept.store import Store
from donewatch.sessions.event import SessionState


@click.command("reopen")
@click.argument("session", shell_complete=options.complete_live_session)
@options.config
def command(session: str, config_path: Path | None) -> None:
    """Take a /done back.

    SESSION is an id or its beginning. It appends one line to the transcript, which Claude Code ignores.
    If the /done had fired, `reopened` fires. Shell hooks that still wait to run on the session's `closed`
    are cancelled, even if it was not done.

    \b
    Example:
      donewatch reopen 3821dc0d
    """
    config = options.load(config_path)
    (transcript,) = marks.find_transcripts(config, [session])
    session_id, outcome = names.session_id(transcript), reopen(config, places.state_folder(), transcript)
    if outcome.state_before == "done":
        say("reopened", session_id)
    else:
        state = "not marked" if outcome.state_before == "unmarked" else "already reopened"
        say("note", f"{session_id} is {state}")
    if outcome.has_cancelled:
        say("cancelled", "its waiting `closed` scripts")


class Reopening(NamedTuple):
    state_before: SessionState
    has_cancelled: bool


def reopen(config: Config, state: Path, transcript: Path) -> Reopening:
    marks.refuse_old_daemon(state)
    row = catalog.describe_file(config, state, transcript, finder.ignore)
    has_cancelled = _cancel_scripts(state, row.info.session_id)
    if (marker := row.marker) is None and not has_cancelled:
        raise UserError(f"{row.info.session_id} is not marked, so there is nothing to take back.")
    if marker and row.state == "done":
        # A record that is dated before the marker would be taken for an old one that was appended again.
        at = max(time.time(), (marker.time or 0) + 0.002)
        line = own_records.line(own_records.REOPEN, marker.name, "", at, marker.cwd, marker.git_branch)
        marks.append(config, state, transcript, line)
    return Reopening(row.state, has_cancelled)


def _cancel_scripts(state: Path, session_id: str) -> bool:
    """The daemon cannot do this for a session that is not done, as that gets no record."""
    with Store.reading(state) as store:
        if not store.deliveries.unfinished_closed(session_id, SCRIPT_TYPES):
            return False
    with closing(Store.open(state)) as store, store.transaction():
        return store.deliveries.cancel_closed(session_id, SCRIPT_TYPES, "the session was reopened")
