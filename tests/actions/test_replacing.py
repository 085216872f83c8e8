"""A live file that the archive is ahead of, or has parted from."""

import shutil
import signal

import psutil
import pytest

from tests.support.home import EVERY_EVENT, tree, until
from tests.support.records import ago, append, line, lines, marker, prompt, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\ntags = ["never"]'
COPY = "kept/projects/-shop/abc1.jsonl"


@pytest.fixture
def live(home):
    """A session that the daemon has read, and whose copy has gone on, on another machine."""
    home.configure("settle_seconds = 0", KEEP, on=EVERY_EVENT)
    append(home.path / "bin/claude", b'#!/bin/sh\necho "$@"\n').chmod(0o700)
    home.env["PATH"] = f"{home.path}/bin:{home.env['PATH']}"
    home.once()
    path = append(home.root / "-shop/abc1.jsonl", prompt("here", timestamp=ago(2)), reply())
    home.once()
    append(home.path / COPY, path.read_bytes(), marker("there"), prompt("there"), reply())
    return path


@pytest.mark.parametrize("command", [["restore"], ["resume"], ["mark", "--quiet"]])
@pytest.mark.parametrize("left", ["its beginning", "nothing", "a title"])
def test_stale_file_is_brought_up_to_date_and_nothing_fires(home, live, command, left):
    old = {"its beginning": live.read_bytes(), "nothing": b"", "a title": line(title("stub"))}[left]
    live.write_bytes(old)
    whole = (home.path / COPY).read_bytes()
    home.cli(*command, "abc1")
    assert live.read_bytes().startswith(whole)
    assert any(copy.startswith(old) for copy in tree(home.path / "kept").values())
    home.once()
    assert home.kinds() == []


def test_mark_on_a_stale_file_fires_for_itself_alone(home, live):
    home.cli("mark", "abc1", "--note", "mine")
    home.once()
    assert [event["note"] for event in home.events() if event["event"] == "done"] == ["mine"]
    assert home.kinds() == ["done", "settled", "closed"]


def test_reopen_takes_back_a_marker_that_only_the_copy_had(home, live):
    append(home.path / COPY, marker("last"))
    home.cli("reopen", "abc1")
    assert [(row["state"], row["note"]) for row in home.json("list")] == [("reopened", "last")]


def test_running_daemon_fires_nothing_for_a_replacement(home, live):
    append(live, prompt("my own way"))
    home.start()
    home.cli("restore", COPY)
    home.expect()


def test_branches_that_have_parted_leave_the_choice_to_the_user(home, live):
    mine, theirs = append(live, prompt("my own way", timestamp=ago(1))).read_bytes(), tree(home.path / "kept")
    named = home.cli("resume", "abc1").stderr.splitlines()[0].partition("donewatch restore ")[2]
    assert f"donewatch restore {named}" in home.cli("restore", "abc1", code=1).stderr
    assert (live.read_bytes(), set(tree(home.path / "kept").values())) == (mine, set(theirs.values()))

    # The name holds even after this machine's branch has become the current copy.
    home.configure("settle_seconds = 0", KEEP.replace('tags = ["never"]', 'states = ["unmarked"]'))
    home.once()
    assert (home.path / COPY).read_bytes() == mine
    assert "is kept as ~/kept/projects/-shop/abc1.jsonl" in home.cli("restore", named).stdout
    assert live.read_bytes() == theirs["projects/-shop/abc1.jsonl"]
    home.cli("resume", "abc1")
    assert live.read_bytes() == theirs["projects/-shop/abc1.jsonl"]


def refusal(home, live, named=COPY):
    before = live.read_bytes(), tree(home.path / "kept")
    said = home.cli("restore", named, code=1).stderr
    assert (live.read_bytes(), tree(home.path / "kept")) == before
    return said


def test_open_session_is_not_replaced_but_can_be_forked(home, live):
    with home.client_holding(live):
        assert "is open in Claude Code" in refusal(home, live)
        assert "--fork-session" in home.cli("resume", "abc1", code=1).stderr
        before = live.read_bytes()
        assert "--fork-session" in home.cli("resume", "abc1", "--", "--fork-session").stdout
        assert live.read_bytes() == before


def test_excluded_session_is_not_replaced(home, live):
    append(live, prompt(cwd="/secret"))
    home.configure('exclude = ["/secret"]', KEEP)
    assert "is excluded" in refusal(home, live)


def test_forgotten_session_is_not_replaced(home, live):
    shutil.copytree(home.path / "kept", home.path / "usb")
    home.cli("forget", "abc1", "--yes")
    assert "is forgotten" in refusal(home, live, "usb/projects/-shop/abc1.jsonl")


def test_file_that_no_archive_can_take_is_not_replaced(home, live, unprivileged):
    append(live, prompt("my own way"))
    loose = append(home.path / "Downloads/abc1.jsonl", (home.path / COPY).read_bytes())
    assert "lies in no archive" in refusal(home, live, loose)
    (home.path / COPY).parent.chmod(0o500)
    assert "could not be archived first" in refusal(home, live)


def stop_before(call):
    """Code with which a process stops itself before its first call of a function."""
    return f"""
import os, signal, {call.rpartition(".")[0]}
real = {call}
def stopping(*arguments, **keys):
    {call} = real
    os.kill(os.getpid(), signal.SIGSTOP)
    return real(*arguments, **keys)
{call} = stopping
"""


def is_stopped(process):
    return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED


@pytest.mark.parametrize("moment", ["os.fsync", "donewatch.actions.silencing.silence"])
def test_file_that_grows_during_the_replacement_stays(home, live, moment):
    home.patch(stop_before(moment))
    with home.in_background("restore", "abc1") as restore:
        until(lambda: is_stopped(restore))
        grown = append(live, prompt("just now")).read_bytes()
        restore.send_signal(signal.SIGCONT)
    assert (restore.returncode, tree(home.root)) == (1, {"-shop/abc1.jsonl": grown})


def test_two_restores_do_not_spoil_each_other_and_forget_removes_what_a_killed_one_left(home):
    home.configure(hooks=KEEP)
    append(home.path / COPY, whole := lines(prompt("walrus"), reply()))
    plain = home.command
    home.patch(stop_before("os.fsync"))
    with home.in_background("restore", "abc1") as first:
        until(lambda: is_stopped(first))
        with home.in_background("restore", "abc1") as second:
            until(lambda: is_stopped(second))
            second.kill()
        assert list(tree(home.root).values()) == [whole, whole]
        first.send_signal(signal.SIGCONT)
    assert (first.returncode, (home.root / "-shop/abc1.jsonl").read_bytes()) == (0, whole)
    home.command = plain
    home.cli("forget", "abc1", "--yes")
    assert list(tree(home.root)) == ["-shop/abc1.jsonl"]


def test_live_file_does_not_pass_for_its_own_copy_through_a_linked_project(home, live):
    synced = home.path / "Sync/projects/-shop"
    synced.parent.mkdir(parents=True)
    live.parent.symlink_to(live.parent.rename(synced))
    conflict = append(synced / "abc1.sync-conflict-1.jsonl", prompt("theirs"))
    assert "is no copy" in refusal(home, live, conflict)


def test_the_users_own_folder_of_projects_is_no_archive(home, live):
    loose = append(home.path / "projects/shop/abc1.jsonl", prompt("theirs"))
    assert "lies in no archive" in refusal(home, live, loose)
    assert list(tree(loose.parent)) == [loose.name]


def test_open_session_is_not_replaced_in_a_root_that_is_not_configured(home, live):
    home.configure('roots = ["~/work"]', KEEP)
    before = live.read_bytes()
    with home.client_holding(live):
        assert "is open" in home.cli("restore", COPY, "--root", home.claude, code=1).stderr
    assert live.read_bytes() == before


def test_restore_that_fails_cancels_no_event(home, live, unprivileged):
    with home.client_holding(live):
        append(live, marker("mine"), reply())
        home.once()
    live.parent.chmod(0o500)
    assert "ermission denied" in home.cli("restore", COPY, code=1).stderr
    home.once()
    assert home.kinds() == ["done", "settled", "closed"]


def test_side_file_that_is_only_the_beginning_of_its_copy_is_brought_up_to_date_too(home, live):
    for name, mine in (("behind", b"one"), ("own", b"mine"), ("ahead", b"one two three")):
        append(live.with_suffix("") / name, mine)
        append((home.path / COPY).with_suffix("") / name, b"one two")
    home.cli("restore", "abc1")
    assert tree(live.with_suffix("")) == {"behind": b"one two", "own": b"mine", "ahead": b"one two three"}
