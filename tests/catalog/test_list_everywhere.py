"""`list` across the roots and the archive, and the filters and dates that it shares with `search`."""

import pytest

from tests.support.records import ago, append, marker, prompt
from tests.support.terminal import on_terminal


@pytest.fixture
def places(home):
    """One session is only live, one is only archived, and one is in both places."""
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    for name, age in (("kept", 30), ("both", 20)):
        append(home.root / f"-p/{name}.jsonl", marker(name, timestamp=ago(age), gitBranch="fix"))
    home.cli("replay", "--all", "--hook", "keep")
    (home.root / "-p/kept.jsonl").unlink()
    append(home.root / "-p/live.jsonl", marker("live", timestamp=ago(10)))


def ids(home, *arguments):
    return home.cli("list", "--ids", *arguments).stdout.split()


def test_each_session_is_there_once_and_its_live_transcript_stands_for_it(home, places):
    paths = [
        home.root / "-p/live.jsonl",
        home.root / "-p/both.jsonl",
        home.path / "kept/projects/-p/kept.jsonl",
    ]
    assert home.cli("list", "--everywhere", "--paths").stdout.splitlines() == [*map(str, paths)]
    home.cli("list", "--everywhere", "--archived", code=2)


def test_plain_list_tells_only_a_person_of_the_archive(home, places):
    assert ids(home) == ["live", "both"]
    assert "--everywhere" not in home.cli("list").stdout
    assert "The archive has 1 more session." in on_terminal(home, "list")
    assert "The archive" not in on_terminal(home, "list", "--branch", "main")


def test_branch_and_limit(home, places):
    assert ids(home, "--everywhere", "--branch", "fix") == ["both", "kept"]
    assert ids(home, "--everywhere", "--branch", "fix", "--limit", "1") == ["both"]
    home.cli("list", "--limit", "-1", code=2)


def test_an_unplugged_archive_is_named_and_fails_only_a_list_of_the_archive(home, places):
    (home.path / "kept").rename(home.path / "away")
    assert "kept" in home.cli("list", "--archived", code=1).stderr
    done = home.cli("list", "--everywhere", "--ids")
    assert (done.stdout.split(), "kept" in done.stderr) == (["live", "both"], True)


@pytest.mark.parametrize("command", [["list"], ["search", "login"]])
def test_a_reopened_session_is_dated_by_its_last_activity(home, command):
    reopened = home.write(marker(timestamp=ago(30 * 86400)), prompt(timestamp=ago(60)))
    done = home.write(prompt(timestamp=ago(9 * 86400)), marker(timestamp=ago(9 * 86400)))
    assert home.cli(*command, "--ids").stdout.split() == [reopened.stem, done.stem]
    assert home.cli(*command, "--ids", "--until", "7d").stdout.split() == [done.stem]
