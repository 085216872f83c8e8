"""A session has one current copy, however it moves, and whichever machine copies it."""

import errno
import fcntl
import itertools
import os
import threading

import pytest

from donewatch.hooks.archive import ArchiveHook
from tests.support.archive_bench import ArchiveBench, agent_record
from tests.support.moments import CHANGES, killed_at
from tests.support.records import append

AGENT = agent_record("s")
# What the archive holds, and what it holds after a copy of `-shop/s.jsonl`, whose text is `one`.
CASES = {
    "a twin that it extends is removed": ({"-old/s.jsonl": b"on"}, {"-shop/s.jsonl": b"one\n"}),
    "an equal twin moves": ({"-old/s.jsonl": b"one\n"}, {"-shop/s.jsonl": b"one\n"}),
    "a twin that differs is kept": (
        {"-old/s.jsonl": b"other\n"},
        {"-shop/s.jsonl": b"one\n", "-shop/s.1.jsonl": b"other\n"},
    ),
    "a longer copy stays": ({"-shop/s.jsonl": b"one\ntwo\n"},) * 2,
    "a longer copy stays in its own folder": ({"-old/s.jsonl": b"one\ntwo\n"},) * 2,
    "a longer earlier copy is enough": ({"-shop/s.jsonl": b"x\n", "-shop/s.1.jsonl": b"one\ntwo\n"},) * 2,
    "twins are mended when nothing is new": (
        {"-shop/s.jsonl": b"one\n", "-a/s.jsonl": b"o", "-b/s.jsonl": b"b\n", "-b/t.jsonl": b"t\n"},
        {"-shop/s.jsonl": b"one\n", "-shop/s.1.jsonl": b"b\n", "-b/t.jsonl": b"t\n"},
    ),
    "the longer twin wins": (
        {"-shop/s.jsonl": b"one\n", "-shop/s/a": b"a", "-old/s.jsonl": b"one\ntwo\n"},
        {"-old/s.jsonl": b"one\ntwo\n", "-old/s/a": b"a"},
    ),
    "a twin brings all of its files": (
        {
            "-old/s.jsonl": b"one\n",
            "-old/s.3.jsonl": b"third\n",
            "-old/s/deep/a": b"a",
            "-old/s/deep/a.~1~": b"earlier a",
            "-old/agent-1.jsonl": AGENT,
            "-old/agent-2.jsonl": agent_record("t"),
        },
        {
            "-shop/s.jsonl": b"one\n",
            "-shop/s.1.jsonl": b"third\n",
            "-shop/s/deep/a": b"a",
            "-shop/s/deep/a.~1~": b"earlier a",
            "-shop/agent-1.jsonl": AGENT,
            "-old/agent-2.jsonl": agent_record("t"),
        },
    ),
    "a twin's side files that differ are kept": (
        {"-shop/s.jsonl": b"one\n", "-shop/s/a": b"new", "-old/s.jsonl": b"o"}
        | {"-old/s/a": b"old", "-old/s/a.~1~": b"first"},
        {"-shop/s.jsonl": b"one\n", "-shop/s/a": b"new", "-shop/s/a.~1~": b"old", "-shop/s/a.~2~": b"first"},
    ),
}


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_copy_into_an_archive_that_holds_the_session(bench, before, after):
    bench.already_holds(before)
    for _ in range(2):
        assert (bench.copy().verdict, bench.is_current()) == ("ok", True)
        assert bench.kept() == after
    assert {path.name for path in bench.projects.iterdir()} == {name.split("/")[0] for name in after}


def test_merge_that_is_killed_at_any_moment_loses_nothing_and_is_finished_next_time(tmp_path):
    before = {"-old/s.jsonl": b"old\n", "-old/s/a": b"a", "-old/agent-1.jsonl": AGENT}
    after = {"-shop/s.1.jsonl": b"old\n", "-shop/s/a": b"a", "-shop/agent-1.jsonl": AGENT}
    for moment in itertools.count():
        bench = ArchiveBench(tmp_path / str(moment))
        bench.already_holds(before)
        if not killed_at(moment, bench.copy, only=CHANGES):
            break
        assert set(before.values()) <= {data for name, data in bench.kept().items() if name[0] != "."}
        bench.copy()
        assert bench.kept() == after | {"-shop/s.jsonl": b"one\n"}
    assert moment > 20


def test_twin_is_removed_only_after_the_new_copy_is_synced(bench, monkeypatch):
    bench.already_holds({"-old/s.jsonl": b"on", "-old/s/a": b"a"})
    synced_in_time, fsync = set(), os.fsync

    def record(descriptor):
        if (bench.projects / "-old/s/a").exists():
            synced_in_time.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)  # macOS then syncs with `fsync` too.
    monkeypatch.setattr(os, "fsync", record)
    bench.copy()
    assert list(bench.projects.iterdir()) == [bench.projects / "-shop"]
    assert {path.stat().st_ino for path in (bench.projects, *bench.projects.rglob("*"))} <= synced_in_time


def test_side_folder_that_a_move_left_in_the_old_project_is_copied(bench):
    append(bench.side_folder / "left", b"left")
    append(bench.side_folder / "both", b"old")
    bench.move_to("-new", with_side_folder=False)
    append(bench.side_folder / "both", b"new")
    for _ in range(2):
        bench.copy()
        assert bench.kept() == {
            "-new/s.jsonl": b"one\n",
            "-new/s/left": b"left",
            "-new/s/both": b"new",
            "-new/s/both.~1~": b"old",
        }


def test_second_name_of_the_project_folder_is_not_a_twin(bench):
    bench.copy()
    if not (bench.projects / "-SHOP").exists():  # It does on a disk that ignores letter case.
        (bench.projects / "-SHOP").symlink_to("-shop")
    assert bench.copy().verdict == "ok"
    assert (bench.projects / "-shop/s.jsonl").read_bytes() == b"one\n"


@pytest.mark.parametrize(("link", "real"), [("-shop", "-old"), ("-old", "-shop")])
def test_twins_that_a_deduplicator_has_linked(bench, link, real):
    bench.already_holds({f"{real}/s.jsonl": b"one\n"})
    (bench.projects / link).mkdir()
    (bench.projects / link / "s.jsonl").symlink_to(f"../{real}/s.jsonl")
    bench.copy()
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"}


def test_machine_that_is_behind_adds_its_side_files_and_displaces_none(bench):
    ahead = {"-mac/s.jsonl": b"one\ntwo\n", "-mac/s/meta": b"newer", "-mac/s/log": b"ab"}
    bench.already_holds(ahead)
    for name, data in {"meta": b"older", "log": b"a", "own": b"own"}.items():
        append(bench.side_folder / name, data)
    assert "has all of the transcript" in bench.copy().detail
    assert bench.kept() == ahead | {"-mac/s/meta.~1~": b"older", "-mac/s/own": b"own"}


def test_two_versions_that_take_turns_do_not_fill_the_archive(bench):
    for data in [b"left\n", b"right\n"] * 4:
        bench.transcript.write_bytes(data)
        bench.copy()
    assert sorted(bench.kept().values()) == [b"left\n", b"right\n"]
    assert bench.kept()["-shop/s.jsonl"] == b"right\n"


def test_disk_without_hard_links_or_locks(bench, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(fcntl, "flock", refuse)
    bench.already_holds({"-shop/s.jsonl": b"old\n"})
    bench.copy()
    assert bench.kept() == {"-shop/s.jsonl": b"one\n", "-shop/s.1.jsonl": b"old\n"}


def test_writers_that_share_an_archive_lose_no_version(bench, tmp_path):
    machines = [ArchiveBench(tmp_path / f"machine{number}") for number in range(4)]
    for number, machine in enumerate(machines):
        machine.hook = ArchiveHook(path=str(bench.mount_point))
        machine.transcript.write_bytes(b"%d\n" % number * 500_000)
    threads = [threading.Thread(target=machine.copy) for machine in machines]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(bench.kept().values()) == [machine.transcript.read_bytes() for machine in machines]


def test_half_copy_of_another_machine_never_gets_the_final_name(bench, monkeypatch):
    bench.copy()
    append(bench.transcript, b"two\n")

    def other_machine_starts(temporary, **_):
        temporary.unlink()
        temporary.write_bytes(b"o")

    monkeypatch.setattr(os, "utime", other_machine_starts)
    assert "another machine" in bench.copy().detail
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"}


def test_a_copy_lists_no_project_folder_but_the_sessions_own(bench, monkeypatch):
    bench.copy()
    append(bench.transcript, b"more\n")
    bench.already_holds({f"-p{n % 10}/{n}.jsonl": b"" for n in range(300)})
    bench.already_holds({f"-shop/{n}.jsonl": b"" for n in range(300)})
    listed = []
    for name in ("listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    bench.copy()
    assert {str(path) for path in listed if "/disk/" in str(path)} == {
        str(bench.projects),
        f"{bench.projects}/-shop",
    }
