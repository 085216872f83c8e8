"""Brings a database to today's format.

An empty one gets `schema.sql`. An older one gets the steps in this folder: `N.sql` leads from format N - 1
to format N. A released step never changes.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

FORMAT = 3

_FOLDER = Path(__file__).parent
_SHAPE = "SELECT m.name, c.name FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
"""The name of every table, column and index."""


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
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = format_of(db)  # Another process may have done the work while this one waited.
        steps = [_FOLDER / f"{number}.sql" for number in range(version + 1, FORMAT + 1)]
        for script in steps if version else [_FOLDER.with_name("schema.sql")]:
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
        blank.executescript(_FOLDER.with_name("schema.sql").read_text(encoding="utf-8"))
        return set(blank.execute(_SHAPE))
