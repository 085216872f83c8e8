"""The readers of a transcript's file."""

import re
import tempfile
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from donewatch.claude import reading
from donewatch.claude.lines import Line
from donewatch.claude.reading import last_active_at, last_activity
from donewatch.disk import files
from donewatch.text import iso_time
from tests.support.records import ago, append, line, prompt, queued_prompt, reply, title, tool_result

THEN = ago(60)


@pytest.mark.parametrize(
    "last",
    [prompt(), reply(), queued_prompt(), reply("x" * 100_000)],
    ids=["prompt", "reply", "queued", "long"],
)
@pytest.mark.parametrize("before", [[], [prompt()]], ids=["alone", "after another"])
def test_last_prompt_or_reply_is_found_behind_any_bookkeeping(tmp_path, before, last):
    noise = [tool_result("x" * 70_000), reply(isSidechain=True), *[title("t")] * 2000, line(prompt())[:50]]
    path = append(tmp_path / "s.jsonl", *before, last | {"timestamp": THEN}, *noise)
    assert iso_time(last_active_at(path) + 1e-4) == THEN


def test_empty_or_missing_file_has_no_last_activity(tmp_path):
    assert last_activity(tmp_path / "s.jsonl") is last_activity(append(tmp_path / "s.jsonl")) is None


@given(
    st.lists(st.sampled_from([b"a", b"b", b"ab", b"\n", b"\r", b"c" * 20]), max_size=30), st.integers(2, 40)
)
def test_every_reader_finds_the_same_lines(pieces, size):
    data = b"".join(pieces)
    expected = [Line(found.start(), found[0]) for found in re.finditer(b"[^\n]+", data) if b"ab" in found[0]]
    sizes = mock.patch.multiple(reading, READ_BYTES=size, _FIRST_BACKWARD_BYTES=size)
    with tempfile.NamedTemporaryFile(buffering=0) as written, sizes, files.opened(written.name) as file:
        written.write(data)
        assert list(reading.lines(file, (b"ab",))) == expected
        assert list(reading.lines_from_the_end(written.name, (b"ab",))) == expected[::-1]
        assert reading.may_hold(written.name, (b"ab",)) is bool(expected)
        assert reading.whole_lines_size(file, len(data)) == data.rfind(b"\n") + 1


def test_reading_backward_stops_at_its_bound_and_gives_no_cut_line(tmp_path):
    path = append(tmp_path / "s.jsonl", b"a1\naa2\na3\n")
    assert [found.data for found in reading.lines_from_the_end(path, (b"a",), 6)] == [b"a3"]
