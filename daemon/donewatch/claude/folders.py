"""Claude Code's folders: `<config folder>/projects/<project folder>/<transcript>`.

The `projects` folder is called a root. An archive has the same layout.
"""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from donewatch.claude import names
from donewatch.disk.places import absolute

CONFIG_VARIABLE = "CLAUDE_CONFIG_DIR"
TRANSCRIPT_DEPTH = 2
"""A transcript's path has this many names below its root."""

_ROOT_NAME = "projects"
_CONFIG_FOLDER_SIGNS = ("commands", "sessions", "settings.json")
_PROJECT_FOLDER_START = re.compile("-|[A-Za-z]--")
"""A project folder is named after an absolute path, so it begins with a dash, or with a Windows drive."""


def config_folder(environment: Mapping[str, str] = os.environ) -> Path:
    """The config folder of a client that is started with these variables."""
    return absolute(environment.get(CONFIG_VARIABLE) or "~/.claude")


def default_root() -> Path:
    return root_in(config_folder())


def root_in(folder: Path) -> Path:
    """The root in a config folder, or in an archive."""
    return folder / _ROOT_NAME


def root_of(transcript: str | os.PathLike[str]) -> str:
    return os.fspath(transcript).rsplit("/", TRANSCRIPT_DEPTH)[0] or "/"


def project_name_of(transcript: str | os.PathLike[str]) -> str:
    """The name of the project folder that holds a transcript."""
    return os.path.basename(os.path.dirname(transcript))


def clients_folder_in(folder: Path) -> Path:
    """Where the running clients of a config folder have their entries."""
    return folder / "sessions"


def is_named_as_a_root(folder: str | os.PathLike[str]) -> bool:
    return os.path.basename(folder) == _ROOT_NAME


def is_config_folder(path: Path) -> bool:
    if is_named_as_a_root(path):
        return False
    if os.path.isdir(root_in(path)):
        return True
    # Claude Code makes `projects` only with its first session, so look for other signs.
    has_sign = path.name.startswith(".claude") or path == config_folder()
    has_sign = has_sign or any(os.path.exists(path / sign) for sign in _CONFIG_FOLDER_SIGNS)
    return has_sign and not any(map(_PROJECT_FOLDER_START.match, glob.iglob("*/*.jsonl", root_dir=path)))


def is_project_folder(folder: str) -> bool:
    """Whether a folder holds transcripts, and not project folders."""
    inside = os.listdir(folder)
    is_root = is_named_as_a_root(folder) or any(
        is_named_as_a_project(name) and os.path.isdir(f"{folder}/{name}") for name in inside
    )
    return not is_root and any(map(names.is_transcript, inside))


def lies_in_a_project_folder(transcript: Path) -> bool:
    """False for a copy that was taken out of its root or archive, as into `Downloads`."""
    return is_named_as_a_project(project_name_of(transcript)) or is_named_as_a_root(root_of(transcript))


def is_named_as_a_project(name: str) -> bool:
    return _PROJECT_FOLDER_START.match(name) is not None


def links_in(root: str) -> list[str]:
    """The symlinks in a root. Broken ones count too, since a linked project's disk may come back."""
    with os.scandir(root) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]


def project_folders(root: str) -> list[os.DirEntry[str]]:
    with os.scandir(root) as entries:
        return [entry for entry in entries if _is_folder(entry)]


def sessions_in(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """The name and status of each session in a project folder."""
    # With a descriptor of the folder, the kernel looks up one name for each file and not its whole path.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in filter(names.is_transcript, os.listdir(descriptor)):
            try:
                yield name, os.stat(name, dir_fd=descriptor)
            except PermissionError:
                raise
            except OSError:
                continue  # It was deleted since the listing, or it is a broken link.
    finally:
        os.close(descriptor)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False
