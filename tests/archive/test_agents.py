"""The `agent-*.jsonl` files of older clients belong to the session that their records name."""

import os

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
    """The paths that are opened."""
    paths, real = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *rest: paths.append(path) or real(path, *rest))
    return paths


def test_each_file_is_read_once(bench, opened):
    project = bench.transcript.parent
    paths = [append(project / f"agent-{n}.jsonl", agent_record(f"session{n}")) for n in range(200)]
    assert session_files.agent_files_of(project, "session7") == [paths[7]]
    opened.clear()
    assert session_files.agent_files_of(project, "session8") == [paths[8]]
    assert opened == []
    new = append(project / "agent-new.jsonl", agent_record("session8"))
    opened.clear()
    assert session_files.agent_files_of(project, "session8") == [paths[8], new]
    assert list(map(str, opened)) == [str(new)]


def test_file_that_was_empty_is_found_once_it_has_a_record(bench):
    path = append(bench.transcript.with_name("agent-a1.jsonl"), b"")
    bench.copy()
    append(path, OWN)
    assert not bench.is_current()
    bench.copy()
    assert bench.kept()["-shop/agent-a1.jsonl"] == OWN
