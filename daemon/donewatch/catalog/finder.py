"""How every command finds the session that a user names, in the roots and the archives, by file names."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.claude import folders, names
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import UserError, explain
from donewatch.hooks.archive import ArchiveHook

Complain = Callable[[str], None]
"""Tells the user of a problem that does not stop the command."""
Found = dict[str, os.stat_result]
"""The path and status of each transcript."""
Where = Literal["roots", "archives", "both"]

_AMONG = {"roots": "session in the roots", "archives": "archived session", "both": "session"}


def ignore(_problem: str) -> None:
    """A `Complain` for problems that do not matter to the command."""


class SessionFiles(NamedTuple):
    session_id: str
    live: list[Path]
    """Its transcripts in the roots, the one that changed last first. Usually there is at most one."""
    archived: list[Path]
    """Its copies in the archives: the largest first, and the newest on a tie."""
    named: Path | None = None
    """The file that the user named, if they gave a path and not an id."""

    @property
    def transcript(self) -> Path:
        """The file to read: the one that was named, else the live one, else the best archived copy."""
        return self.named or [*self.live, *self.archived][0]


def find_session(
    config: Config,
    given: str,
    where: Where = "both",
    *,
    other_ids: Iterable[str] = (),
    complain: Complain = ignore,
) -> SessionFiles:
    """The session that `given` names: an id, the beginning of one, or the path of a transcript.

    An id must belong to a session that has a file `where`, or be one of `other_ids`.
    A path may lead anywhere. Either way, the result has the session's files in both places.
    """
    # On a new machine there is no root yet, which does not matter to a command that wants an archived copy.
    in_roots = list(paths(config, "roots", complain if where != "archives" else ignore))
    in_archives = list(paths(config, "archives", complain))
    named = _named_file(given)
    if named:
        wanted = names.session_id(named)
    else:
        known = {"roots": in_roots, "archives": in_archives, "both": in_roots + in_archives}[where]
        wanted = resolve(given, [*map(names.session_id, known), *other_ids], _AMONG[where])
    transcripts, copies = (
        statuses((path for path in place if names.session_id(path) == wanted), complain)
        for place in (in_roots, in_archives)
    )
    return SessionFiles(
        wanted, [*map(Path, newest_first(transcripts))], [*map(Path, best_first(copies))], named
    )


def resolve(prefix: str, session_ids: Iterable[str], among: str) -> str:
    """The one id that begins with `prefix`. `among` says what the ids are, for the error message."""
    known = sorted(set(session_ids))
    matches = [prefix] if prefix in known else [name for name in known if prefix and name.startswith(prefix)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UserError(f"{prefix!r} fits several sessions. Give more of the id: {_first_few(matches)}")
    others = f"There are: {_first_few(known)}" if known else "None was found."
    raise UserError(f"no {among} has an id that begins with {prefix!r}. {others}")


def refuse_if_only_archived(config: Config, given: str) -> None:
    """For a command that needs the live transcript. It returns if `given` is anything else."""
    try:
        found = find_session(config, given, "both")
    except UserError:
        return
    if found.archived and not found.live:
        raise UserError(f"only an archive has {given}. Run `donewatch restore {found.session_id[:8]}` first.")


def paths(config: Config, where: Where, complain: Complain) -> Iterator[str]:
    """The path of every transcript in the roots, of every copy in the archives, or of both.

    An archive that has no copy yet is no problem. One that had copies and is gone is named.
    """
    if where != "archives":
        for root in Roots(config.roots).distinct:
            yield from _files_below(root.folder, names.is_transcript, complain)
    if where != "roots":
        for archive in config.archives():
            if _may_exist(archive.projects):
                yield from _files_below(str(archive.projects), names.is_archived_copy, complain)
        for problem in unplugged_archives(config).values():
            complain(problem)


def unplugged_archives(config: Config) -> dict[Path, str]:
    """The folder of each archive that has been used and is gone, with what to tell the user."""
    hooks = (hook for hook in config.hooks.values() if isinstance(hook, ArchiveHook))
    problems = {hook.archive.folder: hook.why_it_is_gone(places.state_folder()) for hook in hooks}
    return {folder: problem for folder, problem in problems.items() if problem}


def live(config: Config, complain: Complain) -> Found:
    return statuses(paths(config, "roots", complain), complain)


def archived(config: Config, complain: Complain) -> Found:
    return statuses(paths(config, "archives", complain), complain)


def statuses(transcripts: Iterable[str], complain: Complain) -> Found:
    """The status of each file that is still there."""
    found = {}
    for path in transcripts:
        try:
            found[path] = os.stat(path)
        except PermissionError as error:
            complain(explain(error))
        except OSError:
            continue  # It was deleted since the listing, or is a link that leads nowhere.
    return found


def newest_first(found: Found) -> list[str]:
    """The order of a session's live transcripts. A file that has two names comes once."""
    return _distinct(sorted(found, key=lambda p: (found[p].st_mtime_ns, found[p].st_size, p), reverse=True))


def best_first(found: Found) -> list[str]:
    """The order of archived copies. Size comes first, as the client can cut a transcript to a stub."""
    return _distinct(sorted(found, key=lambda p: (found[p].st_size, found[p].st_mtime_ns, p), reverse=True))


def best_copies(copies: Found) -> Found:
    """The one copy that stands for each archived session."""
    best = (best_first(group)[0] for group in by_session(copies).values())
    return {path: copies[path] for path in best}


def by_session(found: Found) -> dict[str, Found]:
    groups: dict[str, Found] = {}
    for path, status in found.items():
        groups.setdefault(names.session_id(path), {})[path] = status
    return groups


def project_folders(root: str, complain: Complain) -> list[str]:
    try:
        return [project.path for project in folders.project_folders(root)]
    except OSError as error:
        complain(explain(error))
        return []


def _files_below(root: str, is_wanted: Callable[[str], object], complain: Complain) -> Iterator[str]:
    for folder in project_folders(root, complain):
        try:
            with os.scandir(folder) as entries:
                yield from [entry.path for entry in entries if is_wanted(entry.name) and _is_file(entry)]
        except OSError as error:
            complain(explain(error))


def _may_exist(folder: Path) -> bool:
    """A folder that cannot be reached counts, so that the attempt to list it names the reason."""
    try:
        os.lstat(folder)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def _is_file(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()


def _named_file(given: str) -> Path | None:
    if "/" not in given and not names.has_transcript_suffix(given):
        return None
    path = places.absolute(given)
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(f"{given} {problem}. Give a session's id, or the path of its transcript.")
    return path


def _distinct(ordered: list[str]) -> list[str]:
    if len(ordered) < 2:
        return ordered
    first_names: dict[str, str] = {}
    for path in ordered:
        first_names.setdefault(os.path.realpath(path), path)
    return list(first_names.values())


def _first_few(ids: list[str]) -> str:
    more = [f"and {len(ids) - 10} more"] if len(ids) > 10 else []
    return "".join(f"\n  {line}" for line in ids[:10] + more)
