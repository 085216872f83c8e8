"""Races that need the daemon held at an exact moment."""

import os
import shutil
import time

import pytest

from donewatch.watch import baselines, tailer
from donewatch.watch.reader import SLICE
from tests.support.home import until
from tests.support.records import ago, append, line, lines, marker, prompt, reply, title

FILLER = line(reply("x" * 4000)) * (SLICE // 400)


def test_marker_appended_to_a_file_that_is_not_yet_read_fires_whatever_its_date(rig):
    path = append(rig.session(), title("Early"), marker("old"), FILLER)
    rig.start()
    append(path, marker("new", timestamp=ago(86400)))
    assert rig.run(path) == ["new"]
    assert rig.events[0].title == "Early"


def test_fork_of_an_old_session_is_quiet_though_its_parent_is_not_yet_read(rig):
    old = marker("old", timestamp=ago(86400))
    append(rig.session(), FILLER, old)
    rig.start()
    assert rig.run(append(rig.session(), old, prompt())) == []


def test_live_marker_overtakes_a_backlog(rig):
    backlog = append(rig.session(), FILLER * 8)
    live = append(rig.session(), prompt())
    rig.start()
    rig.turn(backlog, append(live, marker("live")))
    while not rig.runner.store.ledger.current_marker(live.stem) and rig.pipeline.is_reading:
        rig.turn()
    assert rig.runner.store.ledger.current_marker(live.stem)
    assert rig.pipeline.tailer.is_behind(str(backlog))


def test_file_rewritten_before_its_first_read_is_told_by_timestamps(rig):
    old = marker("old", timestamp=ago(60))
    path = append(rig.session(), old, prompt())
    rig.start()
    path.write_bytes(lines(marker("new", timestamp=ago(-1)), reply("x" * 900), old))
    assert rig.run() == ["new"]


def test_file_moved_before_its_first_read_keeps_its_old_markers_quiet(rig):
    path = append(rig.session(), marker("old"))
    rig.start()
    (rig.root / "-elsewhere").mkdir()
    append(path.rename(rig.root / "-elsewhere" / path.name), marker("new"))
    assert rig.run() == ["new"]


def test_old_marker_that_lacks_only_its_newline_stays_old(rig):
    path = append(rig.session(), line(marker("old"))[:-1])
    rig.start().run()
    assert rig.run(append(path, marker("glued on"))) == ["glued on"]


def test_marker_that_is_half_written_at_the_first_start_fires(rig):
    data = line(marker("half"))
    path = append(rig.session(), data[:100])
    rig.start().run()
    assert rig.run(append(path, data[100:])) == ["half"]


def test_half_line_that_is_cut_off_again_leaves_nothing_in_the_buffer(rig):
    rig.start()
    first = line(prompt())
    path = append(rig.session(), first, line(reply("x" * 900))[:700])
    rig.run(path)
    os.truncate(path, len(first))
    assert rig.run(append(path, marker("whole"), reply("y" * 900))) == ["whole"]


@pytest.mark.parametrize("fork_names", ["its parent", "itself", "nobody", "its parent, by forkedFrom"])
def test_parent_owns_the_marker_when_both_are_unseen(rig, fork_names):
    rig.start().run()
    parent, fork = rig.session(), rig.session()
    done = marker("x", timestamp=ago(30), sessionId=None if fork_names == "nobody" else parent.stem)
    changes = {"itself": {"sessionId": fork.stem}, "its parent, by forkedFrom": {"forkedFrom": {"a": 1}}}
    if fork_names in ("itself", "nobody"):  # then only age can tell
        born = append(parent, FILLER, done).stat().st_mtime
        until(lambda: append(rig.folder / "clock", b".").stat().st_mtime > born)
    append(fork, done | changes.get(fork_names, {}))
    if not parent.exists():
        append(parent, FILLER, done)
    rig.run(fork)
    rig.run(parent)
    assert [event.session_id for event in rig.events] == [parent.stem]


def test_parent_that_was_written_to_after_its_fork_is_still_the_older(rig):
    rig.start().run()
    done = marker("x")
    parent = append(rig.session(), done)
    while (fork := append(rig.session(), done)).stat().st_mtime == parent.stat().st_mtime:
        fork.unlink()
    os.utime(append(parent, reply()), (fork.stat().st_mtime + 5,) * 2)
    rig.run(fork, parent)
    assert [event.session_id for event in rig.events] == [parent.stem]


def test_marker_that_names_an_absent_session_fires(rig):
    rig.start()
    assert rig.run(append(rig.session(), marker("x", sessionId="elsewhere"))) == ["x"]


def test_adding_a_command_wakes_nothing_old(rig):
    rig.start()
    path = append(rig.session(), marker("old", name="park"))
    rig.run(path)
    rig.stop()
    rig.configure('commands = ["done", "/park"]')
    rig.start()
    shutil.copy(path, rig.session())
    append(path, marker("new", name="park"))
    assert rig.run() == ["new"]


def test_ordinary_lines_cost_no_write_to_the_store(rig):
    rig.start().run()
    path = append(rig.session(), prompt())
    before = rig.runner.store.db.total_changes
    for _ in range(20):
        rig.run(append(path, prompt(), reply()))
    assert rig.runner.store.db.total_changes == before


def test_only_appended_bytes_are_read(rig, monkeypatch):
    path = append(rig.session(), FILLER)
    rig.start().run()
    rig.stop()
    rig.start()
    reads, preadv = [], os.preadv
    monkeypatch.setattr(os, "preadv", lambda *args: reads.append(preadv(*args)) or reads[-1])
    data = line(marker("x"))
    assert rig.run(append(path, data)) == ["x"]
    assert reads[0] == 4096 + len(data)
    assert sum(reads) < 3 * 4096


def test_parent_owns_a_later_marker_that_its_fork_shows_first(rig):
    rig.start().run()
    parent, fork = rig.session(), rig.session()
    first, second = (marker(note, timestamp=ago(0), sessionId=parent.stem) for note in "12")
    append(parent, first, FILLER, second)
    append(fork, first, second)
    rig.run()
    assert [event.session_id for event in rig.events] == [parent.stem] * 2


@pytest.mark.parametrize(("mtime", "fired"), [((1e9, 1e9), []), (None, ["1", "2"])])
def test_backup_is_known_by_the_mtime_that_it_gets_once_it_is_copied(rig, monkeypatch, mtime, fired):
    monkeypatch.setattr(baselines, "_STILL_SECONDS", 3600)
    rig.start().run()
    path = append(rig.session(), marker("1", timestamp=ago(86400)))
    for _ in range(5):
        rig.turn(path)
    os.utime(append(path, FILLER, marker("2", timestamp=ago(80000))), mtime)
    monkeypatch.undo()
    assert rig.run(path) == fired
    assert rig.run(append(path, marker("new"))) == [*fired, "new"]


def test_forks_marker_stays_quiet_when_it_is_appended_again_without_its_origin(rig):
    rig.start()
    done = marker("x")
    path = append(rig.session(), done | {"forkedFrom": {"sessionId": "other"}})
    rig.run(path)
    assert rig.run(append(path, done)) == []


def test_parent_that_waits_at_an_early_marker_keeps_its_later_one(rig):
    rig.start().run()
    parent, fork = rig.session(), rig.session()
    append(parent, marker("1", timestamp=ago(60)))
    changed = append(rig.session(), FILLER * 4).stat().st_ctime
    until(lambda: time.time() > changed + 0.1)
    append(parent, second := marker("2"))
    until(lambda: append(rig.folder / "clock", b".").stat().st_mtime > parent.stat().st_mtime)
    append(fork, second)
    rig.run()
    assert [event.session_id for event in rig.events] == [parent.stem] * 2


def test_fork_keeps_its_own_marker_against_a_fork_of_its_own(rig):
    rig.start().run()
    parent, fork, youngest = rig.session(), rig.session(), rig.session()
    first, second = marker("1", sessionId=parent.stem), marker("2", sessionId=fork.stem)
    renamed = [row | {"sessionId": youngest.stem} for row in (first, second)]
    for path, rows in ((parent, [first]), (fork, [first, second]), (youngest, renamed)):
        born = append(path, *rows).stat().st_mtime
        until(lambda born=born: append(rig.folder / "clock", b".").stat().st_mtime > born)
    rig.run()
    assert [event.session_id for event in rig.events] == [parent.stem, fork.stem]


def test_old_backup_that_replaces_a_known_file_is_quiet(rig):
    path = append(rig.session(), prompt())
    rig.start().run()
    backup = append(rig.folder / "incoming", path.read_bytes(), marker("old", timestamp=ago(86400)))
    os.utime(backup, (1e9, 1e9))
    assert rig.run(backup.rename(path)) == []


def test_long_line_is_finished_while_every_warm_file_has_more_to_read(rig, monkeypatch):
    monkeypatch.setattr(tailer, "IDLE_READERS", 2)
    paths = [append(rig.session(), prompt()) for _ in range(2)]
    rig.start().run()
    last = append(rig.session(), reply("x" * SLICE * 2), marker("x"))
    assert rig.run(*(append(path, FILLER) for path in paths), last) == ["x"]
