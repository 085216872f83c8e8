"""A note is replaced only if nothing is lost by that, and two hooks on one folder redact alike."""

import json
import shutil

import pytest

from tests.support.home import tree
from tests.support.needs import PROJECT
from tests.support.records import append, lines, marker, prompt, reply

NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'
FORMAT_1 = PROJECT / "tests/fixtures/notes-1"


def notes_after_a_replay(home):
    home.cli("replay", "--all", "--hook", "notes")
    return [text.decode() for _, text in sorted(tree(home.path / "vault").items(), key=lambda n: len(n[0]))]


@pytest.mark.parametrize(
    ("rewrite", "is_replaced"),
    [
        (lambda rows: lines(*rows), True),
        (lambda rows: b"".join(json.dumps(row).encode() + b"\n" for row in rows), True),
        (lambda rows: lines(rows[0], prompt("a"), reply("b"), prompt("c"), rows[2]), False),
        (lambda rows: lines(*rows).replace(b"only copy", b"lost text"), False),
    ],
    ids=["the same bytes", "respaced", "cut and grown again", "changed in place"],
)
def test_rewritten_transcript(home, rewrite, is_replaced):
    home.configure(hooks=NOTES)
    path = home.write(*(rows := [prompt(), reply("the only copy"), marker()]))
    notes_after_a_replay(home)
    path.write_bytes(rewrite(rows) + lines(reply("new work")))
    found = [("the only copy" in note, "new work" in note) for note in notes_after_a_replay(home)]
    assert found == ([(True, True)] if is_replaced else [(True, False), (False, True)])


@pytest.mark.parametrize("is_cut", [False, True])
def test_note_of_format_1_is_updated_in_place_while_its_last_record_is_there(home, is_cut):
    home.configure(hooks=NOTES)
    shutil.copytree(FORMAT_1 / "vault", home.path / "vault")
    shutil.copytree(FORMAT_1 / "projects", home.root, dirs_exist_ok=True)
    (path,), (note,) = home.root.glob("*/*.jsonl"), (home.path / "vault").iterdir()
    before, (first, _, *rest) = note.read_text(), path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first if is_cut else b"".join([first, *rest]))
    append(path, marker("new work"), *(reply() for _ in range(10 if is_cut else 0)))
    assert ["new work" in text for text in notes_after_a_replay(home)] == [False, True][not is_cut :]
    assert (note.read_text() == before) == is_cut


@pytest.mark.parametrize("fixture", ["notes-2", "notes-3", "notes-4"])
def test_note_of_a_later_format_is_updated_in_place(home, fixture):
    home.configure(hooks=NOTES)
    shutil.copytree(FORMAT_1.with_name(fixture) / "vault", home.path / "vault")
    shutil.copytree(FORMAT_1.with_name(fixture) / "projects", home.root, dirs_exist_ok=True)
    append(home.root / "-home-me-shop/quiet.jsonl", marker("new work"))
    assert ["new work" in text for text in notes_after_a_replay(home)] == [True]


@pytest.mark.parametrize("other", ["redact = ['OKAPI']", "redact = false"])
def test_two_hooks_on_one_folder_apply_each_others_patterns(home, other):
    (home.path / "link").symlink_to("vault")
    second = f'[hooks.other]\ntype = "markdown"\npath = "link"\n{other}\n'
    home.configure(hooks=f"{NOTES}redact = ['ZEBRA']\n{second}")
    (home.path / "vault").mkdir()
    home.write(prompt("a ZEBRA and an OKAPI"), marker())
    for hook in ("notes", "other"):
        home.cli("replay", "--all", "--hook", hook)
        (note,) = tree(home.path / "vault").values()
        assert (b"ZEBRA" in note, b"OKAPI" in note) == (False, "OKAPI" not in other)
