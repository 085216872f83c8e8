"""Copies a session's files from an archive into a root. `actions/restore.py` decides when that is right.

All files are first copied into a staging folder that belongs to this process alone, and get their names only
when they are whole. So two restores of one session cannot spoil each other's work.
"""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from donewatch.archive import comparing, layout
from donewatch.claude import config_folder_files, names, session_files
from donewatch.disk import copying, files, icloud, places

_STAGING = re.compile(r"\.(?P<session>[0-9a-f]{8})\.(?:(?P<pid>\d+)\.\w+\.)?partial")


def put_back(
    source: BinaryIO,
    copies: list[Path],
    target: Path,
    replaced_stamp: int | None,
    when_ready: Callable[[], None],
    plans_named: Callable[[str], list[Path]],
) -> list[Path]:
    """Makes `target` a copy of `source`, and gives it the side files and agent files beside `copies`.

    With `replaced_stamp`, it replaces the file of that stamp, and otherwise none. It raises `FileExistsError`
    if it finds another. `when_ready` is called when all is copied, just before `target` gets its new bytes.

    A side file that is there stays, and is returned if it differs. But if the transcript is replaced, so
    is each side file that is only the beginning of its copy. A plan or a task is replaced by a newer version,
    if an archive has its bytes. `plans_named` gives all sessions' copies of a plan, since that can be shared.
    """
    project, session_id = target.parent, names.session_id(target)
    places.make_private_folder(project)
    _remove_abandoned(project, session_id)
    differing: list[Path] = []
    staged: dict[Path, tuple[Path, int | None]] = {}
    prefix = f".{_hash_of(session_id)}.{os.getpid()}."
    with tempfile.TemporaryDirectory(".partial", prefix, project, ignore_cleanup_errors=True) as staging:
        for name, companion in _companions(copies, target).items():
            versions = _versions_of(companion, name, copies, plans_named)
            with files.opened(versions[0] if versions else companion) as file:
                path = _place_of(name, project)
                stamp = files.stamp_of(path)
                if stamp is None:
                    may_write = not os.path.lexists(path)
                elif versions:
                    may_write = _is_newer_version(versions, path)
                else:
                    may_write = replaced_stamp is not None and _is_longer_version(file, path)
                if not may_write:
                    differing += [] if copying.has_same_bytes(file, path) else [path]
                elif path != project / name:  # It may be on another disk, which no link could reach.
                    places.make_private_folder(path.parent)
                    temporary = path.with_name(f"{prefix}partial")
                    with (
                        copying.temporary_copy(file, copying.size_of(file), temporary),
                        suppress(FileExistsError),
                    ):
                        _put_in_place(temporary, path, stamp)
                else:
                    staged[path] = _stage(file, Path(staging, str(len(staged))), path), stamp
        transcript = _stage(source, Path(staging, "transcript"), target)
        for path, (copy, stamp) in staged.items():
            places.make_private_folder(path.parent)
            with suppress(FileExistsError):  # Another restore was quicker.
                _put_in_place(copy, path, stamp)
        for folder in {path.parent for path in staged}:
            copying.sync_folder(folder)
        # The transcript comes last, so a restore that was cut off can simply be run again.
        if files.stamp_of(target) != replaced_stamp:
            raise FileExistsError
        when_ready()
        _put_in_place(transcript, target, replaced_stamp)
    copying.sync_folder(project)
    return differing


def leftovers(projects: Iterable[str | Path], session_ids: Set[str]) -> dict[Path, int | None]:
    """What restores of these sessions have staged in these project folders, each with its process's id."""
    hashes, found = set(map(_hash_of, session_ids)), {}
    for project in projects:
        with suppress(OSError):
            for match in filter(None, map(_STAGING.fullmatch, os.listdir(project))):
                if match["session"] in hashes:
                    found[Path(project, match[0])] = int(match["pid"]) if match["pid"] else None
    return found


def _versions_of(
    companion: Path, name: Path, copies: list[Path], plans_named: Callable[[str], list[Path]]
) -> list[Path]:
    """All archived versions of a plan or a task, the latest current copy first. Any other file has none."""
    if not config_folder_files.is_document(companion):
        return []
    found = {
        version
        for copy in copies
        for version in comparing.with_earlier_copies(copy.parent.parent, copy.parent / name)
    }
    found.update(plans_named(name.name) if config_folder_files.plan_in(name) else ())
    return sorted(
        filter(Path.is_file, found),
        key=lambda path: (path.name == name.name, path.stat().st_mtime_ns),
        reverse=True,
    )


def _is_newer_version(versions: list[Path], path: Path) -> bool:
    if not path.is_file() or path.is_symlink() or versions[0].stat().st_mtime_ns <= path.stat().st_mtime_ns:
        return False
    with files.opened(path) as file:
        return any(copying.begin_alike(file, version, copying.size_of(file)) for version in versions)


def _is_longer_version(copy: BinaryIO, path: Path) -> bool:
    return path.is_file() and copying.extends(copy, copying.size_of(copy) - 1, path)


def _put_in_place(staged: Path, target: Path, replaced_stamp: int | None) -> None:
    if replaced_stamp is None:
        with suppress(OSError):  # exFAT and many shares have no hard links.
            return os.link(staged, target)  # Unlike a rename, this cannot replace a file that has just come.
    if files.stamp_of(target) != replaced_stamp or (replaced_stamp is None and os.path.lexists(target)):
        raise FileExistsError
    return os.replace(staged, target)


def _remove_abandoned(project: Path, session_id: str) -> None:
    for path, pid in leftovers([project], {session_id}).items():
        if pid is None:
            path.unlink(missing_ok=True)
        elif not psutil.pid_exists(pid):
            shutil.rmtree(path, ignore_errors=True)


def _hash_of(session_id: str) -> str:
    """An id can be as long as a name may be, which would leave no room for the rest."""
    return f"{zlib.crc32(names.transcript_name(session_id).encode()):08x}"


def _stage(source: BinaryIO, staged: Path, target: Path) -> Path:
    """The copy's time is fresh, so that Claude Code's clean-up does not remove it."""
    temporary = staged.with_suffix(".partial")
    try:
        with copying.temporary_copy(source, copying.size_of(source), temporary):
            return temporary.rename(staged)
    except OSError as error:  # The temporary name would mean nothing to the user.
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error


def _place_of(name: Path, project: Path) -> Path:
    outside = config_folder_files.place_of(name)
    return project.parents[1] / outside if outside else project / name


def _companions(copies: list[Path], target: Path) -> dict[Path, Path]:
    """The side files and agent files beside these copies, by their name below the project folder.

    It raises `EvictedError` if one that `target` lacks would have to be downloaded first. Any evicted agent
    file may be such a one, since only its records say whose it is.
    """
    found: dict[Path, Path] = {}
    for project in dict.fromkeys(copy.parent for copy in copies):
        evicted_agent_files = icloud.placeholders(project, session_files.AGENT_FILES)
        for path in filter(Path.is_file, session_files.beside(project / target.name) + evicted_agent_files):
            name = path.relative_to(project).with_name(icloud.real_name(path.name))
            if path.parent == project:  # An agent file has a number if another session's has its name.
                name = Path(layout.without_number(name.name))
            if name in found or any(part != layout.without_number(part) for part in name.parts):
                continue
            if not icloud.is_placeholder(path.name):
                found[name] = path
            elif not os.path.lexists(_place_of(name, target.parent)):
                raise icloud.EvictedError(path)
    return found
