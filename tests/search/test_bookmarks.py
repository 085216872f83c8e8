"""A transcript that has only grown is read from where the index stopped, with the same result."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from donewatch.claude import parser
from donewatch.config import loading
from donewatch.search import chunks, contents
from donewatch.sessions import conversation
from tests.support.library import cached_bytes, opened_library, sessions_with, until_steady
from tests.support.records import ago, append, line, lines, marker, prompt, reply, title, tool_result
from tests.support.shapes import call

ONCE = prompt("said once, and appended again by compaction", timestamp=ago(99))
QUEUED = {"type": "queue-operation", "timestamp": ago(50), "content": "typed ahead"}
RECORDS = [
    *(ONCE, reply("an answer"), marker("shipped"), title("Zebra"), call("Edit", file_path="cart.py")),
    *(QUEUED | {"operation": operation} for operation in ("enqueue", "remove")),
    *(prompt("a lone \ud83d", cwd="/blog"), tool_result("output")),
]


@given(st.lists(st.sampled_from(RECORDS), min_size=1, max_size=12), st.data())
def test_reading_in_steps_gives_what_one_reading_does(records, choices):
    data = lines(*records)
    cuts = sorted(choices.draw(st.sets(st.integers(0, len(data) - 1), max_size=4)))
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(contents, "_LEAST_BYTES_FOR_A_BOOKMARK", 0),
        mock.patch.object(chunks, "CHUNK_CHARACTERS", 10),
        mock.patch.object(conversation, "_PENDING_MESSAGES", 2),
    ):
        path, bookmark, kept = Path(folder, "a.jsonl"), None, {}
        for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
            step = contents.read(str(append(path, data[start:end])), ("done",), bookmark)
            assert step.continues == bookmark
            bookmark, kept = step.bookmark, kept | step.chunks
        whole = contents.read(str(path), ("done",), None)
    assert {number: kept[number] for number in range(max(step.chunks) + 1)} == whole.chunks
    assert (step.summary, step.facts.directories) == (
        whole.summary,
        whole.facts.directories,
    )


@pytest.fixture
def search(home):
    """Gives the sessions that hold a word, and how many lines were parsed to say so."""

    def found(word):
        until_steady(home)
        with (
            mock.patch.dict(os.environ, home.env),
            mock.patch.object(parser, "entries_in", wraps=parser.entries_in) as parse,
            opened_library(loading.load(home.config), home.state) as library,
        ):
            return sessions_with(library, word), parse.call_count

    return found


@pytest.fixture
def large(home, search):
    home.configure('exclude = ["/secret"]')
    path = home.write(prompt("an okapi"), *[tool_result("x" * 9000)] * 300, reply("the end"))
    assert search("okapi")[1] > 300
    return path


def test_only_what_was_added_is_read(large, search):
    append(large, prompt("a heron"))
    found, lines_parsed = search("heron")
    assert (found, lines_parsed < 10, search("okapi")) == ({large.stem}, True, ({large.stem}, 0))


@pytest.mark.parametrize("added", [b"", line(prompt("more"))])
def test_a_change_to_what_was_read_is_noticed(large, search, added):
    large.write_bytes(large.read_bytes().replace(b"okapi", b"heron") + added)
    assert (search("heron")[0], search("okapi")[0]) == ({large.stem}, set())


def test_a_session_that_grows_into_an_excluded_one_is_found_whole_and_not_kept(home, large, search):
    append(large, prompt("a heron", cwd="/secret"))
    assert search("okapi")[0] == {large.stem}
    assert b"okapi" not in cached_bytes(home)
