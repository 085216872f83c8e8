"""Whose marker it is, as tables of cases: one for the rule, and one for all that ask it."""

from itertools import permutations
from unittest import mock

import pytest

from donewatch.events import observer
from donewatch.sessions.ownership import Claim, owner
from tests.support import viewers
from tests.support.home import until
from tests.support.records import ago, append, marker, prompt, reply
from tests.support.rig import Rig


def claim(name, created_at=0, **flags):
    return Claim(name, created_at, **flags)


CASES = {
    "the only holder": ([claim("a", points_elsewhere=True)], None, "a"),
    "the older file": ([claim("a", 2), claim("b", 1)], None, "b"),
    "the session that the record names": ([claim("a", 1, points_elsewhere=True), claim("b", 2)], None, "b"),
    "the file that was seen before the marker was typed": (
        [claim("a", 1), claim("b", 2, points_elsewhere=True, is_surely_original=True)],
        None,
        "b",
    ),
    "of two names for one file, the one under which it is new": (
        [claim("a", is_preexisting=True), claim("b")],
        None,
        "b",
    ),
    "the ledger's word is final": ([claim("a", 1), claim("b", 2)], "b", "b"),
    "the recorded owner is gone": ([claim("a")], "b", "b"),
    "only a fork that says so is left": ([claim("a", is_forked=True)], None, None),
    "a fork whose marker came again without saying so": (
        [claim("a", is_forked=True), claim("a")],
        None,
        None,
    ),
    "a parent whose file was made anew": ([claim("a", 1), claim("b", 2), claim("a", 3)], None, "a"),
    "a parent that arrived after its fork": (
        [claim("a", 1, points_elsewhere=True), claim("b", 2)],
        None,
        "b",
    ),
    "a tie": ([claim("a"), claim("b")], None, "a"),
}


@pytest.mark.parametrize("case", CASES)
def test_owner_in_any_order_of_the_claims(case):
    claims, recorded, expected = CASES[case]
    for order in permutations(claims):
        assert owner(order, recorded) == expected


# The steps in their order, and the fields that the fork gives to its copy of the marker.
FORKS = {
    "both are old": ("parent fork watch", {}),
    "both are old, and the fork names itself": ("parent fork watch", {"sessionId": "fork"}),
    "both are old, and the fork says so": ("fork parent watch", {"forkedFrom": {"sessionId": "parent"}}),
    "both are old, and the fork has moved": ("parent fork move watch", {"sessionId": "fork"}),
    "both are old, and the parent is deleted": ("parent fork watch delete", {"sessionId": "fork"}),
    "the parent is old, and deleted before the fork is read": (
        "parent watch fork delete",
        {"sessionId": "fork"},
    ),
    "the marker has fired": ("watch parent watch fork", {"sessionId": "fork"}),
    "the parent arrives after its fork": ("fork watch parent", {}),
}
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\non = "closed"\nstates = ["reopened", "unmarked"]'


@pytest.mark.parametrize("case", FORKS)
def test_a_fork_is_unmarked_for_all_that_ask(home, case):
    steps, changes = FORKS[case]
    home.configure("settle_seconds = 0", NOTES, on="closed", states=["reopened", "unmarked"])
    parent, fork = (home.session().with_stem(name) for name in ("parent", "fork"))
    done = marker(sessionId="parent", timestamp=ago(60))
    for step in steps.split():
        if step in ("parent", "fork"):
            path = append(parent, done) if step == "parent" else append(fork, done | changes)
            until(lambda path=path: append(home.path / "clock", b".").stat().st_mtime > path.stat().st_mtime)
        elif step == "move":
            (home.root / "-moved").mkdir()
            fork = fork.rename(home.root / "-moved" / fork.name)
        elif step == "delete":
            parent.unlink()
        else:
            home.once()
    append(fork, prompt("go on"), reply())
    home.once()

    (note,) = home.path.glob("vault/*.md")
    answers = {
        "a hook": home.events()[0],
        "the note": viewers.front_matter(note.read_text()),
        "list": home.json("list", "--all")[0],
        "list PATH": home.json("list", "--all", fork)[0],
        "search": home.json("search", "go on")[0],
        "show": viewers.front_matter(home.cli("show", "fork").stdout),
    }
    home.cli("replay", "fork", "--hook", "seen")
    answers["replay"] = home.events()[1]
    said = {who: (row["session_id"], row["state"], row["marker_id"]) for who, row in answers.items()}
    assert said == dict.fromkeys(answers, ("fork", "unmarked", None))
    assert "is not marked" in home.cli("reopen", "fork", code=1).stderr
    assert home.cli("list", "--ids").stdout.split() == ["parent"] * parent.exists()


def test_with_no_state_a_fork_in_another_project_or_in_the_archive_is_unmarked_too(home):
    parent = home.write(done := marker(timestamp=ago(60)))
    until(lambda: append(home.path / "clock", b".").stat().st_mtime > parent.stat().st_mtime)
    moved = append(home.session("-moved"), done)
    archived = append(home.default_archive / "projects/-x/fork.jsonl", done)
    assert home.cli("list", "--ids").stdout.split() == [parent.stem]
    assert home.json("list", "--archived") == home.json("list", moved) == []
    for fork in (moved, archived):
        assert viewers.front_matter(home.cli("show", fork.stem).stdout)["state"] == "unmarked"


def test_a_visit_does_not_close_as_reopened_while_its_parent_is_unread(tmp_path):
    rig = Rig(tmp_path, "settle_seconds = 0", ("closed",), states=("reopened", "unmarked"))
    (tmp_path / "sessions").mkdir()
    parent = append(rig.session(), done := marker(timestamp=ago(60)))
    fork = append(rig.session(), done | {"sessionId": parent.stem})
    rig.start()
    append(fork, prompt(), reply())
    no_backlog = mock.patch.object(rig.pipeline.sweep, "step", return_value=[])
    with no_backlog, mock.patch.object(observer, "EXIT_SECONDS", 0):
        rig.turn(fork)
        for _ in range(20):
            rig.turn()
    assert rig.runner.store.ledger.unclosed(fork.stem).stage == "settled"
    rig.run()
    assert [event.state for event in rig.events] == ["unmarked"]
