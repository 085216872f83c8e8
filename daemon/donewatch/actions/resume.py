"""Gets a session ready for `claude --resume`, and works out how the client is to be started."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from donewatch.actions.restore import LiveFile, Restorer
from donewatch.catalog import outlines
from donewatch.catalog.finder import Catalog, SessionFiles
from donewatch.claude import names, reading, resume
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk.places import tilde
from donewatch.errors import Complain, UserError
from donewatch.sessions.session import Session


class Ready(NamedTuple):
    resumption: resume.Resumption
    notes: list[str]
    """What to tell the user."""


def prepare(
    config: Config, state: Path, given: str, complain: Complain, arguments: Sequence[str] = ()
) -> Ready:
    """Afterwards the session is in a root, and up to date. `arguments` are those for the client."""
    catalog, restorer = Catalog(config, complain), Restorer(config, state)
    asked = catalog.find(given)
    found, session = _latest_successor(config, catalog, asked, complain)
    is_open = restorer.is_open(found.session_id, str(found.live[0]) if found.live else "", session)
    if is_open and not resume.makes_a_fork(arguments):
        claude_folders = (root.claude_folder for root in Roots(config.roots).all)
        attach = resume.command_to_attach(claude_folders, {asked.session_id, found.session_id})
        advice = (
            f", in the background. Open it with `{attach}`"
            if attach
            else ". Carry on there, quit that one first"
        )
        raise UserError(
            f"{found.session_id[:8]} is open in Claude Code{advice}, "
            "or add `-- --fork-session` to go on in a fork."
        )
    if found.live:
        return ready(config, restorer.bring_up_to_date(found, may_replace=not is_open))
    live = restorer.restore(found)
    return ready(config, live._replace(notes=[f"restored {tilde(live.path)}", *live.notes]))


def _latest_successor(
    config: Config, catalog: Catalog, found: SessionFiles, complain: Complain
) -> tuple[SessionFiles, Session]:
    """A session that has gone on in the background is resumed there, once that has a transcript."""
    seen = {found.session_id}
    while True:
        file = found.named or found.standing
        session = outlines.read_session(file, config.commands) if file else Session()
        if found.named or not session.is_left_behind or not session.successor or session.successor in seen:
            return found, session
        seen.add(session.successor)
        if (successor := catalog.files_of(session.successor)).standing is None:
            return found, session
        complain(f"{found.session_id[:8]} has gone on as {successor.session_id[:8]}, so that is resumed")
        found = successor


def ready(config: Config, live: LiveFile) -> Ready:
    session, last = outlines.read_session(live.path, config.commands), reading.last_activity(live.path)
    cwds = filter(None, (*session.directories, last.cwd if last else None))
    directory, notes = resume.directory_of(live.path.parent.name, cwds), list(live.notes)
    if directory and not directory.exists:
        notes.append(f"its directory {directory.path} is gone, so it resumes wherever you run the command")
    session_id, moved_output = names.id_as_spelled(live.path), resume.moved_output_of(live.path)
    return Ready(resume.Resumption(session_id, live.root.claude_folder, directory, moved_output), notes)
