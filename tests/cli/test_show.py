"""`donewatch show`, in a pipe and on a terminal."""

import re
import subprocess

import pytest

from tests.support import viewers
from tests.support.records import append, marker, prompt, reply, title, tool_result
from tests.support.terminal import on_terminal

TOKEN = "ghp_" + "a1B2" * 9


def test_it_gives_the_fields_that_list_gives_and_then_the_conversation(home):
    path = home.write(
        title("Slow: login"), prompt("why?"), tool_result("OUTPUT"), reply("Index."), marker("#db")
    )
    shown = home.cli("show", path.stem[:8])
    assert viewers.front_matter(shown.stdout) == home.json("list")[0]
    assert shown.stdout.endswith(
        "---\n\n# Slow: login\n\n## You\n\nwhy?\n\n## Claude\n\nIndex.\n\n## You\n\n/done #db\n"
    )
    assert not shown.stderr
    assert not home.state.exists()


def test_it_redacts_only_when_asked_and_then_with_the_hooks_patterns_too(home):
    home.configure(hooks="[hooks.notes]\ntype = 'markdown'\npath = 'vault'\nredact = ['ACME-\\d+']")
    path = home.write(title(TOKEN), prompt(f"{TOKEN} for ACME-42"), marker(TOKEN))
    assert f"{TOKEN} for ACME-42" in home.cli("show", path).stdout
    redacted = home.cli("show", path, "--redact").stdout
    assert "[redacted] for [redacted]" in redacted
    assert TOKEN not in redacted


def test_a_session_that_is_not_there_is_a_clear_error(home):
    assert "no session has an id that begins with 'abc'" in home.cli("show", "abc", code=1).stderr
    assert "abc.jsonl does not exist" in home.cli("show", "abc.jsonl", code=1).stderr


def test_an_empty_transcript_has_front_matter_and_a_title(home):
    path = home.write(b"")
    assert home.cli("show", path).stdout.endswith(f"---\n\n# {path.stem}\n")


def test_a_reader_that_stops_early_causes_no_error(home):
    path = home.write(*(reply("word " * 1000) for _ in range(200)))
    script = ["sh", "-c", '"$@" | head -n 1', "sh", *home.command, "show", path]
    done = subprocess.run(script, env=home.env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("---\n", "")


def test_on_a_terminal_it_is_rendered_and_goes_through_the_pager(home):
    long_word = "folder/" * 20 + "END"
    path = home.write(
        title("Slow login"),
        prompt("one <b>\ntwo"),
        reply(f"It was **slow**.\n\n|a|b|\n|-|-|\n|{long_word}|c|\n\n```py\nx = 1"),
        marker("fixed [bold]"),
    )
    screen = on_terminal(home, "show", path, PAGER="sed s/^/PAGED:/")
    rows = [row.removeprefix("PAGED:").strip() for row in screen.splitlines()]
    assert all(row.startswith("PAGED:") for row in screen.splitlines())
    assert {"Slow login", "one <b>", "two", "It was slow.", "x = 1"} <= set(rows)
    assert re.search(r"note +fixed \[bold\]", screen)
    assert "END" in screen


def test_on_a_terminal_a_very_long_message_and_the_end_of_a_very_long_session_are_plain(home):
    home.patch("from donewatch.terminal import reading_view; reading_view._RENDERED_IN_ALL = 1")
    path = home.write(reply("**long** " * 3000), reply("**first**"), reply("**last**"))
    rows = on_terminal(home, "show", path, PAGER="cat").split()
    assert (rows.count("**long**"), rows[-2:]) == (3000, ["first", "**last**"])


def test_on_a_terminal_a_transcripts_escape_sequences_do_nothing(home):
    evil = (
        "\x1b]0;EVIL\x07 \x9b2J &#27;[2J &#13; <http://a.b/%1b]0;EVIL%07> <http://a.b/%1bc> [a](\x1bc)\u202e"
    )
    path = home.write(
        title(evil), prompt(evil, cwd=evil), reply(f"```{evil}\n{evil}"), reply(evil * 1000), marker(evil)
    )
    pager = home.path / "less"  # Colours reach only a pager of this name.
    pager.write_text("#!/bin/sh\nexec cat\n")
    pager.chmod(0o700)
    screen = on_terminal(home, "show", path, PAGER=str(pager))
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", screen)
    assert without_colours != screen
    assert without_colours.replace("\n", "").isprintable()
    assert "\\x1b]0;EVIL\\x07" in screen


@pytest.mark.parametrize(
    "data",
    [b"", b"# On `command-name`\n", b'{"user": "me", "parentUuid": 1}\n', b"\x89PNG\r\n\0"],
    ids=["empty", "Markdown", "other JSON", "an image"],
)
def test_file_that_is_no_transcript_is_refused(home, data):
    said = home.cli("show", append(home.path / "file.jsonl", data), code=1)
    assert (said.stdout, "is not a transcript" in said.stderr) == ("", True)
