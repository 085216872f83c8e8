"""Opens the SQLite file: creates it, checks its format version, and sets a damaged one aside."""

import json
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from donewatch.errors import NewerStateError
from donewatch.places import make_private_folder

FORMAT = 1
NAME = "state.db"
_SCHEMA = Path(__file__).with_name("schema.sql")
_SHAPE = (
    "SELECT group_concat(m.name || '.' || coalesce(c.name, ''))"
    " FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
)
"""The name of every table, column and index."""

T = TypeVar("T")


def is_damage(error: sqlite3.Error) -> bool:
    """Unlike a full disk or a lock, it will not pass: bad pages, bad text in a row, a garbled schema."""
    if isinstance(error, sqlite3.OperationalError):
        return not hasattr(error, "sqlite_errorcode")  # raised by Python, for text that is not UTF-8
    return type(error) is sqlite3.DatabaseError


def read_only(folder: Path) -> sqlite3.Connection | None:
    """A connection that leaves no trace, or None if nothing is stored yet."""
    file = folder / NAME
    if not file.exists():
        return None
    # With no log beside it, a read-only connection would create one and leave it behind.
    mode = "mode=ro" if file.with_name(f"{NAME}-wal").exists() else "immutable=1"
    db = sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True)
    try:
        if _format(db, file):
            return db
    except BaseException:
        db.close()
        raise
    db.close()
    return None


def writable(folder: Path) -> sqlite3.Connection:
    if probe := read_only(folder):
        probe.close()
    make_private_folder(folder)
    file = folder / NAME
    if not file.exists():
        file.touch(0o600)
    db = sqlite3.connect(file, isolation_level="IMMEDIATE", timeout=10)
    # NORMAL syncs at checkpoints only: a crash loses nothing, a power cut the last few commits.
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1000")
    if not _format(db, file):
        db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA.read_text()} PRAGMA user_version = {FORMAT}; COMMIT")
    return db


def verify(folder: Path) -> None:
    """Reads every page, so that damage shows at the start and not in the middle of a delivery."""
    if db := read_only(folder):
        with closing(db):
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict)


def set_aside(folder: Path) -> Path:
    aside = folder / f"{NAME}.damaged-{time.time_ns()}"
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            (folder / f"{NAME}{suffix}").rename(f"{aside}{suffix}")
    return aside


def pack(value: msgspec.Struct) -> str:
    # Through `json`, which can spell the surrogates that stand for a path's non-UTF-8 bytes.
    return json.dumps(msgspec.to_builtins(value))


def unpack(text: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(json.loads(text), kind)
    except (ValueError, msgspec.DecodeError) as error:
        raise sqlite3.DatabaseError(f"a stored {kind.__name__} is unreadable") from error


def _format(db: sqlite3.Connection, file: Path) -> int:
    # One statement, so that both come from the same moment while another process creates the schema.
    try:
        version, shape = db.execute(f"SELECT user_version, ({_SHAPE}) FROM pragma_user_version").fetchone()
    except UnicodeDecodeError:  # SQLite's complaint quotes the garbled text
        raise sqlite3.DatabaseError("its schema is garbled") from None
    if version > FORMAT:
        raise NewerStateError(
            f"{file} has format {version}, written by a newer donewatch; this one reads format {FORMAT}. "
            "Upgrade donewatch, or set DONEWATCH_STATE_DIR to another folder. The file is unchanged."
        )
    found = set(shape.split(",")) if shape else set()
    if not (found >= _expected_shape() if version else not found):
        raise sqlite3.DatabaseError("its tables are not donewatch's")
    return int(version)


def _expected_shape() -> set[str]:
    with closing(sqlite3.connect(":memory:")) as blank:
        blank.executescript(_SCHEMA.read_text())
        return set(blank.execute(_SHAPE).fetchone()[0].split(","))
