"""`install --archive` and `--archive-all` copy the sessions that are there."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.home import tree
from tests.support.records import ago, append, marker, prompt
from tests.support.terminal import PROGRESS_AT_ONCE, on_terminal


def old(home, *rows):
    path = home.write(prompt(timestamp=ago(900_000)), *rows)
    os.utime(path, (time.time() - 864_000,) * 2)
    return path


def archived(home):
    return {path.stem for path in home.default_archive.glob("projects/*/*.jsonl")}


@pytest.mark.parametrize("has_daemon", [False, True])
@pytest.mark.parametrize("flag", ["--archive", "--archive-all"])
def test_sessions_are_copied_and_no_other_hook_runs(home, flag, has_daemon):
    home.configure('exclude = ["/secret"]', on=["done", "settled", "closed"])
    done, unmarked, forgotten = old(home, marker()), old(home), old(home, marker())
    old(home, marker(cwd="/secret"))
    home.cli("forget", forgotten.stem, "--yes")
    if has_daemon:
        home.start()
    wanted = {done.stem, unmarked.stem} if flag == "--archive-all" else {done.stem}
    said = home.cli("install", "--no-service", flag).stdout
    assert (archived(home), home.events()) == (wanted, [])
    assert f"copied    {len(wanted)} session" in said
    assert "replay" not in said


def test_dry_run_says_so_and_copies_nothing(home):
    old(home, marker())
    before = tree(home.path)
    assert "would copy    every session" in home.cli("install", "--archive-all", "--dry-run").stdout
    assert tree(home.path) == before


def test_nothing_is_said_or_made_without_sessions(home):
    home.root.rmdir()
    assert "cop" not in home.cli("install", "--no-service", "--archive").stdout
    assert not home.default_archive.exists()


def test_with_a_hook_that_was_there_it_copies_only_what_is_missing(home):
    first = old(home)
    home.cli("install", "--no-service", "--archive-all")
    second = old(home)
    assert "copied    1 session" in home.cli("install", "--no-service", "--archive-all").stdout
    assert archived(home) == {first.stem, second.stem}
    assert "copied" not in home.cli("install", "--no-service", "--archive-all").stdout


def test_open_session_is_copied_too(home):
    with home.client_holding(path := old(home)):
        home.cli("install", "--no-service", "--archive-all")
    assert archived(home) == {path.stem}


def test_install_stands_if_a_copy_fails_and_its_advice_works(home):
    path = old(home, marker())
    in_the_way = append(home.default_archive, b"a file")
    said = home.cli("install", "--no-service", "--archive").stdout
    assert "problem   no copy yet of 1 session: cannot copy to the archive" in said
    assert "run: donewatch retry" in said
    assert (home.claude / "commands/done.md").exists()
    in_the_way.unlink()
    home.cli("retry")
    assert archived(home) == {path.stem}


def test_install_stands_if_the_copying_cannot_begin(home):
    path = old(home, marker())
    home.once()
    with closing(sqlite3.connect(home.state / "state.db")) as db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'no room'); END")
        said = home.cli("install", "--no-service", "--archive").stdout
        db.execute("DROP TRIGGER full")
    assert "not all copied" in said
    home.once()
    assert archived(home) == {path.stem}


def test_progress_is_shown_on_a_terminal(home):
    old(home, marker())
    old(home, marker())
    home.patch(PROGRESS_AT_ONCE)
    assert "Copying sessions" in on_terminal(home, "install", "--no-service", "--archive")


def test_dry_run_names_the_archives_of_the_config(home):
    home.configure(hooks="".join(f'[hooks.{name}]\ntype = "archive"\npath = "~/{name}"\n' for name in "ab"))
    old(home, marker())
    said = home.cli("install", "--archive", "--dry-run").stdout.splitlines()
    assert [line.rpartition(" to ")[2] for line in said if line.startswith("would copy")] == ["~/a", "~/b"]
