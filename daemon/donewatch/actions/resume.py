"""Gets a session ready for `claude --resume`, and works out how the client is to be started."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from donewatch.actions.restore import LiveFile, Restorer
from donewatch.catalog import outlines
from donewatch.catalog.finder import Catalog, Complain
from donewatch.claude import names, reading, resume
from donewatch.config.settings import Config
from donewatch.disk.places import tilde
from donewatch.errors import UserError


class Ready(NamedTuple):
    resumption: resume.Resumption
    notes: list[str]
    """What to tell the user."""


def prepare(
    config: Config, state: Path, given: str, complain: Complain, arguments: Sequence[str] = ()
) -> Ready:
    """Afterwards the session is in a root, and up to date. `arguments` are those for the client."""
    found, restorer = Catalog(config, complain).find(given), Restorer(config, state)
    is_open = restorer.is_open(found.session_id)
    if is_open and not resume.makes_a_fork(arguments):
        raise UserError(
            f"{found.session_id[:8]} is open in Claude Code. Carry on there, quit that one first, or add "
            "`-- --fork-session` to go on in a fork."
        )
    if found.live:
        return ready(config, restorer.bring_up_to_date(found, may_replace=not is_open))
    live = restorer.restore(found)
    return ready(config, live._replace(notes=[f"restored {tilde(live.path)}", *live.notes]))


def ready(config: Config, live: LiveFile) -> Ready:
    session, last = outlines.read_session(live.path, config.commands), reading.last_activity(live.path)
    cwds = filter(None, (*session.directories, last.cwd if last else None))
    directory, notes = resume.directory_of(live.path.parent.name, cwds), list(live.notes)
    if directory and not directory.exists:
        notes.append(f"its directory {directory.path} is gone, so it resumes wherever you run the command")
    return Ready(resume.Resumption(names.id_as_spelled(live.path), live.root.claude_folder, directory), notes)
