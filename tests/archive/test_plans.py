"""A plan or a task is a document: it is rewritten in place, and may be shared."""

import os

import pytest

from tests.support.home import Home, tree
from tests.support.records import ago, append, prompt, reply

PLAN = "plans/calm-otter.md"


def configure(home, archive, settings=""):
    keep = f'[hooks.keep]\ntype = "archive"\npath = "{archive}"\nstates = ["unmarked"]\n'
    home.configure(f"settle_seconds = 0\n{settings}", keep)


def write(home, name, text, modified_at):
    append(path := home.claude / name).write_text(text)
    os.utime(path, (modified_at, modified_at))


def kept(home, session):
    return tree(home.path / f"kept/projects/-shop/{session}/claude-folder")


def session(home, name, **fields):
    return append(home.root / f"-shop/{name}.jsonl", prompt(slug="calm-otter", **fields), reply(**fields))


@pytest.fixture
def laptop(home):
    with Home(home.path / "laptop") as other:
        for machine in (home, other):
            configure(machine, home.path / "kept")
        yield other


@pytest.mark.parametrize(
    "name", [PLAN, "plans/calm-otter-agent-a1.md", "tasks/abc1/1.json", "tasks/session-abc1/1"]
)
def test_the_version_that_was_modified_last_is_current_even_if_it_is_shorter(home, laptop, name):
    session(home, "abc1")
    for text, modified_at in (("one", 1000), ("one two", 2000), ("on", 3000), ("stale", 1500), ("one", 4000)):
        write(home, name, text, modified_at)
        home.once()
    assert kept(home, "abc1") == {
        name: b"on",
        f"{name}.~1~": b"one",
        f"{name}.~2~": b"one two",
        f"{name}.~3~": b"stale",
    }
    laptop.cli("restore", "abc1")
    assert (laptop.claude / name).read_text() == "on"


@pytest.mark.parametrize("here", ["archived", "not archived", "newer"])
def test_it_is_brought_up_to_date_only_if_that_loses_nothing(home, laptop, here):
    session(home, "abc1")
    write(home, PLAN, "one two", 1000)
    home.once()
    laptop.cli("restore", "abc1")
    session(laptop, "abc1")
    write(laptop, PLAN, "one", 2000)
    laptop.once()
    if here != "archived":
        write(home, PLAN, *{"not archived": ("mine", 1500), "newer": ("one two", 3000)}[here])
    before = home.text(f".claude/{PLAN}")
    said = home.cli("restore", "abc1").stdout
    expected = ("one", False) if here == "archived" else (before, True)
    assert (home.text(f".claude/{PLAN}"), "calm-otter.md is already there" in said) == expected


def test_of_a_shared_plan_restore_takes_the_latest_version(home, laptop):
    for name, modified_at in (("first", 1000), ("second", 2000)):
        path = session(home, name)
        write(home, PLAN, name, modified_at)
        home.once()
        path.unlink()
    laptop.cli("restore", "first")
    assert laptop.text(f".claude/{PLAN}") == "second"


@pytest.mark.parametrize("other", ["excluded", "excluded and deleted", "forgotten", "forgotten and deleted"])
def test_a_plan_that_a_private_session_names_is_not_copied(home, other):
    configure(home, home.path / "kept", 'exclude = ["/secret"]' if "excluded" in other else "")
    private = session(home, "private", cwd="/secret", timestamp=ago(9))
    if "forgotten" in other:
        home.cli("forget", "private", "--yes")
    if other == "excluded and deleted":
        write(home, PLAN, "words", 1000)
        home.once()
    if "deleted" in other:
        private.unlink()
    session(home, "abc1")
    for name in (PLAN, "plans/calm-otter-agent-a1.md", "tasks/abc1/1.json"):
        write(home, name, "words", 1000)
    home.once()
    assert list(kept(home, "abc1")) == ["tasks/abc1/1.json"]
    assert "lack" not in home.cli("doctor", code=None).stdout
