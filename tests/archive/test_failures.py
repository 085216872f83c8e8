"""A disk that is unplugged or full, and what the user is told of it."""

import errno
import fcntl
import itertools
import os
import shutil
import subprocess
import sys
import zlib
from unittest import mock

import pytest

from donewatch.archive import held, writer
from donewatch.catalog.inventory import Inventory
from donewatch.disk import places
from donewatch.disk.background import UNWATCHED
from donewatch.hooks.archive import ArchiveHook
from tests.support import jobs
from tests.support.archive_bench import ArchiveBench
from tests.support.home import tree
from tests.support.moments import at_moment
from tests.support.records import append


def fail_with(number):
    def fail(path, *_, **__):
        raise OSError(number, os.strerror(number), *([] if isinstance(path, int) else [str(path)]))

    return fail


@pytest.mark.slow
@pytest.mark.parametrize("is_first_copy", [True, False])
def test_disk_unplugged_at_any_moment_of_a_copy(tmp_path, is_first_copy):
    failures = 0
    for moment in itertools.count():
        bench = ArchiveBench(tmp_path / str(moment))
        if not is_first_copy:
            bench.copy()
        append(bench.transcript, b"two\n")
        append(bench.side_folder / "tool-results/late.txt", b"late")
        with at_moment(moment, bench.unplug) as happened:
            result = bench.copy()
        if not happened:
            break
        if not bench.projects.exists():
            continue  # It was unplugged before its first use, and nothing can tell that from a new folder.
        assert list(bench.mount_point.iterdir()) == [], "it wrote under the empty mount point"
        if result.verdict != "ok":
            failures += 1
            assert (result.verdict, result.then) == ("failed", "retry")
            assert f"the archive {bench.mount_point} is gone: plug its disk in" in result.detail
            assert bench.copy().verdict == "failed"
            bench.plug_in()
            assert bench.copy().verdict == "ok"
        assert bench.kept() == tree(tmp_path / str(moment) / "projects")
        bench.plug_in()
    assert failures > 30


@pytest.mark.slow
def test_copy_does_not_go_on_in_an_archive_that_lies_under_the_mount_point(tmp_path):
    """Earlier releases could leave one there. A copy must be whole on one disk, or fail."""
    for moment in itertools.count():
        bench = ArchiveBench(tmp_path / str(moment))
        bench.copy()
        append(bench.transcript, b"two\n")
        append(bench.side_folder / "late.txt", b"late")
        hidden = bench.mount_point / "projects"
        with at_moment(moment, lambda b=bench, h=hidden: (b.unplug(), h.mkdir())) as happened:
            result = bench.copy()
        if not happened:
            break
        assert result.verdict == "failed" or tree(bench.folder / "projects") in (bench.kept(), tree(hidden))


def test_default_folder_is_not_made_anew_until_the_printed_command_is_run(bench):
    bench.hook = ArchiveHook()
    bench.copy()
    shutil.rmtree(places.default_archive())
    result = bench.copy()
    assert (result.verdict, places.default_archive().exists()) == ("failed", False)
    subprocess.run(result.detail.partition("run: ")[2], shell=True, check=True)
    assert bench.copy().verdict == "ok"


def test_folder_that_an_earlier_release_used_is_not_made_anew(bench):
    append(bench.state / "archives" / f"{zlib.crc32(bytes(bench.mount_point)):08x}", b"")
    assert "plug its disk in" in bench.copy().detail
    assert list(bench.mount_point.iterdir()) == []


def test_missing_transcript_is_not_given_up_while_the_archive_is_unplugged(bench):
    bench.copy()
    bench.transcript.unlink()
    bench.unplug()
    assert (bench.copy().verdict, bench.copy().then) == ("failed", "retry")


def test_test_command_counts_as_a_use_and_makes_no_folder_anew(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "disk/kept"')
    assert "removed again" in home.cli("test", "keep").stdout
    assert list((home.path / "disk/kept/projects").iterdir()) == []
    shutil.rmtree(home.path / "disk/kept")
    assert "plug its disk in" in home.cli("test", "keep", code=1).stdout
    assert list((home.path / "disk").iterdir()) == []


@pytest.mark.parametrize("call", ["open", "fsync", "rename", "mkdir"])
@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS, errno.EIO, errno.EACCES])
def test_error_names_the_cause_and_the_archive_and_no_temporary_file(bench, monkeypatch, call, number):
    bench.copy()
    append(bench.side_folder / "new", b"new")
    real, fail = getattr(os, call), fail_with(number)

    def failing(path, *rest):
        return (real if call == "open" and not rest[0] & os.O_CREAT else fail)(path, *rest)

    monkeypatch.setattr(os, call, failing)
    if call == "fsync":
        monkeypatch.setattr(fcntl, "fcntl", fail)  # On macOS, F_FULLFSYNC is tried first.
    result = bench.copy()
    assert result.detail.startswith(f"cannot copy to the archive {bench.mount_point}: ")
    assert result.detail.endswith(os.strerror(number))
    assert "partial" not in result.detail
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"}


def test_path_that_is_a_broken_link(bench, tmp_path):
    bench.mount_point.rmdir()
    bench.mount_point.symlink_to(tmp_path / "media/backup")
    assert f"{bench.mount_point} is a file or a broken link" in bench.copy().detail
    (tmp_path / "media/backup").mkdir(parents=True)
    assert bench.copy().verdict == "ok"


def test_side_file_that_cannot_be_read_fails_the_copy_and_is_named(bench, monkeypatch):
    path, real = append(bench.side_folder / "secret", b"x"), os.open
    refuse = fail_with(errno.EACCES)
    monkeypatch.setattr(
        os, "open", lambda name, *rest, **keys: (refuse if name == str(path) else real)(name, *rest, **keys)
    )
    assert bench.copy().detail.endswith(f"{path}: Permission denied")


@pytest.mark.parametrize(("platform", "has_hint"), [("darwin", True), ("linux", False)])
def test_refusal_on_macos_names_the_privacy_setting(bench, monkeypatch, platform, has_hint):
    bench.copy()
    append(bench.transcript, b"two\n")
    monkeypatch.setattr(os, "rename", fail_with(errno.EPERM))
    monkeypatch.setattr(sys, "platform", platform)
    detail = bench.copy().detail
    assert "Operation not permitted" in detail
    assert ("Full Disk Access" in detail) == has_hint


@pytest.mark.parametrize("disk_takes_it", [True, False])
def test_on_macos_the_drive_is_asked_to_empty_its_cache(bench, monkeypatch, disk_takes_it):
    synced = {"full": set(), "plain": set()}

    def full_sync(descriptor, command):
        assert command == 51
        if not disk_takes_it:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        synced["full"].add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced["plain"].add(os.fstat(descriptor).st_ino))
    bench.copy()
    everything = {path.stat().st_ino for path in (bench.mount_point, *bench.mount_point.rglob("*"))}
    assert len(everything) == 6
    assert everything <= synced["full" if disk_takes_it else "plain"]


def test_a_copy_is_made_in_one_attempt_though_its_files_go_one_after_another(bench, monkeypatch):
    append(bench.transcript, b"two\n")
    with bench.transcript.open("rb") as file:
        held.hold(bench.state, bench.transcript, file, UNWATCHED)
    bench.transcript.write_bytes(b"another\n")
    changes = [lambda: shutil.rmtree(bench.state / "held/projects/-shop"), lambda: bench.move_to("-moved")]
    add = writer.add

    def add_too_late(archive, source, *more, **keys):
        if changes and (len(changes) == 2 or source.transcript.is_relative_to(bench.state)):
            changes.pop()()
        return add(archive, source, *more, **keys)

    monkeypatch.setattr(writer, "add", add_too_late)
    assert (bench.copy().verdict, changes) == ("ok", [])
    assert bench.kept() == {"-moved/s.jsonl": b"another\n"}


def test_a_copy_finds_a_session_that_a_script_has_taken_just_after_the_folders_were_listed(
    bench, monkeypatch
):
    find = Inventory.find

    def find_too_late(*arguments):
        if bench.transcript.exists():
            with bench.transcript.open("rb") as file:
                held.hold(bench.state, bench.transcript, file, UNWATCHED)
            bench.transcript.unlink()
        return find(*arguments)

    monkeypatch.setattr(Inventory, "find", find_too_late)
    assert jobs.copy(bench.hook, bench.job()._replace(was_there=True)).verdict == "ok"
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"}


def test_it_is_no_failure_if_a_script_has_just_taken_a_transcript_that_is_archived(bench):
    bench.copy()
    bench.transcript.unlink()
    assert jobs.copy(bench.hook, bench.job()._replace(was_there=True)).verdict == "skipped"


def test_a_copy_that_fails_for_another_reason_is_not_repeated_at_once(bench, monkeypatch):
    with bench.transcript.open("rb") as file:
        held.hold(bench.state, bench.transcript, file, UNWATCHED)
    add = mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    monkeypatch.setattr(writer, "add", add)
    assert (bench.copy().verdict, add.call_count) == ("failed", 1)
