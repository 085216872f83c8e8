"""How `mark` and `reopen` write to a transcript, and what follows for its copies."""

import json
import os
import time

import pytest

from donewatch import __version__
from donewatch.state import lock
from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.records import ago, append, line, marker, prompt, reply

COPIES = '[hooks.keep]\ntype = "archive"\npath = "kept"\n[hooks.notes]\ntype = "markdown"\npath = "vault"\n'
TEN_DAYS = 864_000
SLOW_TO_SET_THE_TIME = """
import os, pathlib
utime, seen = os.utime, pathlib.Path.home() / "seen"
def late(*given, **keys):
    while not seen.exists():
        os.sched_yield()
    utime(*given, **keys)
os.utime = late
"""


def old_session(home, *rows):
    """An old client wrote it, so it is free only after an hour without a write."""
    path = home.write(prompt(version="2.0.76", timestamp=ago(TEN_DAYS)), *rows)
    os.utime(path, (time.time() - TEN_DAYS,) * 2)
    return path


@pytest.mark.parametrize("arrives", ["before the first watch", "as a backup", "while the daemon is down"])
def test_old_session_keeps_its_time_fires_and_closes_at_once(home, arrives):
    home.configure(
        "settle_seconds = 3600\nsettle_timeout_seconds = 3600\nsweep_seconds = 3600", on=EVERY_EVENT
    )
    if arrives != "before the first watch":
        home.start() if arrives == "as a backup" else home.once()
    path = old_session(home, marker("old", timestamp=ago(TEN_DAYS)))
    modified_at = path.stat().st_mtime_ns
    if arrives == "before the first watch":
        home.start()
    if home.daemon:  # It reads the mark before the time is set back.
        home.patch(SLOW_TO_SET_THE_TIME)
    home.cli("mark", path.stem, "--note", "new")
    if arrives == "while the daemon is down":
        home.start()
    home.expect("new", "new", "new")
    home.cli("reopen", path.stem)
    until(lambda: home.kinds() == EVERY_EVENT)
    assert path.stat().st_mtime_ns == modified_at


def test_session_that_a_client_has_open_gets_a_new_time(home):
    path = old_session(home)
    with home.client_holding(path):
        home.cli("mark", path.stem)
    assert path.stat().st_mtime > time.time() - 3600


def test_record_that_a_client_is_writing_is_waited_for(home):
    path, record = home.write(prompt()), line(reply())
    home.patch("import time, pathlib; time.sleep = lambda _: (pathlib.Path.home() / 'waits').touch()")
    with home.client_holding(path):
        append(path, record[:50])
        with home.in_background("mark", path.stem) as mark:
            until((home.path / "waits").exists)
            append(path, record[50:])
    assert mark.returncode == 0
    assert [json.loads(row)["type"] for row in path.read_bytes().splitlines()][1:] == [
        "assistant",
        "donewatch-mark",
    ]


def test_record_that_is_never_finished_is_not_split(home):
    path = home.write(marker(), line(reply())[:50])
    before = path.read_bytes()
    home.patch("from donewatch.actions import mark; mark._RECORD_SECONDS = 0")
    with home.client_holding(path):
        for command in ("mark", "reopen"):
            assert "still writing" in home.cli(command, path.stem, code=1).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("room", [0, 20])
def test_full_disk_leaves_no_fragment(home, namespace, room):
    record = line(prompt(""))
    append(home.path / "abc.jsonl", record.replace(b'""', b'"%b"' % (b"x" * (65536 - room - len(record)))))
    namespace(f"mount -t tmpfs -o size=64k tmpfs {home.root}")
    namespace(f"mkdir {home.root}/-shop; cp -p ~/abc.jsonl {home.root}/-shop")
    assert "disk is full" in home.cli("mark", "abc", code=1).stderr
    namespace(f"cd {home.root}/-shop; cmp abc.jsonl ~/abc.jsonl; test ! abc.jsonl -nt ~/abc.jsonl")


@pytest.mark.parametrize(("version", "code"), [("0.1.0", 1), (__version__, 0)])
def test_daemon_of_another_version_is_to_be_restarted_first(home, version, code):
    path = home.write(marker())
    with lock.acquire(home.state) as held:
        held.holder.version = version
        held.publish()
        for command in ("reopen", "mark"):
            assert ("Restart it" in home.cli(command, path.stem, code=code).stderr) == bool(code)
    assert (b"donewatch-" in path.read_bytes()) != bool(code)


@pytest.mark.parametrize("state", ["done", "reopened", "unmarked"])
def test_reopen_cancels_a_waiting_script_in_any_state(home, state):
    script = shell_hook("remove", "false", on="closed", states=[state], retries=9)
    home.configure("settle_seconds = 0", script, on="reopened")
    home.once()
    rows = {"done": [marker()], "reopened": [marker(), prompt()], "unmarked": [prompt()]}[state]
    path = home.write(*rows, reply())
    home.once(code=1)
    assert "cancelled" in home.cli("reopen", path.stem).stdout
    assert home.status()["waiting"] == []


@pytest.fixture
def copied(home):
    """Its marker has never fired, and its copies come from a replay."""
    home.configure("settle_seconds = 0", COPIES, on="reopened")
    path = home.write(prompt(), marker("OKAPI"), reply())
    home.once()
    home.cli("replay", "--all")
    return path


def test_reopen_brings_the_copies_up_to_date_and_fires_nothing_for_that(home, copied):
    history = home.json("history")
    home.cli("reopen", copied.stem)
    home.once()
    assert list(tree(home.path / "kept").values()) == [copied.read_bytes()]
    assert [b'state: "reopened"' in note for note in tree(home.path / "vault").values()] == [True]
    assert (home.events(), home.json("history")) == ([], history)


@pytest.mark.parametrize("because", ["there are none", "the note is edited", "it is excluded"])
def test_reopen_makes_no_new_note(home, copied, because):
    (note,), (copy,) = (home.path / "vault").iterdir(), (home.path / "kept").glob("*/*/*")
    if because == "it is excluded":
        home.configure('exclude = ["/home/me"]', COPIES)
    else:
        note.unlink() if because == "there are none" else append(note, b"mine")
    before = tree(home.path / "vault")
    home.once()
    home.cli("reopen", copied.stem)
    home.once()
    assert tree(home.path / "vault") == before
    assert (copy.read_bytes() == copied.read_bytes()) == (because != "it is excluded")


def test_update_waits_for_an_unplugged_archive(home, copied):
    (home.path / "kept").rename(home.path / "unplugged")
    home.cli("reopen", copied.stem)
    home.once(code=1)
    assert [entry["trigger"] for entry in home.json("history", "--failed")] == ["update"]
    (home.path / "unplugged").rename(home.path / "kept")
    home.cli("retry")
    assert list(tree(home.path / "kept").values()) == [copied.read_bytes()]


def test_reopen_leaves_a_forgotten_session_forgotten(home):
    home.configure("settle_seconds = 0", COPIES, on="reopened")
    home.once()
    path = home.write(marker("OKAPI"), reply())
    home.once()
    home.cli("forget", path.stem, "--yes")
    home.cli("reopen", path.stem)
    home.once()
    home.cli("replay", "--all")
    kept = {**tree(home.path / "kept"), **tree(home.path / "vault"), **tree(home.state)}
    assert [name for name, data in kept.items() if b"OKAPI" in data] == []
