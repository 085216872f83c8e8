"""Which session a file belongs to, as one table of cases for all that ask."""

import pytest

from donewatch.claude import names
from tests.support import viewers
from tests.support.records import append, marker

ID = "3821dc0d-5b7e-4c1a-9f60-2d84a7c1e9b3"
# What follows the id in a name, and whether that is a session in a root. In an archive, each is a copy.
ENDINGS = {
    ".jsonl": True,
    ".2.jsonl": False,
    ".sync-conflict-20261226-101500-ABCDEFG.jsonl": False,
    ".2.sync-conflict-20261226-101500-ABCDEFG.jsonl": False,
    " (conflicted copy 2026-12-26).jsonl": False,
    " (laptop's conflicted copy 2026-12-26 v1.2).jsonl": False,
    ".old.jsonl": False,
    " 2.jsonl": False,
    "-laptop.jsonl": False,
    " (1).jsonl": False,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_rule(ending):
    name = ID + ending
    assert names.session_id(f"/a.b/-c/{name}") == ID
    assert (names.is_transcript(name), names.is_copy(name)) == (ENDINGS[ending], True)


@pytest.mark.parametrize(
    ("name", "session", "is_transcript"),
    [
        ("abc.jsonl", "abc", True),
        ("abc", "abc", False),
        ("abc.12.jsonl", "abc", False),
        ("abc.jsonl.zst", "abc", False),
        ("abc.sync-conflict-1", "abc", False),
        ("abc (2).jsonl", "abc (2)", True),
        ("my.copy.jsonl", "my.copy", False),
        ("agent-1.jsonl", "agent-1", False),
        ("a\nb\udcff.jsonl", "a\nb\ufffd", True),
        (".jsonl", "", False),
    ],
)
def test_other_names(name, session, is_transcript):
    assert (names.session_id(name), names.is_transcript(name)) == (session, is_transcript)


@pytest.mark.parametrize("ending", ENDINGS)
def test_all_that_ask(home, ending):
    is_session = ENDINGS[ending]
    home.once()
    live = append(home.session().with_name(ID + ending), marker())
    home.once()
    assert [event["session_id"] for event in home.events()] == [ID] * is_session
    assert [row["session_id"] for row in home.json("list")] == [ID] * is_session

    copy = append(home.default_archive / "projects/-shop" / live.name, live.read_bytes())
    live.unlink()
    assert [row["session_id"] for row in home.json("list", "--archived")] == [ID]
    assert viewers.front_matter(home.cli("show", copy).stdout)["session_id"] == ID
    home.cli("restore", copy)
    assert [path.name for path in home.root.glob("*/*")] == [f"{ID}.jsonl"]
    home.cli("forget", copy, "--yes")
    assert not copy.exists()
