import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from donewatch.state import lock
from donewatch.state.database import FORMAT
from donewatch.state.store import Store
from tests.support.home import tree
from tests.support.needs import PROJECT

KILLED_AT = """import os
from donewatch.state import database
real = database._statements
def statements(script):
    for number, statement in enumerate(real(script), 1):
        yield statement
        if number == {}: os.kill(os.getpid(), 9)
database._statements = statements"""


@pytest.fixture
def file(home):
    home.state.mkdir()
    shutil.copy(PROJECT / "tests/fixtures/format-1/state.db", home.state)
    return home.state / "state.db"


def query(file, statement):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(statement).fetchall()


def shape(file):
    """Every column with its type, default and key, and every index with its definition."""
    columns = "SELECT m.name, m.type, l.wr, c.* FROM sqlite_master m, pragma_table_list(m.name) l,"
    columns += " pragma_table_info(m.name) c"
    indexes = "SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'index'"
    return query(file, "PRAGMA user_version"), sorted(query(file, columns)), set(query(file, indexes))


def test_format_1_keeps_every_row_and_gets_the_shape_of_a_fresh_database(home, file):
    selects = [
        f"SELECT {columns} FROM {table}"
        for table, columns in query(
            file,
            "SELECT m.name, group_concat(c.name)"
            " FROM sqlite_master m, pragma_table_info(m.name) c GROUP BY m.name",
        )
    ]
    before = [query(file, select) for select in selects]
    assert all(before)
    for folder in (home.state, home.path / "fresh"):
        Store.open(folder).close()
    assert [query(file, select) for select in selects] == before
    assert shape(file) == shape(home.path / "fresh/state.db")
    assert query(file, "PRAGMA user_version") == [(FORMAT,)]


@pytest.mark.parametrize("statement", [1, 7, 13])
def test_kill_in_the_middle_leaves_the_old_format_whole(home, file, statement):
    before, ordinary = shape(file), home.command
    home.patch(KILLED_AT.format(statement))
    home.once(code=-signal.SIGKILL)
    assert shape(file) == before
    home.command = ordinary
    home.once()
    assert (query(file, "PRAGMA user_version"), list(home.state.glob("*damaged*"))) == ([(FORMAT,)], [])


def test_beside_an_old_daemon_commands_read_rightly_and_refuse_to_write(home, file):
    with lock.acquire(home.state):
        before = tree(home.state)
        assert [delivery["hook"] for delivery in home.status()["failed"]] == ["upload"]
        fired = [entry for entry in home.json("history") if entry["event"] == "done"]
        assert {(entry["state"], entry["workspace"]) for entry in fired} == {("done", "shop")}
        home.cli("list")
        for command in (["retry"], ["test"], ["forget", "closed", "--yes"]):
            assert "donewatch install" in home.cli(*command, code=1).stderr
        assert tree(home.state) == before
