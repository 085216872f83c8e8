"""What a release has stored must open in every later one. Never change the fixtures.

Each was written by the daemon in /home/me, from the made-up transcripts in its `projects` folder.
"""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.needs import PROJECT
from tests.support.records import append, marker, prompt, reply

FIXTURE = PROJECT / "tests/fixtures/format-1"
HOOKS = '[hooks.keep]\ntype = "archive"\npath = "archive"\ntags = ["keep"]\n' + "".join(
    shell_hook(name, f'echo "$DONEWATCH_MARKER_ID" >> ~/{name}', tags=[tag])
    for name, tag in (("upload", "fail"), ("flaky", "wait"))
)


def install(home, fixture):
    """Only the paths are changed, from /home/me to the scratch home."""
    home.state.mkdir()
    shutil.copy(fixture / "state.db", home.state)
    shutil.copytree(fixture / "archive", home.path / "archive")
    shutil.copytree(fixture / "projects", home.root, dirs_exist_ok=True)
    columns = {"roots": "path", "files": "path", "markers": "about", "events": "body", "visits": "path"}
    with closing(sqlite3.connect(home.state / "state.db")) as db, db:
        for (table,) in db.execute("SELECT name FROM sqlite_master").fetchall():
            if column := columns.get(table):
                moved = f"replace({column}, '/home/me/.claude', ?)"
                value = f"CAST({moved} AS BLOB)" if column == "path" else moved
                db.execute(f"UPDATE {table} SET {column} = {value}", (str(home.claude),))


@pytest.fixture
def _format_1(home):
    install(home, FIXTURE)
    home.configure("settle_timeout_seconds = 0.1", HOOKS, on=EVERY_EVENT)


@pytest.mark.usefixtures("_format_1")
def test_history_is_whole(home):
    history = home.json("history")
    skipped = {(entry["session_id"], entry["reason"]) for entry in history if entry["event"] == "skipped"}
    assert skipped == {("old", "pre-existing"), ("fork", "copy")}
    closed = [
        (e["event"], e["title"]) for e in history if e["session_id"] == "closed" and e["trigger"] == "live"
    ]
    assert closed == [(kind, "Café login") for kind in ("done", "settled", "closed")]
    (failed,) = home.json("history", "failed", "--failed")
    assert failed["deliveries"][1]["attempts"][0]["output"] == "no route\n"


@pytest.mark.usefixtures("_format_1")
def test_daemon_carries_on_where_it_stopped(home):
    append(home.root / "-home-me-shop/closed.jsonl", prompt(timestamp=None))
    append(home.root / "-home-me-shop/old.jsonl", marker("new"))
    home.write(*(marker("a copy", uuid=f"m-{name}") for name in ("old", "failed")))
    home.start()
    home.cli("retry")
    expected = {("reopened", "archived #keep")} | {(kind, "unsettled") for kind in ("settled", "closed")}
    expected |= {(kind, "new") for kind in ("done", "settled", "closed")}
    until(lambda: len(home.notes()) >= len(expected) and not home.status()["waiting"])
    home.fence()
    assert sorted((e["event"], e["note"]) for e in home.events() if e["note"] != "fence") == sorted(expected)
    assert (home.text("upload"), home.text("flaky")) == ("m-failed\n", "m-waiting\n")
    assert not home.logged("store.damaged")


@pytest.mark.usefixtures("_format_1")
def test_archive_is_listed_and_restored(home):
    shutil.rmtree(home.root / "-home-me-shop")
    assert [row["note"] for row in home.json("list", "--archived")] == ["archived #keep"]
    home.cli("restore", "closed")
    kept = tree(FIXTURE / "archive/projects")
    assert tree(home.root) == {
        "-home-me-shop/closed.jsonl": kept["-home-me-shop/closed.1.jsonl"],
        "-home-me-shop/closed/tool-results/out.txt": b"side file\n",
    }


def test_format_2_carries_on_with_its_visits_chains_and_forgotten_sessions(home):
    fixture = FIXTURE.with_name("format-2")
    install(home, fixture)
    shutil.copy(fixture / "config.toml", home.config)
    assert [(entry["session_id"], entry["note"]) for entry in home.json("history", "gone")] == [
        ("gone", "")
    ] * 3
    assert [d["reason"] for d in home.status()["waiting"]] == ["waits for hook upload to succeed on done"]
    (home.path / "online").touch()
    home.once()
    home.cli("retry")
    home.once()
    assert sorted(home.text("told").split()) == ["done:chained"]
    assert home.text("closed").split() == ["unmarked:visited"]
    assert sorted(path.stem for path in home.path.glob("archive/projects/*/*")) == [
        "chained",
        "reopened",
        "visited",
    ]
    assert not list(home.state.glob("*damaged*"))


def test_format_2_is_read_again_and_nothing_in_it_fires(home):
    fixture = FIXTURE.with_name("format-2")
    install(home, fixture)
    home.configure("settle_seconds = 0", on=EVERY_EVENT)
    before = home.json("history")
    home.start()
    home.fence()
    assert [event for event in home.events() if event["note"] != "fence"] == []
    assert [item["marker_id"] for item in home.json("history") if item["event"] in ("done", "skipped")][
        :-1
    ] == [item["marker_id"] for item in before if item["event"] in ("done", "skipped")]
    assert home.logged("marker.skipped") == []


def test_format_3_remembers_whose_an_old_marker_is(home):
    """The parent was there at the first watch, and has been deleted since."""
    fixture = FIXTURE.with_name("format-3")
    install(home, fixture)
    shutil.copy(fixture / "config.toml", home.config)
    assert [(row["session_id"], row["state"]) for row in home.json("list", "--all")] == [
        ("kept", "done"),
        ("fork", "unmarked"),
    ]
    append(home.root / "-home-me-shop/fork.jsonl", prompt(), reply())
    home.once()
    assert home.text("closed").split() == ["unmarked:fork"]
    assert not list(home.state.glob("*damaged*"))


def test_format_4_carries_on_with_a_failed_copy_and_the_script_that_waits_for_it(home):
    fixture = FIXTURE.with_name("format-4")
    install(home, fixture)
    shutil.copy(fixture / "config.toml", home.config)
    assert sorted(delivery["hook"] for delivery in home.status()["waiting"]) == ["keep", "keep", "tidy"]
    home.cli("retry")
    home.once()
    assert (home.text("tidied"), home.status()["waiting"]) == ("waiting\n", [])
    assert tree(home.path / "archive/projects") == tree(fixture / "projects")


@pytest.fixture(params=["format-4-held", "format-5"])
def taken_by_a_script(home, request):
    """A script has deleted the transcript `taken` while the archive was unplugged. Gives what was held."""
    fixture = FIXTURE.with_name(request.param)
    install(home, fixture)
    shutil.copy(fixture / "config.toml", home.config)
    shutil.copytree(fixture / "held", home.state / "held")
    for event in home.state.glob("held/*/*/event.json"):
        event.write_text(event.read_text().replace("/home/me/.claude", str(home.claude)))
    (transcript,) = fixture.glob("held/**/taken.jsonl")
    return transcript.read_bytes()


def test_what_was_held_reaches_the_archive_with_its_side_file(home, taken_by_a_script):
    home.cli("retry")
    home.once()
    assert tree(home.path / "archive/projects") == tree(home.root) | {
        "-home-me-shop/taken.jsonl": taken_by_a_script
    }
    assert (tree(home.state / "held"), home.status()["waiting"], home.text("tidied")) == ({}, [], "")
    assert [event["event"] for event in home.json("history", "taken")] == ["done", "settled"]


def test_what_was_held_can_be_restored_without_an_archive(home, taken_by_a_script):
    home.configure()
    home.once()
    home.cli("restore", "taken")
    assert (home.root / "-home-me-shop/taken.jsonl").read_bytes() == taken_by_a_script


@pytest.mark.usefixtures("taken_by_a_script")
def test_what_was_held_can_be_forgotten_before_the_daemon_has_run(home):
    home.cli("forget", "taken", "--yes")
    assert tree(home.state / "held") == {}


@pytest.mark.parametrize("name", ["archive-2", "archive-3"])
def test_an_archive_with_a_remainder_a_fork_a_plan_and_a_forgotten_session(home, name):
    """Format 2 has kept the remainder apart, and has no record of which session is the original."""
    shutil.copytree(FIXTURE.with_name(name), home.path / "archive")
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "archive"')
    rows = {row["session_id"]: row["tags"] for row in home.json("list", "--archived", "--all")}
    assert rows.keys() == {"moved", "fork"}
    assert rows == {"moved": ["billing"], "fork": []} or name == "archive-2"
    home.cli("restore", "moved")
    restored = home.text(".claude/projects/-home-me-shop/moved.jsonl")
    assert [restored.count(text) for text in ('"the otter"', '"the heron"')] == [1, 1]
    assert (home.text(".claude/plans/calm-otter.md"), home.text(".claude/tasks/moved/1.json")) == (
        "a better one\n",
        "{}\n",
    )


def test_a_conflict_file_that_an_earlier_version_took_for_a_session_fires_nothing(home):
    install(home, FIXTURE.with_name("format-3"))
    conflict = append(home.root / "-shop/abc (conflicted copy).jsonl", marker("in the conflict file"))
    with closing(sqlite3.connect(home.state / "state.db")) as db, db:
        db.execute(
            """INSERT INTO files VALUES (?, ?, '{"seen_at":0}', NULL, NULL)""",
            (bytes(conflict), conflict.stem),
        )
    home.once()
    assert home.events() == []


def test_the_record_of_a_new_note(home):
    shutil.copytree(FIXTURE.with_name("notes-4") / "projects", home.root, dirs_exist_ok=True)
    assert [(row["note"], row["tags"], row["done_at"]) for row in home.json("list")] == [
        ("billed #ops", ["ops"], "2026-03-01T10:00:05.000Z")
    ]


def test_the_records_of_mark_reopen_and_a_quiet_mark(home):
    for name in ("marks-1", "notes-2"):
        shutil.copytree(FIXTURE.with_name(name) / "projects", home.root, dirs_exist_ok=True)
    rows = {row["session_id"]: row for row in home.json("list")}
    assert {name: (row["state"], row["note"]) for name, row in rows.items()} == {
        "marked": ("done", "by hand #old"),
        "reopened": ("reopened", "by hand #old"),
        "quiet": ("done", "tidied"),
    }
    assert rows["quiet"]["done_at"] == "2026-03-01T10:00:05.000Z"
