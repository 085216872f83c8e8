"""Several processes on one state, and states that only look damaged."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from donewatch.state import database
from donewatch.state.store import Store
from tests.support.home import tree, until
from tests.support.records import append, marker, prompt, title


def test_reader_keeps_its_view_while_another_process_writes_and_checkpoints(home):
    """This is what a starting daemon's check of the file meets when `replay` runs beside it."""

    def rewrite(letter):
        with closing(Store.open(home.state)) as store, store.transaction():
            store.db.execute("DELETE FROM prompts")
            for number in range(5000):
                store.ledger.add_prompt(f"{letter}{number:0200}", "s")

    rewrite("a")
    assert not (home.state / "state.db-wal").exists()
    with closing(database.connect_to_read(home.state)) as reader:
        rows = reader.execute("SELECT id FROM prompts")
        first = rows.fetchone()
        rewrite("b")
        assert [row[0][0] for row in (first, *rows)] == ["a"] * 5000


@pytest.mark.parametrize("connect", [database.writable, database.connect_to_read])
def test_each_connection_that_may_checkpoint_has_macos_empty_the_drives_cache(home, connect):
    Store.open(home.state).close()
    with closing(connect(home.state)) as db:
        assert db.execute("PRAGMA checkpoint_fullfsync").fetchone() == (1,)


def test_database_that_is_written_back_has_macos_empty_the_drives_cache_too(home):
    settings = []

    class Watched(sqlite3.Connection):
        def backup(self, target):
            settings.append(target.execute("PRAGMA fullfsync").fetchone())
            super().backup(target)

    with closing(sqlite3.connect(":memory:", factory=Watched)) as db:
        database.write_back(db, home.path)
    assert settings == [(1,)]


def test_one_report_of_damage_that_a_second_look_denies_costs_nothing(home):
    home.once()
    home.write(marker("while down"))
    home.patch(
        "import sqlite3; from donewatch.state import database; real = database.verify\n"
        "def once(folder): database.verify = real; raise sqlite3.DatabaseError('page 7 is never used')\n"
        "database.verify = once"
    )
    home.once()
    assert (home.notes(), list(home.state.glob("*damaged*"))) == (["while down"], [])


@pytest.mark.parametrize("garbage", ["'{'", "x'ff'", "CAST(x'ff' AS TEXT)", "7"])
def test_unreadable_cursor_costs_only_that_files_rereading(home, garbage):
    path = home.write(marker("old"))
    home.once()
    with closing(sqlite3.connect(home.state / "state.db")) as db, db:
        db.execute(f"UPDATE files SET cursor = {garbage}")
    append(path, marker("while down"))
    home.once()
    assert (home.notes(), list(home.state.glob("*damaged*"))) == (["while down"], [])


def test_commands_that_start_together_share_a_fresh_state(home):
    ready = "import sys; from donewatch.cli import retry; print(flush=True); sys.stdin.read()"
    home.patch(ready)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    commands = [subprocess.Popen([*home.command, "retry"], env=home.env, **pipes) for _ in range(6)]
    for command in commands:
        command.stdout.readline()
    for command in commands:
        command.stdin.close()
    for command in commands:
        with command:
            assert (command.stderr.read(), command.wait()) == (b"", 0)


def test_locked_database_is_called_locked(home):
    home.patch("from donewatch.state import database; database.LOCK_SECONDS = 0.05")
    home.start()
    with closing(sqlite3.connect(home.state / "state.db", timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "Another program has it locked" in home.cli("test", code=1).stderr
        home.write(marker("x"))
        assert "has it locked" in until(lambda: home.logged("store.failed"))[0]["problem"]
    home.expect("x")


@pytest.mark.parametrize("deleted", ["the folder", "state.db", "daemon.lock"])
def test_state_that_is_deleted_under_the_daemon_comes_back_whole(home, deleted):
    home.start()
    path = home.write(marker("before"))
    home.expect("before")
    with home.frozen():
        shutil.rmtree(home.state) if deleted == "the folder" else (home.state / deleted).unlink()
    until(lambda: (home.state / "state.db").exists() and home.status()["running"])
    home.cli("run", code=75)
    home.write(path.read_bytes(), marker("after"))
    home.expect("before", "after")
    assert home.json("history")[0]["note"] == "before"


def test_archive_is_still_known_to_have_been_used_after_the_state_was_deleted(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "disk/kept"\non = "done"')
    home.cli("test", "keep")
    home.start()
    with home.frozen():
        shutil.rmtree(home.state)
    until(lambda: home.logged("store.replaced"))
    shutil.rmtree(home.path / "disk/kept")
    home.write(marker())
    assert "plug its disk in" in until(lambda: home.logged("hook.retry"))[0]["error"]


def test_daemon_whose_lock_another_has_taken_ends(home):
    home.start()
    first = home.daemon
    with home.frozen():
        shutil.rmtree(home.state)
        home.start()
        second, home.daemon = home.daemon, first
    home.daemon = second
    assert first.wait(30) == 75
    home.write(marker("once"))
    until(home.notes)
    home.cli("test", "seen")
    assert home.notes().count("once") == 1


def test_text_of_an_excluded_session_stays_out_of_the_state(home):
    home.configure('exclude = ["/secret"]')
    home.once()
    home.write(title("HUSH"), prompt(cwd="/secret"), marker("HUSH", cwd="/secret"))
    untold = home.write(title("Fix it"))
    home.once()
    assert not any(b"HUSH" in data for data in tree(home.state).values())
    assert [row["title"] for row in home.json("list")] == ["HUSH"]
    append(untold, marker())
    home.once()
    assert [event["title"] for event in home.events()] == ["Fix it"]
