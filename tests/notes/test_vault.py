"""A note is pleasant to read in a vault, and the vault's plugins run nothing from it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch.notes import blocks
from tests.support import shapes, viewers
from tests.support.records import marker, prompt, reply, title
from tests.support.viewers import assert_nothing_runs

NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'
TOKEN = "ghp_" + "a1B2" * 9


def in_a_note(text):
    return "".join(blocks.escape(text, lower_headings=True, for_a_vault=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```erb\n<%* tR += 1 %>\n```", "```erb\n< %* tR += 1 %>\n```"),
        ("a <\\%+ b %>", "a < \\%+ b %>"),
        ("```dataviewjs\ndv.x()\n```", "```\ndv.x()\n```"),
        ("> ~~~ Mermaid\n> a\n> ~~~", "> ~~~\n> a\n> ~~~"),
        ("```Python {pre}\nx = 1\n```", "```Python\nx = 1\n```"),
        ("`$= 1` and `` = 2 ``", "`\\$= 1` and `` \\= 2 ``"),
        ("```\n\n = this.file\n= b\n```", "```\n\n \\= this.file\n= b\n```"),
        ("a\n\n    $= 1\n    = 2", "a\n\n    \\$= 1\n    = 2"),
        ("`x` = 5, 10 % 3, and `a == b`", "`x` = 5, 10 % 3, and `a == b`"),
        ("# A\n## B\n> ##### C\n#tag", "### A\n#### B\n> ###### C\n#tag"),
        ("A\n===\nB\n---", "A\n\\===\nB\n\n---"),
        ("```sh\n# a comment\n```", "```sh\n# a comment\n```"),
    ],
)
def test_text_is_changed_as_little_as_is_needed(text, expected):
    assert in_a_note(text) == expected + "\n"
    assert_nothing_runs(in_a_note(text))


PIECES = [*viewers.TOKENS, *viewers.OF_PLUGINS * 2]
LINES = st.tuples(
    st.lists(st.sampled_from(viewers.LINE_STARTS), max_size=2), st.lists(st.sampled_from(PIECES), max_size=4)
)


@settings(max_examples=600)
@given(st.lists(LINES.map(lambda line: "".join(line[0] + line[1])), max_size=6).map("\n".join))
def test_no_text_runs_and_no_heading_outranks_the_speakers(text):
    note = in_a_note(text)
    assert_nothing_runs(note)
    viewers.assert_inert(note)
    assert not any(re.search("<h[12]>", viewer(note)) for viewer in viewers.VIEWERS.values()), note


def notes(home):
    home.configure(hooks=NOTES)
    home.cli("replay", "--all", "--hook", "notes")
    return {path.name: path.read_text() for path in (home.path / "vault").iterdir()}


def test_the_name_the_front_matter_and_the_tool_lines_are_covered_and_show_is_left_alone(home):
    code = "<%+ 1 %> `$= 1`\n```dataviewjs\n1\n```"
    calls = (
        shapes.call(code, command=code),
        shapes.call("Bash", command="$= 1"),
        prompt(shapes.teammate("a", "`= 1`")),
    )
    path = home.write(title(code), prompt(code, gitBranch=code), *calls, marker(code, gitBranch=code))
    ((name, note),) = notes(home).items()
    for text in (name, note, *map(str, viewers.front_matter(note).values())):
        assert_nothing_runs(text)
    assert "```dataviewjs\n" in home.cli("show", path.stem).stdout


@pytest.mark.parametrize(
    ("rows", "heading"),
    [
        ([prompt("why is\nthe login  slow?")], "why is the login slow?"),
        ([prompt(f"{'word ' * 9}{TOKEN} and many more words")], f"{'word ' * 9}[redacted]…"),
        ([prompt("語" * 100)], "語" * 59 + "…"),
        ([prompt(f"{shapes.PLAN}Move them.")], "Carts Move them."),
        ([shapes.local_command("opus"), marker("the diff", "review"), reply()], "/review the diff"),
        ([], "shop"),
    ],
)
def test_untitled_session_is_headed_and_named_by_its_first_prompt(home, rows, heading):
    home.write(*rows, marker(), reply())
    ((name, note),) = notes(home).items()
    assert (re.search("(?m)^# (.*)", note)[1], viewers.front_matter(note)["title"]) == (heading, None)
    assert re.sub(r"[][/…?]", "", heading)[:40] in name
