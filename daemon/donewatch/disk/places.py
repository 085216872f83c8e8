"""Where donewatch keeps its files."""

import itertools
import os
from pathlib import Path

import platformdirs

from donewatch.disk import background

_FOLDERS = platformdirs.PlatformDirs("donewatch")
_ANSWER_SECONDS = 1.0


def absolute(path: str | Path, start: str | Path = "") -> Path:
    """Expands `~` and anchors a relative path at `start`. Symlinks stay as they are written."""
    return Path(os.path.abspath(os.path.join(start, os.path.expanduser(path))))


def real_path(path: str | Path) -> Path:
    """The path with its symlinks resolved, or as it is if its disk does not answer, as a share that hangs."""
    try:
        return Path(background.ask(lambda: os.path.realpath(path), os.fspath(path), _ANSWER_SECONDS))
    except (TimeoutError, UnicodeEncodeError):  # The locale may be unable to spell the path.
        return Path(path)


def config_file() -> Path:
    return absolute(os.environ.get("DONEWATCH_CONFIG") or _FOLDERS.user_config_path / "config.toml")


def state_folder() -> Path:
    return absolute(os.environ.get("DONEWATCH_STATE_DIR") or _FOLDERS.user_state_dir)


def default_archive() -> Path:
    return _FOLDERS.user_data_path / "archive"


def cache_folder() -> Path:
    return _FOLDERS.user_cache_path


def log_file() -> Path:
    return _FOLDERS.user_log_path / "daemon.log"


def tilde(path: str | Path) -> str:
    """A path for people to read, with the home folder as `~`."""
    inside = Path(path).is_relative_to(Path.home())
    return str("~" / Path(path).relative_to(Path.home())) if inside else str(path)


def make_private_folder(folder: Path) -> None:
    """Like `mkdir -p`, but every folder that it creates is the user's alone."""
    missing = itertools.takewhile(lambda parent: not parent.exists(), folder.parents)
    for path in reversed([folder, *missing]):
        path.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only the user may read."""
    return os.open(path, flags, 0o600)
