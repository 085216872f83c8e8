"""Opens the SQLite file, for reading or for writing, and brings it to today's format.

An empty database gets `schema.sql`. An older one gets the steps in `migrations/`, where `N.sql` leads from
format N - 1 to format N. A released step never changes.
"""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from donewatch.disk import mounts
from donewatch.disk.places import make_private_folder, open_private
from donewatch.errors import NewerStateError
from donewatch.state import migration_functions

_Value = TypeVar("_Value")
NAME = "state.db"
LOCK_SECONDS = 10
"""How long a statement waits while another process writes."""
_SYNC_CHECKPOINTS_FULLY = "PRAGMA checkpoint_fullfsync = ON"
"""On macOS, a plain `fsync` leaves writes in the drive's cache. Other systems ignore this setting."""

FORMAT = 5

_FOLDER = Path(__file__).parent
_SHAPE = "SELECT m.name, c.name FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
"""The name of every table, column and index."""


def stored_format(folder: Path) -> int:
    """0 if nothing is stored yet."""
    if not (folder / NAME).exists():
        return 0
    with closing(connect_to_read(folder)) as db:
        return _known_format(db, folder)


def read_only(folder: Path, *, for_long: bool = False) -> sqlite3.Connection | None:
    """A connection that changes nothing, or None if nothing is stored yet.

    An older format is migrated in a private copy, since only the holder of the lock may change the file.
    A reader that may stay `for_long`, as behind a pager, gets a copy too if it would keep writers out.
    """
    if not (version := stored_format(folder)):
        return None
    if version == FORMAT and not (for_long and mounts.network_file_system(str(folder))):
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
        _choose_journal(db, folder)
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
        mode = "immutable=1"  # It takes no lock, so it would see damage if anybody could write here.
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
    for suffix in ("-wal", "-shm", "-journal"):
        (folder / f"{NAME}{suffix}").unlink(missing_ok=True)
    temporary.rename(folder / NAME)


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def _choose_journal(db: sqlite3.Connection, folder: Path) -> None:
    """A write-ahead log needs shared memory, which a network file system does not have.

    SQLite does not wait for the lock that this needs, so commands that start together must retry.
    """
    mode = "DELETE" if mounts.network_file_system(str(folder)) else "WAL"
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            db.execute(f"PRAGMA journal_mode = {mode}")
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


class Queries:
    """The base of each class that has the queries of some tables."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _value(self, kind: Callable[[Any], _Value], query: str, *values: object) -> _Value | None:
        """The first column of the first row. None if there is no row, or that is NULL."""
        (value,) = self._db.execute(query, values).fetchone() or (None,)
        return None if value is None else kind(value)


class Settings(Queries):
    """Small values that the daemon keeps by name, as JSON."""

    def get(self, key: str) -> Any:
        """None if there is no such value, or if it cannot be read."""
        with suppress(ValueError):
            return self._value(json.loads, "SELECT value FROM settings WHERE key = ?", key)
        return None

    def set(self, key: str, value: object) -> None:
        if self.get(key) != value:
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))


def format_of(db: sqlite3.Connection) -> int:
    """0 for an empty database. It raises `DatabaseError` if the tables do not fit the format."""
    # It is one statement, so that all comes from one moment even while another process migrates.
    query = f"SELECT user_version, shape.* FROM pragma_user_version LEFT JOIN ({_SHAPE}) shape"
    try:
        rows = db.execute(query).fetchall()
    except UnicodeDecodeError:  # SQLite's error message quotes the garbled text.
        raise sqlite3.DatabaseError("its schema is garbled") from None
    version, shape = int(rows[0][0]), {row[1:] for row in rows if row[1] is not None}
    if (version == 0 and shape) or (version == FORMAT and not shape >= _expected_shape()):
        raise sqlite3.DatabaseError("its tables are not donewatch's")
    return version


def migrate(db: sqlite3.Connection) -> None:
    """Runs the steps in one transaction, so a kill leaves either the old format whole, or the new."""
    migration_functions.register(db)
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = format_of(db)  # Another process may have done the work while this one waited.
        steps = [_FOLDER / f"migrations/{number}.sql" for number in range(version + 1, FORMAT + 1)]
        for script in steps if version else [_FOLDER / "schema.sql"]:
            for statement in _statements(script):
                db.execute(statement)
        if version < FORMAT:
            db.execute(f"PRAGMA user_version = {FORMAT}")
            format_of(db)


def _statements(script: Path) -> Iterator[str]:
    """`executescript` would commit the open transaction, so a script is run a statement at a time."""
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


@cache
def _expected_shape() -> set[tuple[str, str | None]]:
    with closing(sqlite3.connect(":memory:")) as blank:
        blank.executescript((_FOLDER / "schema.sql").read_text(encoding="utf-8"))
        return set(blank.execute(_SHAPE))
