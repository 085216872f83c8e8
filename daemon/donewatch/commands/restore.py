"""Puts an archived session back where Claude Code can resume it. It never overwrites a file."""

import os
import re
import shlex
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from donewatch import catalog, places
from donewatch.archive import Archive, copying
from donewatch.config import Config
from donewatch.errors import UserError
from donewatch.event import Event
from donewatch.hooks.base import types_of
from donewatch.layout.roots import Root, Roots
from donewatch.store import Store, history
from donewatch.text import clean, iso_time
from donewatch.transcript.parser import Transcript
from donewatch.transcript.session import Marked, OtherCommand, Session


class Restored(NamedTuple):
    path: Path
    other_copies: list[Path]
    resume_command: str


def restore(config: Config, state: Path, prefix: str, into: Path | None) -> Restored:
    kept = [found for archive in config.archives() for found in archive.transcripts()]
    session_id = catalog.resolve(prefix, (found for found, _ in kept), "archived session")
    copy, *others = sorted(
        (path for found, path in kept if found == session_id),
        key=lambda path: (path.stat().st_size, path.stat().st_mtime),
        reverse=True,
    )
    root = _root_at(into or _original_root(config, state, session_id))
    target = Path(root.folder, copy.parent.name, f"{session_id}.jsonl")
    # Look in every project folder: with two copies of a session, `claude --resume` finds neither.
    if existing := str(target) if os.path.lexists(target) else Roots([root.given]).locate(str(target)):
        raise UserError(
            f"{existing} already exists, so nothing was restored. Move it away to get the archived copy."
        )

    session = _silence(config, state, copy, clean(session_id))
    for project in dict.fromkeys(path.parent for path in (copy, *others)):
        for side in filter(Path.is_file, Archive.side_files(project / session_id)):
            with suppress(FileExistsError):
                _copy_back(side, target.parent / side.relative_to(project))
    _copy_back(copy, target)
    return Restored(target, others, _resume_command(root, target, session))


def _root_at(path: Path) -> Root:
    """On a new machine a Claude config folder has no `projects` yet, so other signs must identify it."""
    signs = ("commands", "sessions", "settings.json")
    is_config_folder = path.name.startswith(".claude") or any((path / sign).exists() for sign in signs)
    return Root.at(path / "projects" if is_config_folder else path)


def _original_root(config: Config, state: Path, session_id: str) -> Path:
    if store := Store.read(state):
        with closing(store):
            for _, event in history.events(store.db, clean(session_id)):
                return Path(event.transcript).parents[1]
    if len(config.roots) > 1:
        raise UserError(
            f"the session's original root is unknown. Choose one with --root: {', '.join(config.roots)}"
        )
    return Path(config.roots[0])


def _silence(config: Config, state: Path, copy: Path, session_id: str) -> Session:
    """Commits the markers to the ledger before the file is back, so that none can fire."""
    transcript = Transcript(session_id, config.commands)
    ids = []
    with copy.open("rb") as file:
        while chunk := file.read(1 << 20):
            ids += [fact[0].id for fact in transcript.feed(chunk) if isinstance(fact, Marked | OtherCommand)]
    with closing(Store.open(state)) as store, store.transaction():
        for marker_id in ids:
            store.ledger.silence(marker_id, session_id)
        # A `closed` that is still to come would have a script remove the session again.
        if (entry := store.ledger.alive(session_id)) and entry.stage != "closed":
            store.ledger.advance(entry.id, "closed")
            if entry.stage == "done":  # but every `done` is owed its `settled`
                owed = Event.of(entry.about, "settled", iso_time(time.time()))
                store.deliveries.add_event(owed, entry.began_in, types_of(config.hooks_for(owed)))
        store.deliveries.cancel_closed_scripts(session_id, "the session was restored")
    return transcript.session


def _copy_back(source: Path, target: Path) -> None:
    """The new file has a fresh mtime, so the client's next clean-up leaves it alone."""
    with source.open("rb") as file:
        places.make_private_folder(target.parent)
        temporary = target.with_name(f".{target.name}.restoring")
        with copying.temporary_copy(file, copying.size_of(file), temporary):
            os.link(temporary, target)  # Unlike a rename, this fails if the target has appeared.
    copying.sync_folders(target.parent, target.parent)


def _resume_command(root: Root, target: Path, session: Session) -> str:
    known = [cwd for cwd in (session.marker and session.marker.cwd, session.began_in) if cwd]
    fitting = [cwd for cwd in known if re.sub("[^A-Za-z0-9]", "-", cwd) == target.parent.name]
    words = [f"cd {shlex.quote((fitting or known)[0])} &&"] if known else []
    if root.claude_folder != places.claude_folder():
        words.append(f"CLAUDE_CONFIG_DIR={shlex.quote(str(root.claude_folder))}")
    return " ".join([*words, f"claude --resume {shlex.quote(target.stem)}"])
