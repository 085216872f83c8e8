"""What a copy holds, when it counts as out of date, and what `forget` is told to remove."""

import os
import shutil

import pytest

from donewatch.archive import layout
from donewatch.claude import session_files
from tests.support.archive_bench import agent_record
from tests.support.needs import ODD_NAME
from tests.support.records import append


def test_last_record_without_a_newline_is_copied_once_the_session_is_free(bench):
    append(bench.transcript, b"last")
    held = bench.copy(free=False)
    assert (held.verdict, bench.is_current(), bench.kept()) == ("ok", False, {"-shop/s.jsonl": b"one\n"})
    assert (bench.copy().verdict, bench.is_current()) == ("ok", True)
    bench.copy(free=False)
    assert bench.kept() == {"-shop/s.jsonl": b"one\nlast"}


def test_copy_of_a_held_session_is_current_if_nothing_was_cut(bench):
    append(bench.side_folder / "rows.jsonl", b'{"only":1}')
    assert (bench.copy(free=False).verdict, bench.is_current()) == ("ok", True)
    assert bench.kept()["-shop/s/rows.jsonl"] == b'{"only":1}'


def test_side_file_and_side_folder_that_swap_names(bench):
    path = append(bench.side_folder / "x", b"file")
    bench.copy()
    path.unlink()
    append(path / "y", b"inner")
    bench.copy()
    shutil.rmtree(path)
    append(path, b"again")
    bench.copy()
    side = {"-shop/s/x.~1~": b"file", "-shop/s/x.~2~/y": b"inner", "-shop/s/x": b"again"}
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"} | side


@pytest.mark.parametrize("name", ["n" * 255, ODD_NAME, "a\nb", ".hidden", "empty.partial"])
def test_side_file_with_an_odd_name_keeps_both_versions(bench, name):
    path = append(bench.side_folder / name, b"first")
    bench.copy()
    path.write_bytes(b"second")
    assert bench.copy().verdict == "ok"
    assert sorted(bench.kept().values()) == [b"first", b"one\n", b"second"]


CHANGES = {
    "the transcript grows": (lambda project: append(project / "s.jsonl", b"x"), True),
    "a side file grows": (lambda project: append(project / "s/deep/a", b"x"), True),
    "a side file is added": (lambda project: append(project / "s/deep/b", b""), True),
    "a side file is renamed": (lambda project: (project / "s/deep").rename(project / "s/other"), True),
    "an agent file grows": (lambda project: append(project / "agent-1.jsonl", b"x"), True),
    "an agent file is added": (lambda project: append(project / "agent-2.jsonl", agent_record("s")), True),
    "another session's agent": (lambda project: append(project / "agent-2.jsonl", agent_record("t")), False),
    "another session": (lambda project: append(project / "t.jsonl", b"x"), False),
}


@pytest.mark.parametrize(("change", "counts"), CHANGES.values(), ids=CHANGES)
def test_stamps_change_with_all_that_is_copied_and_nothing_else(bench, change, counts):
    append(bench.side_folder / "deep/a", b"a")
    append(bench.transcript.with_name("agent-1.jsonl"), agent_record("s"))
    bench.copy()
    before = session_files.find(bench.transcript).stamps()
    change(bench.transcript.parent)
    assert (session_files.find(bench.transcript).stamps() != before) == counts
    assert bench.is_current() != counts


def test_kept_files_are_all_of_one_session_and_none_of_another(bench):
    own = dict.fromkeys(["-a/s.jsonl", "-a/s.7.jsonl", "-b/s.1.jsonl", "-c/s/deep/out.~1~"], b"x")
    own |= dict.fromkeys(["-a/agent-1.jsonl", "-c/agent-2.jsonl.~1~"], agent_record("s"))
    own |= dict.fromkeys(["-a/s.sync-conflict-1-A.jsonl", "-a/s (Mac's conflicted copy).jsonl"], b"x")
    own[layout.temporary_name("s.jsonl")] = b"x"
    others = dict.fromkeys(["-a/s2.jsonl", "-a/s2/out", layout.temporary_name("s2.jsonl")], b"y")
    others["-c/agent-2.jsonl"] = agent_record("s2")
    bench.already_holds(own | others)
    kept = bench.hook.kept_files({"s"}, bench.state)
    for path in kept.removable:
        (shutil.rmtree if path.is_dir() else os.remove)(path)
    assert (bench.kept(), list(kept.edited)) == (others, [])


def test_kept_files_tells_an_unplugged_archive_from_one_that_was_never_used(bench):
    assert bench.hook.kept_files({"s"}, bench.state).removable == []
    bench.copy()
    bench.unplug()
    with pytest.raises(OSError, match="plug its disk in"):
        bench.hook.kept_files({"s"}, bench.state)
