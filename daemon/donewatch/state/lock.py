"""One daemon per state folder. The lock file also tells other commands about the one that holds it."""

import fcntl
import os
import time
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import DatabaseError

import msgspec

from donewatch import __version__
from donewatch.disk.places import make_private_folder, open_private
from donewatch.errors import AlreadyRunningError, OtherVersionError, UserError, explain
from donewatch.state.codec import pack, unpack

NAME = "daemon.lock"
_SIZE = 4096


class DaemonInfo(msgspec.Struct, kw_only=True):
    pid: int = 0
    version: str = ""
    started_at: float = 0
    ready: bool = False
    config: str = ""
    roots: list[str] = []
    hooks: list[str] = []
    search_path: str = msgspec.field(default="", name="path")
    """The daemon's PATH."""
    claude_folder: str = ""
    problems: dict[str, str] = {}


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptor = _take(folder)
        self.holder = DaemonInfo(pid=os.getpid(), version=__version__, started_at=time.time())
        self.publish()

    def publish(self) -> None:
        # It is padded and written in place, so no reader sees half of it, and a full disk still takes it.
        with suppress(OSError):
            size = max(_SIZE, os.fstat(self._descriptor).st_size)
            os.pwrite(self._descriptor, pack(self.holder).ljust(size).encode(), 0)

    def renew(self) -> None:
        """A lock on a deleted file keeps nobody out, so this takes a new one if the file is gone."""
        with suppress(OSError):
            if os.path.samestat(os.fstat(self._descriptor), os.stat(self._folder / NAME)):
                return
        old, self._descriptor = self._descriptor, _take(self._folder)
        os.close(old)
        self.publish()

    def close(self) -> None:
        os.close(self._descriptor)


def acquire(folder: Path) -> closing[Lock]:
    return closing(Lock(folder))


def _take(folder: Path) -> int:
    try:
        make_private_folder(folder)
        descriptor = open_private(str(folder / NAME), os.O_RDWR | os.O_CREAT)
    except OSError as error:
        raise UserError(
            f"cannot keep state in {folder}: {explain(error)}. "
            "Set DONEWATCH_STATE_DIR to a folder that you may write."
        ) from error
    # `holder` takes the lock for an instant, so one refusal proves nothing.
    for _ in range(10):
        if _try_lock(descriptor, fcntl.LOCK_EX):
            return descriptor
        time.sleep(0.02)
    os.close(descriptor)
    raise AlreadyRunningError(
        f"donewatch is already running on {folder} (pid {_read(folder).pid}). "
        "Stop it first, or try a command beside it with `donewatch run --exec CMD`."
    )


def holder(folder: Path) -> DaemonInfo | None:
    """Who holds the lock, if anyone does."""
    try:
        with (folder / NAME).open("rb") as file:
            return None if _try_lock(file.fileno(), fcntl.LOCK_SH) else _read(folder)
    except (FileNotFoundError, NotADirectoryError):
        return None


def refuse_other_version(folder: Path) -> None:
    """Call this before writing to the state or a transcript, which another version could misread."""
    if (running := holder(folder)) and running.version not in ("", __version__):  # It is "" while starting.
        raise OtherVersionError


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read(folder: Path) -> DaemonInfo:
    try:
        return unpack((folder / NAME).read_text(errors="replace"), DaemonInfo)
    except DatabaseError:
        return DaemonInfo()
