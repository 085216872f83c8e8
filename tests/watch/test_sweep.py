"""What a routine sweep looks at, and what it leaves for later."""

import os
import time
from types import SimpleNamespace

import pytest
from watchdog.events import FileModifiedEvent

from donewatch.claude import folders
from donewatch.daemon.watcher import Watcher
from donewatch.watch import sweep
from donewatch.watch.file_events import Handler, Target
from tests.support.home import until
from tests.support.records import append, marker, prompt


@pytest.fixture
def history(rig, monkeypatch):
    """Ten old sessions, each in its own project, the oldest first. Only the last two count as recent."""
    monkeypatch.setattr(sweep, "RECENT_FILES", 2)
    monkeypatch.setattr(sweep, "_EVENT_SECONDS", -1)
    (rig.folder / "sessions").mkdir()
    paths = [append(rig.session(f"-{number}"), prompt()) for number in range(10)]
    for number, path in enumerate(paths):
        os.utime(path, (time.time() - 3600 + number,) * 2)
    rig.start().run()
    return paths


def routine(rig):
    """One routine sweep. Gives the notes that have fired so far."""
    watcher = Watcher(print, print)
    try:
        rig.pipeline.check_clients(thoroughly=True)
        watcher.begin_sweep(rig.pipeline)
    finally:
        watcher.events.close()
    return rig.run(rig.session())


def test_unchanged_folders_are_not_listed(rig, history, monkeypatch):
    listed, real = [], folders.sessions_in
    monkeypatch.setattr(folders, "sessions_in", lambda folder: listed.append(folder) or real(folder))
    routine(rig)
    assert listed == []


def test_recent_live_and_new_files_are_found_and_an_old_one_waits_for_its_turn(rig, history, monkeypatch):
    monkeypatch.setattr(sweep.Sweep, "_look_for_lost_events", lambda *_: None)
    append(history[0], marker("old"))
    append(history[1], marker("live"))
    append(rig.folder / "sessions/1.json", {"pid": os.getpid(), "sessionId": history[1].stem})
    append(history[9], marker("recent"))
    append(rig.session("-2"), marker("new"))
    assert sorted(routine(rig)) == ["live", "new", "recent"]
    now = sweep.time.monotonic
    monkeypatch.setattr(
        sweep, "time", SimpleNamespace(time=sweep.time.time, monotonic=lambda: now() + 29 * 60)
    )
    assert routine(rig)[3:] == ["old"]


def test_backlog_that_is_put_off_is_all_read_and_still_decides_about_forks(rig, monkeypatch):
    monkeypatch.setattr(sweep, "BACKLOG_FILES", 1)
    rig.start().run()
    parents = [rig.session(f"-{number}") for number in range(8)]
    for parent in parents:
        done = marker(sessionId=parent.stem)
        append(rig.session(f"-fork{parent.parent.name}"), done)
        append(parent, done)
    rig.run()
    assert sorted(event.session_id for event in rig.events) == sorted(parent.stem for parent in parents)


def test_root_that_has_lost_an_event_is_swept_whole_from_then_on(rig, history):
    append(history[9], marker("recent"))
    routine(rig)
    append(history[0], marker("old"))
    assert routine(rig) == ["recent", "old"]


def test_configured_sweep_seconds_sweeps_everything(rig, history):
    rig.stop()
    rig.configure("sweep_seconds = 30")
    rig.start().run()
    append(history[0], marker("old"))
    assert routine(rig) == ["old"]


WITHOUT_EVENTS = """from donewatch.watch import file_events, sweep
from donewatch.daemon import watcher
file_events.Handler.dispatch = lambda *_: None
sweep.RecentFiles.changes = lambda *_: []
from donewatch.watch import sweep; sweep._EVENT_SECONDS = -1
"""


def test_root_on_a_file_system_without_events_is_swept_whole(home):
    path = home.write(prompt())
    nfs = "from donewatch.disk import mounts; mounts.network_file_system = lambda _: 'nfs'"
    home.patch(f"{WITHOUT_EVENTS}{nfs}; watcher.SWEEP_SECONDS = 0.05")
    home.start()
    home.cli("test", "seen")
    append(path, marker("x"))
    until(lambda: "x" in home.notes())


def test_waking_from_sleep_brings_a_full_sweep(home):
    path = home.write(prompt())
    clock = "import os, time; real = time.time; time.time = lambda: real() + 600 * os.path.exists('woke')"
    home.patch(f"{WITHOUT_EVENTS}{clock}; watcher.SWEEP_SECONDS = 3600")
    home.start()
    home.cli("test", "seen")
    append(path, marker("x"))
    (home.path / "woke").touch()
    until(lambda: "x" in home.notes())


@pytest.mark.parametrize(
    "fault",
    [
        "from watchdog.observers.api import BaseObserver as O\n"
        "def fail(*_, **__): raise SystemError('no stream')\n"
        "O.schedule = fail",
        "from watchdog.observers.api import EventEmitter as E; E.run = lambda _: None",
    ],
    ids=["cannot start", "stops at once"],
)
def test_sweep_takes_over_from_a_watcher_that_fails_as_fsevents_can(home, fault):
    home.patch(fault)
    home.start()
    until(lambda: home.logged("watch.degraded"))
    home.write(marker("x"))
    until(home.notes)


def test_event_in_another_letter_case_than_the_root_counts():
    paths = []
    handler = Handler(Target("/Users/me/root", "/Users/me/root", (0, 0), is_root=True), paths.append, print)
    handler.dispatch(FileModifiedEvent("/Users/Me/Root/-p/s.jsonl"))
    assert paths == ["/Users/me/root/-p/s.jsonl"]
