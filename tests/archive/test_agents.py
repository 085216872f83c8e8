"""The `agent-*.jsonl` files of older clients belong to the session that their records name."""

import os
import time

import pytest

from donewatch.claude import names, session_files
from tests.support.archive_bench import agent_record
from tests.support.records import append

OWN = agent_record("s")
FILES = {
    "plain": (OWN, True),
    "no newline": (OWN[:-1], True),
    "after a record that names no session": (b'{"type":"summary"}\n' + OWN, True),
    "after a torn line": (b'{"sessionId":"t","mess\n' + OWN, True),
    "respaced, with a byte order mark": (b'\xef\xbb\xbf{ "sessionId": "s" }\r\n', True),
    "a long first record": (agent_record("s", "x" * 300_000), True),
    "another session's": (agent_record("t"), False),
    "one that only mentions it": (b'{"result":{"sessionId":"s"},"sessionId":"t"}\n', False),
    "empty": (b"", False),
    "not text": (b"\xff\0" * 100, False),
}


@pytest.mark.parametrize(("data", "is_own"), FILES.values(), ids=FILES)
def test_whose_file_it_is(bench, data, is_own):
    append(bench.transcript.with_name("agent-a1.jsonl"), data)
    bench.copy()
    assert bench.kept() == {"-shop/s.jsonl": b"one\n"} | ({"-shop/agent-a1.jsonl": data} if is_own else {})
    assert [
        name
        for name in os.listdir(bench.hook.archive.projects / "-shop")
        if names.is_current_or_numbered(name)
    ] == ["s.jsonl"]


def test_pipe_link_and_folder_are_left_out(bench, tmp_path):
    os.mkfifo(bench.transcript.with_name("agent-pipe.jsonl"))
    bench.transcript.with_name("agent-link.jsonl").symlink_to(append(tmp_path / "elsewhere", OWN))
    bench.transcript.with_name("agent-folder.jsonl").mkdir()
    assert bench.copy().verdict == "ok"
    assert list(bench.kept()) == ["-shop/s.jsonl"]


@pytest.fixture
def opened(monkeypatch):
    """The paths that are opened or listed, on a clock by which every folder changed long ago."""
    paths, now = [], time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    for name in ("open", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, *rest, real=real: paths.append(path) or real(path, *rest))
    return paths


def test_each_file_is_read_once_and_an_unchanged_folder_is_not_listed(bench, opened):
    project = bench.transcript.parent
    paths = [append(project / f"agent-{n}.jsonl", agent_record(f"session{n}")) for n in range(200)]
    assert session_files.agent_files_of(project, "session7") == [paths[7]]
    opened.clear()
    assert session_files.agent_files_of(project, "session8") == [paths[8]]
    assert opened == []
    new = append(project / "agent-new.jsonl", agent_record("session8"))
    os.utime(project, (0, 0))  # The folder's time must differ, even within one tick of the clock.
    opened.clear()
    assert session_files.agent_files_of(project, "session8") == [paths[8], new]
    assert list(map(str, opened)) == [str(project), str(new)]


@pytest.mark.usefixtures("opened")
def test_file_that_was_empty_is_found_once_it_has_a_record(bench):
    path = append(bench.transcript.with_name("agent-a1.jsonl"), b"")
    bench.copy()
    before = bench.hook.fingerprint(bench.transcript)
    append(path, OWN)
    assert bench.hook.fingerprint(bench.transcript) != before
    bench.copy()
    assert bench.kept()["-shop/agent-a1.jsonl"] == OWN


def test_oldest_listings_are_dropped_to_save_memory(tmp_path, opened, monkeypatch):
    monkeypatch.setattr(session_files, "_MOST_REMEMBERED", 4)
    first, second, third = (append(tmp_path / name / "agent-1.jsonl", OWN).parent for name in "abc")
    for project in (first, second, third):
        session_files.agent_files_of(project, "s")
    opened.clear()
    for project in (third, second, first):
        assert session_files.agent_files_of(project, "s") == [project / "agent-1.jsonl"]
    assert list(map(str, opened)) == [str(first), str(first / "agent-1.jsonl")]
