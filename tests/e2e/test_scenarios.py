"""The promise, on the real daemon: once with file events alone, and once with the sweep alone."""

import os
import shutil

import pytest

from tests.support.home import until
from tests.support.needs import ODD_NAME
from tests.support.records import ago, append, line, lines, look_alikes, marker, new_id, prompt, reply, title

NO_EVENTS = "from donewatch.watch.file_events import FileEvents; FileEvents.follow = lambda *_: None"


@pytest.fixture(params=["file events", "sweep alone"], autouse=True)
def watching(request, home):
    sweep = "sweep_seconds = 3600"
    if request.param == "sweep alone":
        sweep = "sweep_seconds = 0.05"
        home.patch(NO_EVENTS)
    home.configure(sweep)
    return sweep


def test_event_describes_the_session_and_look_alikes_are_quiet(home):
    home.start()
    done = marker("shipped #billing")
    path = home.write(*look_alikes().values(), title("Fix the login"), done)
    event = until(home.events)[0]
    assert len(event.pop("id")) == 32
    assert event.pop("detected_at") >= done["timestamp"]
    assert event == {
        "schema": 1,
        "event": "done",
        "trigger": "live",
        "marker_id": done["uuid"],
        "session_id": path.stem,
        "transcript": str(path),
        "cwd": "/home/me/shop",
        "project": "shop",
        "git_branch": "main",
        "title": "Fix the login",
        "command": "done",
        "note": "shipped #billing",
        "tags": ["billing"],
        "done_at": done["timestamp"],
        "state": "done",
        "workspace": "shop",
        "headless": False,
        "last_active_at": None,
    }
    home.expect("shipped #billing")


def test_half_written_line_waits_for_its_newline_across_a_kill(home):
    home.start()
    data = line(marker("café ✅"))
    inside_a_character = data.index("✅".encode()) + 1
    path = home.write(prompt(), data[:inside_a_character])
    home.expect()
    home.kill()
    append(path, data[inside_a_character:-1])
    home.start()
    home.expect()
    append(path, b"\n")
    home.expect("café ✅")


def test_old_markers_are_quiet_and_downtime_is_caught_up(home):
    path = home.write(marker("old"), marker("older"))
    home.start()
    assert [entry["count"] for entry in until(lambda: home.logged("marker.skipped"))] == [2]
    assert home.stop() == 0
    append(path, marker("while down"))
    home.write(marker("new file", timestamp=ago(9e6)))
    home.start()
    home.expect("while down", "new file")


def test_copies_are_quiet_and_say_why(home):
    home.start()
    done = marker("once")
    path = home.write(prompt(), done)
    until(home.notes)
    home.write(done | {"sessionId": new_id()}, prompt())
    home.write(done | {"uuid": new_id(), "forkedFrom": {"sessionId": path.stem}})
    append(path, done | {"gitBranch": "other"})
    home.expect("once")
    assert {entry["reason"] for entry in home.logged("marker.skipped")} == {"copy", "fork", "already seen"}


def test_moved_truncated_rewritten_and_deleted_files(home):
    home.start()
    first = marker("first")
    path = home.write(first, reply("dropped later"))
    home.expect("first")
    (home.root / "-elsewhere").mkdir()
    path = append(path.rename(home.root / "-elsewhere" / path.name), marker("moved"))
    home.expect("first", "moved")
    with home.frozen():
        path.write_bytes(lines(first, marker("cut 1"), reply("x" * 2000)))
    home.expect("first", "moved", "cut 1")
    before = path.stat()
    with home.frozen():
        path.write_bytes(lines(first, marker("cut 2"), reply("x" * 2000)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    until(lambda: "cut 2" in home.notes())
    path.unlink()
    append(path, first, marker("anew"))
    home.expect("first", "moved", "cut 1", "cut 2", "anew")


def test_late_arrival_with_an_old_mtime_and_ignore_before_are_quiet(home, watching):
    home.configure(f"{watching}\nignore_before = {ago(3600)}")
    home.start()
    outside = append(home.path / "incoming.jsonl", marker("rsynced"))
    os.utime(outside, (1e9, 1e9))
    arrived = home.write(marker("backup", timestamp=ago(7200))).with_stem(new_id())
    outside.rename(arrived)
    home.expect()
    append(arrived, marker("resumed"))
    home.expect("resumed")
    until(lambda: len(home.logged("marker.skipped")) == 2)
    assert {entry["reason"] for entry in home.logged("marker.skipped")} == {
        "pre-existing",
        "before ignore_before",
    }


def test_only_sessions_are_read_and_odd_things_warn_once(home):
    home.start()
    project = home.write(prompt()).parent
    for name in ("agent-a1.jsonl", "s.orphaned-1.jsonl", "s/subagents/x.jsonl", "s.json", "../top.jsonl"):
        append(project / name, marker(name))
    os.mkfifo(project / "pipe.jsonl")
    (project / "folder.jsonl").mkdir()
    (project / "loop.jsonl").symlink_to("loop.jsonl")
    (project / "device.jsonl").symlink_to("/dev/zero")
    home.write(b"\xff command-name\n" * 3, b"x" * (17 << 20) + b"\n", marker("after the junk"))
    append(home.root / "-проект" / f"{ODD_NAME}.jsonl", marker("odd name"))
    home.expect("after the junk", "odd name")
    home.fence()
    warned = [entry["path"] for entry in home.logged("file.unreadable") + home.logged("line.skipped")]
    assert len(warned) == len(set(warned)) >= 4


@pytest.mark.parametrize("how", ["missing at first", "deleted", "renamed"])
def test_root_that_comes_or_comes_back(home, how):
    if how == "missing at first":
        home.root.rmdir()
    home.start()
    if how == "missing at first":
        assert home.logged("root.missing")
        assert not home.root.exists()
    else:
        home.fence()
        shutil.rmtree(home.root) if how == "deleted" else home.root.rename(home.path / "away")
    path = home.write(marker("first"))
    until(home.notes)
    append(path, marker("second"))
    until(lambda: home.notes() == ["first", "second"])


def test_several_roots_and_symlinks(home, watching):
    real, linked = home.path / "disk/projects", home.path / "disk/linked"
    for folder in (real, linked, home.path / "work"):
        folder.mkdir(parents=True)
    (home.path / "work/projects").symlink_to(real)
    home.configure(f'{watching}\nroots = ["~/.claude", "work", "disk/projects"]')
    home.start()
    append(real / "-new" / "a.jsonl", marker("through a linked root"))
    (home.root / "-linked").symlink_to(linked)
    append(linked / "b.jsonl", marker("in a linked project"))
    until(lambda: len(home.notes()) == 2)
    append(linked / "b.jsonl", marker("again"))
    home.expect("through a linked root", "in a linked project", "again")


def test_recreated_project_folder_is_watched(home):
    path = home.write(prompt())
    home.start()
    home.fence()
    shutil.rmtree(path.parent)
    append(path, marker("one"))
    until(home.notes)
    append(path, marker("two"))
    until(lambda: home.notes() == ["one", "two"])
