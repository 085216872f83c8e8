"""What a user gets for a mistyped id or command, and on a machine where Claude Code has not run yet."""

import shutil

import pytest

from tests.support.records import append, marker, prompt, title


@pytest.mark.parametrize("command", ["show", "resume", "mark", "replay", "history"])
def test_an_id_that_fits_no_session_gets_the_nearest_few_with_their_titles(home, command):
    home.once()
    for name in ("1111", "2222", "3821dc0d", "4444", "5555"):
        append(home.root / f"-p/{name}.jsonl", title(f"Title \x1b of {name}"), prompt(), marker())
    home.once()
    _, nearest, *others = home.cli(command, "3812dc", code=1).stderr.splitlines()
    assert (nearest, len(others)) == ("  3821dc0d  Title \\x1b of 3821dc0d", 2)


def test_an_id_in_capitals_gets_the_right_one_first(home):
    for name in ("1234", "abcdef34"):
        append(home.root / f"-p/{name}.jsonl", prompt())
    assert home.cli("show", "ABCDEF34", code=1).stderr.splitlines()[1].split()[0] == "abcdef34"


def test_an_untitled_session_is_offered_by_its_first_prompt(home):
    path = home.write(prompt("feed the zebra"))
    assert f"{path.stem}  feed the zebra" in home.cli("show", "z", code=1).stderr


@pytest.mark.parametrize(("typed", "ending"), [("serach", "Did you mean 'search'?"), ("qqq", "'qqq'.")])
def test_a_mistyped_command_gets_the_nearest(home, typed, ending):
    assert home.cli(typed, code=2).stderr.rstrip().endswith(ending)


@pytest.mark.parametrize("command", ["list", "search login", "report", "replay --all", "restore --all"])
def test_only_a_missing_root_of_the_users_own_is_named(home, command):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    shutil.rmtree(home.claude)
    assert "No such file" not in home.cli(*command.split(), code=None).stderr
    home.configure('roots = ["~/mistyped"]')
    assert "mistyped: No such file" in home.cli("list").stderr
