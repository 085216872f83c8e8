"""Puts an archived session back where Claude Code can resume it."""

import os
from pathlib import Path
from typing import NamedTuple

from donewatch.actions.silencing import silence_session
from donewatch.archive import layout
from donewatch.catalog import finder, outlines
from donewatch.claude import folders, names, reading, resume, session_files
from donewatch.claude.project_names import project_folder_name
from donewatch.claude.roots import Root, Roots
from donewatch.config.settings import Config
from donewatch.disk import copying, places
from donewatch.errors import UserError
from donewatch.events.clients import is_open_in_a_client
from donewatch.sessions.session import Session
from donewatch.state.store import Store
from donewatch.text import clean


class Restored(NamedTuple):
    path: Path
    notes: list[str]
    resumption: resume.Resumption


def restore(
    config: Config, state: Path, given: str, into: Path | None, complain: finder.Complain
) -> Restored:
    """`given` is a session's id, the beginning of one, or the path of one archived copy."""
    found = finder.find_session(config, given, "archives", complain=complain)
    copy = found.named or _best_copy(found)
    others = [path for path in found.archived if not path.samefile(copy)]
    session_id = names.id_as_spelled(copy)
    live_name = names.transcript_name(session_id)
    if not (names.has_transcript_suffix(copy.name) and names.is_transcript(live_name)):
        current, earlier = names.transcript_name("<id>"), names.transcript_name("<id>", 1)
        raise UserError(f"{copy} is not a session's transcript. It must be named {current} or {earlier}.")
    root = _chosen_root(config, into) if into else _original_root(config, state, clean(session_id))
    _refuse_if_present(root, session_id)

    session = silence_session(config, state, copy, clean(session_id))
    cwds = working_directories(copy, session)
    target = Path(root.folder, _project_folder(copy, cwds), live_name)
    notes = [f"the archive also keeps {places.tilde(other)}" for other in others]
    # The transcript comes last, so a restore that was cut off can simply be run again.
    for name, companion in _companions([copy, *others], session_id).items():
        if not _copy_back(companion, target.parent / name, target):
            notes.append(f"{places.tilde(target.parent / name)} is already there and differs, so it stays")
    if not _copy_back(copy, target, target):
        raise UserError(f"{target} appeared while the session was being restored, and was left as it is.")

    return ready_to_resume(target, root, cwds, notes)


def working_directories(transcript: Path, session: Session) -> list[str]:
    last = reading.last_activity(transcript)
    return [cwd for cwd in (*session.directories, last.cwd if last else None) if cwd]


def ready_to_resume(transcript: Path, root: Root, cwds: list[str], notes: list[str]) -> Restored:
    directory = resume.directory_of(transcript.parent.name, cwds)
    if directory and not directory.exists:
        notes.append(f"its directory {directory.path} is gone, so it resumes wherever you run the command")
    resumption = resume.Resumption(names.id_as_spelled(transcript), root.claude_folder, directory)
    return Restored(transcript, notes, resumption)


def _best_copy(found: finder.SessionFiles) -> Path:
    if not found.archived:
        raise UserError(f"no archived copy of {found.session_id} can be read. Check the archive's disk.")
    return found.archived[0]


def _is_usable(config: Config, root: Root) -> bool:
    """Whether the root exists or is configured. Claude Code would not look in any other."""
    configured = {path for given in config.roots for path in (given, str(folders.root_in(Path(given))))}
    return os.path.isdir(root.given) or not configured.isdisjoint((root.given, root.folder))


def _chosen_root(config: Config, path: Path) -> Root:
    if not _is_usable(config, root := Root.at(path)):
        raise UserError(
            f"{path} is not a folder, nor one of the configured roots. Check the path, or create the folder."
        )
    return root


def _original_root(config: Config, state: Path, session_id: str) -> Root:
    """The root that the session was last seen in. If that is unknown or gone, the only configured one."""
    original = _last_seen_in(state, session_id)
    if original and _is_usable(config, original):
        return original
    roots = Roots(config.roots).distinct
    if len(roots) > 1:
        # `resume` and `browse` come here too and have no --root, so the advice spells out the command.
        problem = f"{original.folder} is gone" if original else "is unknown"
        raise UserError(
            f"the session's original root {problem}. Choose one with --root, as in `donewatch restore "
            f"{session_id[:8]} --root DIR`. The roots are: {', '.join(root.given for root in roots)}"
        )
    return roots[0]


def _last_seen_in(state: Path, session_id: str) -> Root | None:
    with Store.reading(state) as store:
        for _, event, _ in store.events.each(session_id, newest_first=True):
            if os.path.isabs(event.transcript):  # `forget` removes the paths from a session's events.
                return Root.at(folders.root_of(event.transcript))
    return None


def _refuse_if_present(root: Root, session_id: str) -> None:
    """Looks in every project folder: with two copies of a session, `claude --resume` finds neither."""
    for project in folders.project_folders(root.folder) if os.path.isdir(root.folder) else ():
        if os.path.lexists(existing := f"{project.path}/{names.transcript_name(session_id)}"):
            raise UserError(
                f"{existing} already exists, so nothing was restored. Move it away to get the archived copy."
            )


def _project_folder(copy: Path, cwds: list[str]) -> str:
    """A copy that was taken out of its archive, as into `Downloads`, goes where its session began."""
    if folders.lies_in_a_project_folder(copy) or not cwds:
        return copy.parent.name or "-"
    return project_folder_name(cwds[0])


def _companions(copies: list[Path], session_id: str) -> dict[Path, Path]:
    """The side files and agent files beside these copies, by their name below the project folder."""
    found: dict[Path, Path] = {}
    for project in dict.fromkeys(copy.parent for copy in copies):
        for path in filter(Path.is_file, copying.files_below(names.side_folder(project, session_id))):
            name = path.relative_to(project)
            if all(part == layout.without_number(part) for part in name.parts):
                found.setdefault(name, path)
        # An agent file has only a numbered name if one of another session has the same name.
        for path in session_files.agent_files_of(project, clean(session_id)):
            found.setdefault(Path(layout.without_number(path.name)), path)
    return found


def _copy_back(source: Path, target: Path, transcript: Path) -> bool:
    """Returns False if another file is in the way. The copy's time is fresh, so no clean-up removes it."""
    with copying.open_nonblocking(source) as file:
        size = copying.size_of(file)
        if os.path.lexists(target):
            has_same_size = target.is_file() and target.stat().st_size == size
            return has_same_size and copying.begin_alike(file, target, size)
        places.make_private_folder(target.parent)
        temporary = transcript.with_name(layout.temporary_name(transcript.name))
        try:
            with copying.temporary_copy(file, size, temporary):
                os.link(temporary, target)  # Unlike a rename, this fails if the target has appeared.
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    copying.sync_folder(target.parent)
    return True


def prepare(config: Config, state: Path, given: str, complain: finder.Complain) -> Restored:
    """Afterwards the session is in a root, and no client has it open."""
    found = finder.find_session(config, given, complain=complain)
    if is_open_in_a_client(config, state, found.session_id):
        raise UserError(
            f"{found.session_id[:8]} is open in Claude Code. Carry on there, or quit that one first."
        )
    live = [path for path in found.live if not found.named or copying.is_same(path, found.named)]
    if not live:
        restored = restore(config, state, given, None, complain)
        return restored._replace(notes=[f"restored {places.tilde(restored.path)}", *restored.notes])
    path = live[0]
    root = Roots(config.roots).holding(str(path)) or Root.at(folders.root_of(path))
    cwds = working_directories(path, outlines.read_session(path, config.commands))
    return ready_to_resume(path, root, cwds, [])
