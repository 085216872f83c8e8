"""`mark --quiet`."""

from tests.support.home import EVERY_EVENT, tree
from tests.support.records import ago, append, prompt, reply

COPIES = """
[hooks.keep]
type = "archive"
path = "kept"
states = ["done", "unmarked"]
[hooks.notes]
type = "markdown"
path = "notes"
states = ["done", "unmarked"]
"""
THEN = ago(40 * 86400)


def old_session(home):
    return home.write(prompt(timestamp=THEN), reply(timestamp=THEN))


def test_session_is_done_as_of_its_last_activity_and_only_replay_fires(home):
    path = old_session(home)
    home.configure("settle_seconds = 0", COPIES, on=EVERY_EVENT)
    home.once()
    home.cli("mark", "--quiet", path.stem, "--note", "#tidy")
    home.once()
    (row,) = home.json("list")
    assert (row["state"], row["done_at"], row["tags"], home.json("list", "--since", "7d")) == (
        "done",
        THEN,
        ["tidy"],
        [],
    )
    assert (home.events(), tree(home.path / "kept"), tree(home.path / "notes")) == ([], tree(home.claude), {})
    assert "quiet" in home.cli("history", path.stem).stdout
    home.cli("replay", path.stem, "--hook", "seen")
    assert (home.events()[0]["event"], home.events()[0]["done_at"]) == ("done", THEN)


def test_a_later_prompt_begins_a_visit_as_usual(home):
    path = old_session(home)
    home.configure("settle_seconds = 0", on=EVERY_EVENT, states=["done", "reopened"])
    home.once()
    home.cli("mark", "--quiet", path.stem)
    home.once()
    append(path, prompt(), reply())
    home.once()
    assert [(event["event"], event["state"]) for event in home.events()] == [("closed", "reopened")]


def test_the_copies_that_exist_are_brought_up_to_date(home):
    path = old_session(home)
    home.configure("settle_seconds = 0", COPIES)
    home.once()
    home.cli("replay", path.stem)
    home.cli("mark", "--quiet", path.stem)
    home.once()
    (note,) = (home.path / "notes").glob("[!.]*.md")
    assert 'state: "done"' in note.read_text()
    assert (home.path / "kept/projects/-home-me-shop" / path.name).read_bytes() == path.read_bytes()


def test_a_forgotten_session_stays_so(home):
    path = old_session(home)
    home.configure("settle_seconds = 0", COPIES)
    home.once()
    home.cli("replay", path.stem)
    home.cli("forget", path.stem, "--yes")
    home.cli("mark", "--quiet", path.stem)
    home.once()
    home.cli("replay", "--all", code=None)
    assert list((home.path / "kept").rglob("*.jsonl")) == []
