"""What a note begins with, its tags, and how it shows a quiet mark."""

import pytest
import yaml

from tests.support.records import marker, prompt, reply, tool_result
from tests.support.shapes import call


@pytest.fixture
def note_of(home):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "vault"')

    def note(path):
        home.cli("replay", path.stem, "--hook", "notes")
        (written,) = (home.path / "vault").iterdir()
        _, front_matter, body = written.read_text().split("---\n", 2)
        return yaml.safe_load(front_matter), body

    return note


def test_a_note_begins_with_its_state_the_edited_files_and_the_way_to_resume(home, note_of):
    refused, refusal = call("Edit", file_path="/etc/hosts"), tool_result("The user doesn't want to proceed")
    refusal["message"]["content"][0] |= {"is_error": True, "tool_use_id": "no"}
    refused["message"]["content"][0]["id"] = "no"
    calls = (("Edit", "cart.py"), ("Read", "form.py"), ("Write", "db/new.sql"), ("Edit", "cart.py"))
    edits = (call(tool, file_path=f"/home/me/shop/{name}") for tool, name in calls)
    path = home.write(
        prompt("Fix it"), *edits, refused, refusal, marker("shipped\n## <b>\n#billing"), reply()
    )
    assert note_of(path)[1].partition("\n## You\n")[0] == (
        "\n# Fix it\n\n**Done**: shipped ## &lt;b> #billing\n\nEdited: `cart.py`, `db/new.sql`\n\n"
        f"Resume: `donewatch resume {path.stem}`\n"
    )


def test_the_projects_own_files_come_first(home, note_of):
    edits = (call("Write", file_path=path) for path in ("/tmp/scratch.py", "/home/me/shop/cart.py"))
    assert "Edited: `cart.py`, `/tmp/scratch.py`\n" in note_of(home.write(prompt(), *edits, marker()))[1]


def test_the_overview_is_short_and_redacted(home, note_of):
    key = "ghp_" + "a1B2" * 9
    edits = (call("Write", file_path=f"/{key}/{number}") for number in range(23))
    _, body = note_of(home.write(prompt(), *edits, marker(key)))
    assert ("`/[redacted]/19`, and 3 more\n" in body, key in body) == (True, False)


def test_its_tags_are_ones_that_obsidian_accepts(home, note_of):
    path = home.write(prompt(), marker("#billing #123 #v1.2 #v1-2 #a/b"))
    assert note_of(path)[0]["tags"] == ["billing", "_123", "v1-2", "a/b"]
    assert home.json("list")[0]["tags"] == ["billing", "123", "v1.2", "v1-2", "a/b"]


def test_a_quiet_mark_is_a_line_in_italics(home, note_of):
    path = home.write(prompt(), reply())
    for note in ("the zebra", "tidied"):
        home.cli("mark", path.stem, "--quiet", "--note", note)
    body = note_of(path)[1]
    assert (body.count("## You"), body.endswith("\n\n*Marked quietly: /done tidied*\n")) == (1, True)
    assert home.cli("search", "zebra", "--ids").stdout.split() == [path.stem]
