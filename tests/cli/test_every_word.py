"""Every word that the user has typed is shown and found, in whichever of the session's files it is."""

import pytest

from tests.sessions.test_conversation import speakers
from tests.support.home import tree
from tests.support.library import cached_bytes, until_steady
from tests.support.records import ago, append, marker, prompt, queued_prompt, reply, tags

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
HUMAN = {"isSidechain": True, "origin": {"kind": "human"}}


def found(home, *words):
    until_steady(home)
    return home.cli("search", "--ids", *words).stdout.split()


def test_each_other_file_adds_a_block_before_or_after_and_its_hours(home):
    home.configure(hooks=KEEP)
    start, shared = prompt("the start", timestamp=ago(900)), prompt("shared", timestamp=ago(600))
    live = home.write(shared, prompt("mine", timestamp=ago(1)))
    copy = append(
        home.path / "kept" / live.relative_to(home.claude), shared, prompt("theirs", timestamp=ago(300))
    )
    append(copy.with_suffix(".1.jsonl"), start, shared)
    shown = home.cli("show", live.stem).stdout.partition("\n# ")[2].splitlines()[1:]
    assert [text if text[0] != "*" else "*" for text in shown if text and text[0] != "#"] == [
        *("*", "the start", "*", "shared", "mine", "*", "theirs")
    ]
    assert "theirs" in home.cli("show", live.stem, "--matching", "THEIRS").stdout
    assert "theirs" not in home.cli("show", live).stdout
    assert sum(row["active_minutes"] for row in home.json("report")) in range(10, 16)


def test_a_commands_name_and_all_of_a_shell_command(home):
    long = "make " + "x" * 300 + " \\\n  ``` walnut"
    path = home.write(
        prompt("begin"), prompt(tags("stagepelican")), reply(), prompt(f"<bash-input>{long}</bash-input>")
    )
    for word in ("stagepelican", "walnut"):
        assert found(home, word) == [path.stem]
        assert speakers(home.cli("show", path.stem, "--matching", word).stdout, word) == ["You"]
    assert f"````\n! {long}\n````" in home.cli("show", path.stem).stdout


def test_what_was_said_to_a_subagent_stands_in_its_place_and_follows_its_file(home):
    home.configure("settle_seconds = 0", KEEP + '[hooks.notes]\ntype = "markdown"\npath = "notes"\n')
    home.once()
    first = prompt("begin", timestamp=ago(60), origin={"kind": "human"})
    path = home.write(first, reply("Later words."), marker(), reply())
    agent = append(
        path.with_suffix("") / "subagents/agent-a1.jsonl",
        first,
        prompt("the model's errand", isSidechain=True),
    )
    assert found(home, "otter") == found(home, "errand") == []
    relayed = "The user sent a new message while you were working:\nthe otter\n\nAddress it."
    queued = queued_prompt("the heron", mode=None) | {"isSidechain": True}
    queued["attachment"]["origin"] = {"kind": "human"}
    append(agent, prompt(relayed, isMeta=True, timestamp=ago(30), **HUMAN), queued)
    assert (found(home, "otter", "heron"), found(home, "Address")) == ([path.stem], [])
    home.once()
    for text in (home.cli("show", path.stem).stdout, *map(bytes.decode, tree(home.path / "notes").values())):
        body = text.partition("\n## ")[2]
        assert [speakers(text, word) for word in ("otter", "heron")] == [["You"]] * 2
        assert (body.index("otter") < body.index("Later words"), body.count("begin")) == (True, 1)

    for file in home.path.rglob(agent.name):
        file.unlink()
    assert (found(home, "otter"), b"otter" in cached_bytes(home)) == ([], False)


@pytest.mark.parametrize("written", ["look at the build", tags("babysit")])
def test_a_scheduled_wake_up_is_not_the_users(home, written):
    queue = (
        {"type": "queue-operation", "operation": step, "timestamp": ago(0)} for step in ("enqueue", "dequeue")
    )
    woken = prompt(written, isMeta=True, turnOrigin="scheduled")
    path = home.write(
        marker(), reply(), next(queue) | {"content": "look at the build"}, next(queue), woken, reply()
    )
    shown = home.cli("show", path.stem).stdout
    assert (shown.count("## You"), shown.count("## Schedule"), 'state: "done"' in shown) == (1, 1, True)


@pytest.mark.parametrize(("written", "typed"), [("שָׁלוֹם", "שלום"), ("كتاب", "كِتَاب")])
def test_vowel_marks_are_accents(home, written, typed):
    path = home.write(prompt(written))
    assert found(home, typed) == [path.stem]


@pytest.mark.parametrize(
    ("written", "typed", "is_found"),
    [
        ("миграция", "миграциями", True),
        ("die Rechnung", "Rechnungen", True),
        ("der Zug", "Zugang", False),
        ("Haus", "Haustuer", False),
    ],
)
def test_fuzzy_tries_a_word_without_its_ending(home, written, typed, is_found):
    path = home.write(prompt(written))
    assert (found(home, typed), found(home, "--fuzzy", typed)) == ([], [path.stem] * is_found)
    assert [row["context"] for row in home.json("search", "--fuzzy", typed)] == [written] * is_found
