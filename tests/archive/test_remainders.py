"""A script has moved the transcript away, and the client has gone on in a new file of the same name."""

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.records import ago, append, chained, lines, marker, prompt, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "notes"\n'
MOVE = shell_hook("away", 'mv "$DONEWATCH_TRANSCRIPT" ~/old.jsonl')
LIVE, COPY = ".claude/projects/-shop/abc1.jsonl", "kept/projects/-shop/abc1.jsonl"


@pytest.fixture
def rows(home):
    home.configure("settle_seconds = 0", KEEP + NOTES)
    home.once()
    return chained(
        prompt("the otter"), marker("#billing"), reply(), prompt("the heron"), reply(), marker(), reply()
    )


def copies(home):
    return sorted(tree(home.path / "kept").values())


def test_it_is_joined_as_it_grows_and_a_closed_script_may_then_delete_it(home, rows):
    append(home.path / COPY, *rows[:2], title("Before"))
    live = append(home.path / LIVE, title("After"), *rows[2:4])
    home.once()
    assert copies(home) == [lines(*rows[:2], title("Before"), title("After"), *rows[2:4])]

    home.configure(
        "settle_seconds = 0", KEEP + NOTES + shell_hook("tidy", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed")
    )
    append(live, *rows[4:])
    home.once()
    assert (live.exists(), copies(home)) == (
        False,
        [lines(*rows[:2], title("Before"), title("After"), *rows[2:])],
    )
    (note,) = tree(home.path / "notes").values()
    assert [note.count(text) for text in (b"\nthe otter", b"\nthe heron", b'tags: ["billing"]')] == [1, 1, 1]


@pytest.mark.parametrize("is_plugged_in", [True, False])
def test_a_script_may_move_it_at_every_marker(home, rows, is_plugged_in):
    home.configure("settle_seconds = 0", f'{KEEP}tags = ["billing"]\n{MOVE}')
    home.cli("test", "keep")
    if not is_plugged_in:
        (home.path / "kept").rename(home.path / "away")
    home.start()
    rows = chained(*(row | {"timestamp": prompt()["timestamp"]} for row in rows))
    for part in (rows[:2], rows[2:6]):
        live = append(home.path / LIVE, *part)
        until(lambda live=live: not live.exists())
    append(live, rows[6])
    home.stop()
    if not is_plugged_in:
        (home.path / "away").rename(home.path / "kept")
        home.cli("retry", code=None)
    home.once()
    assert copies(home) == [lines(*rows)]


def test_a_file_with_only_bookkeeping_gets_no_note_of_its_own(home, rows):
    live = append(home.path / LIVE, *rows[:3])
    with home.client_holding(live):
        home.once()
        live.write_bytes(lines({"type": "last-prompt"}))
    home.once()
    assert [b"\nthe otter" in note for note in tree(home.path / "notes").values()] == [True]
    assert home.cli("list", "--everywhere", "--state", "done", "--ids").stdout == "abc1\n"


def test_parts_that_an_earlier_version_has_kept_apart_are_restored_as_one(home, rows):
    append(home.path / COPY, *rows[5:])
    append((home.path / COPY).with_suffix(".1.jsonl"), *rows[:2])
    append((home.path / COPY).with_suffix(".2.jsonl"), *rows[2:5])
    assert [row["tags"] for row in home.json("list", "--archived")] == [["billing"]]
    home.cli("restore", "abc1")
    assert (home.path / LIVE).read_bytes() == lines(*rows)


def test_an_open_remainder_can_be_marked_and_is_not_replaced(home, rows):
    append(home.path / COPY, *rows[:2])
    live = append(home.path / LIVE, *rows[2:5])
    with home.client_holding(live):
        home.cli("mark", "abc1")
    assert live.read_bytes().startswith(lines(*rows[2:5]) + b'{"type": "donewatch-mark"')


@pytest.mark.parametrize("copy_has", ["a later record", "a torn end"])
def test_it_is_not_joined_to_a_copy_that_does_not_end_with_its_parent(home, rows, copy_has):
    old = lines(*rows[:2], reply("elsewhere") if copy_has == "a later record" else b'{"type":')
    append(home.path / COPY, old)
    append(home.path / LIVE, *rows[2:])
    home.once()
    assert copies(home) == sorted([old, lines(*rows[2:])])
    assert "abc1.1.jsonl" in home.cli("restore", "abc1", code=1).stderr


def test_what_the_daemon_has_not_read_of_it_still_fires_after_it_was_joined(home, rows):
    home.configure("settle_seconds = 0", KEEP + MOVE, on=["done", "reopened"])
    append(home.path / LIVE, *rows[:2])
    home.once()
    append(home.path / LIVE, *(row | {"timestamp": ago(0)} for row in rows[2:]))
    home.cli("restore", "abc1")
    home.once()
    assert home.kinds() == ["done", "reopened", "done"]


def test_a_note_that_was_made_of_it_alone_gets_the_beginning(home, rows):
    append(home.path / LIVE, *rows[2:])
    home.once()
    append(home.path / COPY.replace(".jsonl", ".1.jsonl"), *rows[:2])
    home.once()
    assert [b"\nthe otter" in note for note in tree(home.path / "notes").values()] == [True]
