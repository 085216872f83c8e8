"""Opens the SQLite file, for reading or for writing."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from donewatch.common.errors import NewerStateError
from donewatch.common.places import make_private_folder, open_private
from donewatch.kept.store.migrations import FORMAT, format_of, migrate

NAME = "state.db"
LOCK_SECONDS = 10
"""How long a statement waits while another process writes."""
_SYNC_CHECKPOINTS_FULLY = "PRAGMA checkpoint_fullfsync = ON"
"""On macOS, a plain `fsync` leaves writes in the drive's cache. Other systems ignore this setting."""


def stored_format(folder: Path) -> int:
    """0 if nothing is stored yet."""
    if not (folder / NAME).exists():
        return 0
    with closing(connect_to_read(folder)) as db:
        return _known_format(db, folder)


def read_only(folder: Path) -> sqlite3.Connection | None:
    """A connection that changes nothing, or None if nothing is stored yet.

    An older daemon may still be using an older format, so that is migrated in a private copy.
    """
    if not (version := stored_format(folder)):
        return None
    if version == FORMAT:
        return connect_to_read(folder)
    with closing(connect_to_read(folder)) as original, _closed_on_error(sqlite3.connect("")) as copy:
        original.backup(copy)
        migrate(copy)
        return copy


def writable(folder: Path) -> sqlite3.Connection:
    """A connection for writing. It migrates an older format, for which the caller must hold the lock."""
    version = stored_format(folder)
    make_private_folder(folder)
    if not (folder / NAME).exists():
        os.close(open_private(str(folder / NAME), os.O_CREAT | os.O_WRONLY))
    with _closed_on_error(
        sqlite3.connect(folder / NAME, timeout=LOCK_SECONDS, isolation_level="IMMEDIATE")
    ) as db:
        db.execute(_SYNC_CHECKPOINTS_FULLY)
        _use_write_ahead_log(db)
        # NORMAL syncs only at checkpoints. A crash then loses nothing, and a power cut the last few commits.
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1000")
        if version < FORMAT:
            migrate(db)
        return db


def connect_to_read(folder: Path) -> sqlite3.Connection:
    """A connection for reading. It takes SQLite's locks like any other, and leaves no file behind."""
    if (folder / f"{NAME}-wal").exists():
        mode = "mode=ro"
    elif os.access(folder, os.W_OK):
        mode = "mode=rw"  # Reading makes a log file, which only a writable connection removes again.
    else:
        mode = "immutable=1"  # This takes no lock, which is safe only because nobody can write here.
    with _closed_on_error(
        sqlite3.connect(f"{(folder / NAME).as_uri()}?{mode}", timeout=LOCK_SECONDS, uri=True)
    ) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute(_SYNC_CHECKPOINTS_FULLY)  # The last connection to close checkpoints, even if it only read.
        return db


def verify(folder: Path) -> None:
    """Reads every page, so that damage shows at the start and not in the middle of a delivery."""
    if stored_format(folder):
        with closing(connect_to_read(folder)) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)


def write_back(db: sqlite3.Connection, folder: Path) -> None:
    """Saves an open database whose file has been deleted, under its old name."""
    temporary = folder / f"{NAME}.partial"
    os.close(open_private(str(temporary), os.O_CREAT | os.O_WRONLY | os.O_TRUNC))
    with closing(sqlite3.connect(temporary)) as copy:
        copy.execute("PRAGMA fullfsync = ON")  # This copy is written directly, with no checkpoint.
        db.backup(copy)
    for suffix in ("-wal", "-shm"):
        (folder / f"{NAME}{suffix}").unlink(missing_ok=True)
    temporary.rename(folder / NAME)


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this needs, so commands that start together must retry."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not is_locked(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _known_format(db: sqlite3.Connection, folder: Path) -> int:
    if (version := format_of(db)) > FORMAT:
        raise NewerStateError(
            f"{folder / NAME} has format {version}, written by a newer donewatch; this one reads format "
            f"{FORMAT}. Upgrade donewatch, or set DONEWATCH_STATE_DIR to another folder. "
            "The file is unchanged."
        )
    return version


@contextmanager
def _closed_on_error(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield db
    except BaseException:
        db.close()
        raise
