"""A session keeps its note until a later marker has one, and its tags until a later marker has tags."""

import os

import pytest

from tests.support.home import shell_hook, tree
from tests.support.records import ago, append, marker, prompt, reply


@pytest.mark.parametrize(
    ("notes", "note", "tags"),
    [
        (["shipped #billing", "", ""], "shipped #billing", ["billing"]),
        (["shipped #billing", "and tested", ""], "and tested", ["billing"]),
        (["#billing", "#ops", " "], "#ops", ["ops"]),
        (["", ""], "", []),
    ],
)
def test_the_commands_show_what_is_kept_and_events_what_was_typed(home, notes, note, tags):
    home.once()
    path = home.write(prompt("a walrus"), *map(marker, notes))
    for _ in ("from the file", "from the daemon's cursor"):
        for command in (["list"], ["search", "walrus"], ["report"]):
            assert [(row["note"], row["tags"]) for row in home.json(*command)] == [(note, tags)]
        home.once()
    assert f'\nnote: "{note}"\n' in home.cli("show", path.stem, "--redact").stdout
    home.cli("replay", path.stem)
    assert home.notes() == [*notes, notes[-1]]
    assert (home.events()[-1]["tags"], "earlier" in home.events()[-1]) == ([], False)


def test_copies_and_the_guard_go_by_the_kept_tags_and_scripts_do_not(home):
    copies = "".join(
        f'[hooks.{kind}]\ntype = "{kind}"\npath = "{kind}"\ntags = ["billing"]\n'
        for kind in ("archive", "markdown")
    )
    tidy = shell_hook("tidy", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed")
    home.configure("settle_seconds = 0", copies + tidy, tags=["billing"])
    home.once()
    path = home.write(prompt(), marker("#billing"), reply())
    with home.client_holding(path):
        home.once()
        whole = append(path, prompt("the heron"), marker("again"), reply()).read_bytes()
    home.once()
    (note,) = tree(home.path / "markdown").values()
    assert (path.exists(), list(tree(home.path / "archive").values()), home.notes()) == (
        False,
        [whole],
        ["#billing"],
    )
    assert (b"the heron" in note, b'note: "again"\ntags: ["billing"]' in note) == (True, True)


def test_a_fork_keeps_nothing_of_its_originals_marker(home):
    home.configure("settle_seconds = 0", '[hooks.notes]\ntype = "markdown"\npath = "notes"\n')
    shared = prompt(timestamp=ago(99)), marker("#billing", timestamp=ago(90))
    os.utime(original := home.write(*shared), (1000, 1000))
    fork = home.write(*shared)
    home.once()
    append(fork, marker(), reply())
    for _ in ("before the daemon has read it", "after"):
        assert {row["session_id"]: row["tags"] for row in home.json("list")} == {
            original.stem: ["billing"],
            fork.stem: [],
        }
        home.once()
    assert [b"tags: []" in note for note in tree(home.path / "notes").values()] == [True]


def test_a_kept_tag_is_redacted_and_forgotten(home):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "notes"\nredact = ["zebra"]\n')
    home.once()
    path = home.write(prompt(), marker("#zebra"), marker("again"))
    home.once()
    assert "zebra" not in home.cli("show", path.stem, "--redact").stdout
    home.cli("forget", path.stem, "--yes")
    assert b"zebra" not in b"".join(tree(home.state).values())
