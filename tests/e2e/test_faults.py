import hashlib
import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.records import append, marker, prompt, reply

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
# A test cannot set the machine's clock, so the daemon's is moved by what a file says.
MOVABLE_CLOCK = """import time, os
real = time.time
time.time = lambda: real() + float(os.readlink(os.path.expanduser("~/jump")))"""


def jump(home, seconds):
    (home.path / "jump.new").symlink_to(str(seconds))
    (home.path / "jump.new").rename(home.path / "jump")


def test_full_disk_stops_hooks_and_loses_nothing(home, namespace):
    namespace("mkdir ~/state; mount -t tmpfs -o size=1m tmpfs ~/state")
    home.start()
    path = home.write(marker("before"))
    home.expect("before")
    namespace("cat /dev/zero > ~/state/filler 2>/dev/null || true")
    append(path, marker("during"), marker("during too"))
    until(lambda: home.logged("store.failed"))
    assert "no hook runs" in home.cli("status", code=1).stdout
    assert home.notes() == ["before"]
    namespace("rm ~/state/filler")
    until(lambda: home.logged("store.recovered"))
    home.expect("before", "during", "during too")
    assert len(home.logged("store.failed")) == 1


@pytest.mark.parametrize("damage", ["garbage", "a torn page", "another program's"])
def test_damaged_database_is_set_aside(home, damage):
    home.once()
    path = home.write(marker("fired"))
    home.once()
    file = home.state / "state.db"
    if damage == "another program's":
        file.unlink()
        with closing(sqlite3.connect(file)) as db:
            db.execute("CREATE TABLE files (name)")
    else:
        with file.open("r+b") as pages:
            pages.seek(0 if damage == "garbage" else 8192)
            pages.write(b"\xa5" * 20000)
    damaged = file.read_bytes()
    assert "damaged" in home.cli("doctor", code=1).stdout
    assert home.cli("list", "--ids").stdout.split() == [path.stem]
    home.start()
    append(path, marker("after"))
    home.expect("fired", "after")
    assert Path(home.logged("store.damaged")[0]["kept_as"]).read_bytes() == damaged


def test_database_damaged_under_a_running_daemon_is_set_aside(home):
    home.start()
    path = home.write(marker("before"))
    home.expect("before")
    with closing(sqlite3.connect(home.state / "state.db")) as db, db:
        db.execute("UPDATE markers SET about = '{'")
    append(path, prompt())
    until(lambda: home.logged("store.damaged"))
    until(lambda: home.json("list", "--all") and home.status()["running"])
    home.cli("test", "seen")  # By now the new database has its first watch.
    append(path, marker("after"))
    until(lambda: "after" in home.notes())
    assert home.notes().count("before") == 1


def test_database_from_a_newer_version_is_refused_untouched(home):
    home.once()
    with closing(sqlite3.connect(home.state / "state.db")) as db:
        db.execute("PRAGMA user_version = 99")

    def stored():
        return {
            name: hashlib.sha256(data).digest() for name, data in tree(home.state).items() if "db" in name
        }

    before = stored()
    for command in ("run", "status", "history", "retry"):
        assert "newer donewatch" in home.cli(command, code=65).stderr
    assert stored() == before


@linux_only
def test_overflowed_event_queue_brings_a_sweep(home):
    home.configure("sweep_seconds = 3600")
    noisy, path = [home.write(b"").with_suffix(".txt") for _ in range(2)], home.write(prompt())
    home.start()
    home.fence()
    with home.frozen():
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
            append(noisy[number % 2], b"x")  # by turns, or the kernel would merge the events
        append(path, marker("its event was dropped"))
    until(home.notes)


@pytest.mark.parametrize("watches", [0, 1])
def test_without_inotify_watches_it_sweeps_and_names_the_sysctl(home, namespace, watches):
    namespace(f"echo {watches} > /proc/sys/user/max_inotify_watches")  # this namespace's own limit
    home.configure("sweep_seconds = 3600")
    home.start()
    path = home.write(prompt())
    assert "fs.inotify.max_user_watches" in until(lambda: home.logged("watch.degraded"))[0]["problem"]
    home.fence()
    append(path, marker("swept"))
    until(home.notes)
    assert "problem  inotify" in home.cli("doctor", code=1).stdout


@linux_only
def test_dead_watchdog_thread_is_replaced(home):
    home.configure("sweep_seconds = 3600")
    home.patch(
        "from watchdog.observers.inotify import InotifyWatchGroup as G\n"
        "real = G.on_event\n"
        "G.on_event = lambda self, event: 1 / 0 if event.name == b'poison' else real(self, event)"
    )
    home.start()
    path = home.write(prompt())
    (home.root / "poison").touch()
    until(lambda: home.logged("thread.died"))
    append(path, marker("one"))
    until(home.notes)
    append(path, marker("two"))
    until(lambda: home.notes() == ["one", "two"])


@pytest.mark.usefixtures("unprivileged")
def test_unreadable_transcript_warns_once_and_fires_when_it_is_readable(home):
    home.configure("sweep_seconds = 0.05")
    home.start()
    with home.frozen():
        path, hidden = home.write(marker("locked")), append(home.session("-locked"), marker("hidden"))
        path.chmod(0)
        hidden.parent.chmod(0)
    home.write(marker("open"))
    home.expect("open")
    home.fence()
    assert [len(home.logged(name)) for name in ("file.unreadable", "folder.unreadable")] == [1, 1]
    path.chmod(0o600)
    hidden.parent.chmod(0o700)
    home.expect("open", "locked", "hidden")


@pytest.mark.parametrize("seconds", [86400, -86400])
def test_clock_jump_neither_loses_nor_stalls_nor_hurries_anything(home, seconds):
    jump(home, 0)
    home.patch(MOVABLE_CLOCK)
    flaky = shell_hook("flaky", 'test "$DONEWATCH_ATTEMPT" -gt 1 && touch ~/retried', retries=1, tags=["x"])
    home.configure("settle_seconds = 0.2", flaky, on=EVERY_EVENT)
    path = home.write(prompt())
    home.start()
    append(path, marker("before #x"))
    until(lambda: home.logged("hook.retry"))
    jump(home, seconds)
    append(path, reply(stop_reason="tool_use"))
    until(lambda: (home.path / "retried").exists())
    assert home.kinds() == ["done"]
    append(path, reply())
    until(lambda: home.kinds() == ["done", "settled", "closed"])
    home.write(marker("after"))
    until(lambda: "after" in home.notes())


def test_first_start_under_a_clock_that_was_ahead_loses_nothing(home):
    jump(home, 86400)
    home.patch(MOVABLE_CLOCK)
    home.once()
    jump(home, 0)
    home.write(marker("new"))
    home.once()
    assert home.notes() == ["new"]


def test_frozen_notification_server_holds_up_nothing_and_is_retried(home, desktop):
    home.configure(hooks='[hooks.pop]\ntype = "notify"')
    home.start()
    os.kill(desktop.dunst.pid, signal.SIGSTOP)
    home.write(marker("x"))
    until(home.notes)
    assert "did not answer" in until(lambda: home.logged("hook.retry"))[0]["error"]
    os.kill(desktop.dunst.pid, signal.SIGCONT)
    until(lambda: any(entry["hook"] == "pop" for entry in home.logged("hook.ok")))


@pytest.mark.parametrize("text", [b'{"marker_id"', b"CREATE TABLE markers", b"notice TEXT"])
def test_one_bad_byte_in_a_row_or_in_the_schema_is_damage_too(home, text):
    home.once()
    path = home.write(marker("fired"))
    home.once()
    file = home.state / "state.db"
    assert text in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(text, b"\xff" + text[1:]))
    assert "damaged" in home.cli("status", code=1).stderr
    home.start()
    until(lambda: home.logged("store.damaged"))
    home.cli("test", "seen")
    append(path, marker("after"))
    until(lambda: "after" in home.notes())


def test_statement_that_sqlite_refuses_costs_no_database(home):
    home.patch("from donewatch.state import deliveries; deliveries._COLUMNS += ', no_such_function()'")
    assert "no such function" in home.once(code=1).stderr
    assert not list(home.state.glob("*damaged*"))
