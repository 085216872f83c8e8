"""The sweep finds the changes that sent no file event."""

import os

import pytest
from watchdog.events import FileModifiedEvent

from donewatch.watch import sweep
from donewatch.watch.file_events import Handler, Target
from tests.support.home import until
from tests.support.records import append, marker, prompt

WITHOUT_EVENTS = """from donewatch.watch import file_events
from donewatch.daemon import watcher
file_events.Handler.dispatch = lambda *_: None
"""


def start_with_old_sessions(home, patch, settings=""):
    """Returns once the first sweep is over."""
    paths = [append(home.session(f"-{number}"), prompt()) for number in range(3)]
    for path in paths:
        os.utime(path, (1e9, 1e9))
    home.configure(settings)
    home.once()
    home.patch(WITHOUT_EVENTS + patch)
    home.write(marker("fence", timestamp=None))
    home.start()
    until(home.events)
    return paths


def test_every_file_is_looked_at_however_old(home):
    paths = start_with_old_sessions(home, "watcher.SWEEP_SECONDS = 0.05")
    append(paths[0], marker("old"))
    home.write(marker("new"))
    home.expect("old", "new")


MANY_FILES = "watcher.SWEEP_SECONDS, watcher.FILES_PER_SWEEP = 0.05, 1e-6"


def test_with_many_files_only_the_open_sessions_are_looked_at_as_often(home):
    unopened, known, _ = start_with_old_sessions(home, MANY_FILES)
    append(unopened, marker("waits for the sweep"))
    for note, path in {"known": known, "new": home.session("-new")}.items():
        with home.client_holding(path):
            append(path, marker(note))
            until(lambda note=note: note in home.notes())
    assert home.notes() == ["known", "new"]


def test_configured_sweep_seconds_holds_for_any_number_of_files(home):
    paths = start_with_old_sessions(home, MANY_FILES, "sweep_seconds = 0.05")
    append(paths[0], marker("old"))
    home.expect("old")


def test_backlog_that_comes_in_parts_is_all_read_and_still_decides_about_forks(rig, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_CHANGES", 1)
    rig.start().run()
    parents = [rig.session(f"-{number}") for number in range(8)]
    for parent in parents:
        done = marker(sessionId=parent.stem)
        append(rig.session(f"-fork{parent.parent.name}"), done)
        append(parent, done)
    rig.run()
    assert sorted(event.session_id for event in rig.events) == sorted(parent.stem for parent in parents)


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
