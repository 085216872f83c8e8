import json
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from donewatch.state import lock
from donewatch.state.database import FORMAT
from donewatch.state.deliveries import Cause, Due
from donewatch.state.store import Store
from tests.support.home import tree
from tests.support.needs import PROJECT
from tests.support.records import marker, prompt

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
            " FROM sqlite_master m, pragma_table_info(m.name) c"
            " WHERE c.name NOT IN ('due_at', 'body', 'about') GROUP BY m.name",  # Other tests have those.
        )
    ]
    before = [query(file, select) for select in selects]
    assert all(before)
    for folder in (home.state, home.path / "fresh"):
        Store.open(folder).close()
    assert [query(file, select) for select in selects] == before
    assert shape(file) == shape(home.path / "fresh/state.db")
    assert query(file, "PRAGMA user_version") == [(FORMAT,)]


@pytest.mark.parametrize(("table", "column"), [("events", "body"), ("markers", "about"), ("skips", "about")])
def test_format_1_keeps_each_description_and_gets_its_state_and_workspace(home, file, table, column):
    def descriptions():
        return [
            json.loads(text)
            for (text,) in query(file, f"SELECT {column} FROM {table} WHERE {column} NOT NULL")
        ]

    before = descriptions()
    Store.open(home.state).close()
    assert before
    assert descriptions() == [
        info | {"state": "reopened" if info.get("event") == "reopened" else "done", "workspace": "shop"}
        for info in before
    ]
    assert set(query(file, "SELECT directories FROM events")) == {('["/home/me/shop"]',)}


def test_an_old_database_with_a_garbled_row_is_damaged_like_any_other(home, file):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE events SET body = '{' || body")
    home.once()
    assert "It is damaged" in home.cli("history", code=1).stderr


@pytest.mark.parametrize(
    ("state", "due_at", "reason", "attempt", "expected"),
    [
        ("waiting", 0, "", None, (Due.NOW, None, None)),
        ("waiting", 1, "", None, (Due.AFTER_LIVE_EVENTS, None, None)),
        ("waiting", 1.8e9, "exit 1", "exit 1", (Due.AFTER_A_PAUSE, 1.8e9, None)),
        ("waiting", 1.8e9, "waits for the disk", None, (Due.AFTER_A_PAUSE, 1.8e9, Cause.GUARD)),
        ("waiting", None, "waits for hook keep", None, (Due.PARKED, None, Cause.GUARD)),
        ("cancelled", 0, "discarded", "exit 1", (Due.NOW, None, Cause.DISCARDED)),
        ("skipped", 0, "hook first did not take this session", None, (Due.NOW, None, Cause.GUARD)),
        ("skipped", 0, "the transcript is gone", "the transcript is gone", (Due.NOW, None, None)),
    ],
)
def test_what_format_3_said_in_words_and_special_times_is_kept(
    home, file, state, due_at, reason, attempt, expected
):
    shutil.copy(PROJECT / "tests/fixtures/format-3/state.db", file)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE deliveries SET state = ?, due_at = ?, reason = ?", (state, due_at, reason))
        db.execute("DELETE FROM attempts")
        if attempt:
            db.execute("INSERT INTO attempts VALUES (1, 1, 0, 0, 'failed', ?, '')", (attempt,))
    with closing(Store.open(home.state)) as store:
        delivery = store.deliveries.get(1)
    assert (delivery.due, delivery.deadline, delivery.cause, delivery.reason) == (*expected, reason)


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


def test_no_command_writes_beside_a_daemon_of_another_version(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"')
    live, gone = (home.write(prompt(), marker()) for _ in range(2))
    home.cli("replay", "--all")
    gone.unlink()
    with lock.acquire(home.state) as held:
        held.holder.version = "0.3.0"
        held.publish()
        before = tree(home.path)
        for command in ("mark", "reopen", "replay"):
            assert "donewatch install" in home.cli(command, live.stem, code=1).stderr
        for command in (["restore"], ["resume"], ["mark"], ["forget", "--yes"]):
            assert "another version" in home.cli(*command, gone.stem, code=1).stderr
        assert len(home.json("list", "--everywhere")) == 2
        assert tree(home.path) == before
