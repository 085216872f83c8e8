"""Which record gives a session its title. Every reader of a transcript must agree."""

import json

import pytest

from tests.support.records import append, marker, new_id, prompt, reply, title

ASKED, ANSWERED = prompt("zebra"), reply()
SESSION = new_id()


def summary(text, leaf):
    return {"type": "summary", "summary": text, "leafUuid": leaf}


def custom(text, session):
    return {"type": "custom-title", "customTitle": text, "sessionId": session}


OWN, OTHER = summary("Own", ANSWERED["uuid"]), summary("Another's", new_id())
CASES = {
    "a summary after its record": ([ASKED, ANSWERED, OWN, OTHER], "Own"),
    "a summary before its record": ([OTHER, OWN, OTHER, ASKED, ANSWERED], "Own"),
    "respaced": ([OWN, ASKED, json.dumps(ANSWERED).encode() + b"\n"], "Own"),
    "its record is only named": ([OWN, ASKED | {"parentUuid": ANSWERED["uuid"]}], None),
    "a title wins": ([title("Title"), ASKED, ANSWERED, OWN], "Title"),
    "another's custom title": ([ASKED, custom("Mine", SESSION), custom("Another's", new_id())], "Mine"),
}


@pytest.mark.parametrize(("rows", "expected"), CASES.values(), ids=list(CASES))
def test_the_title(home, rows, expected):
    home.configure("settle_seconds = 0", '[hooks.notes]\ntype = "markdown"\npath = "vault"')
    home.once()
    append(home.root / f"-p/{SESSION}.jsonl", *rows, marker(), reply())
    rows = [*home.json("list"), *home.json("search", "zebra")]
    home.once()
    assert [row["title"] for row in (*rows, *home.events(), *home.json("list"))] == [expected] * 4
    (note,) = (home.path / "vault").iterdir()
    assert f"\ntitle: {json.dumps(expected)}\n" in note.read_text()


def test_a_renamed_copy_keeps_its_custom_title(home):
    copy = append(home.path / "login.jsonl", ASKED, custom("Mine", SESSION))
    assert "\n# Mine\n" in home.cli("show", copy).stdout
