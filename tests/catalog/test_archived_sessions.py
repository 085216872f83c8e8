"""A session that only an archive has is a session like any other."""

import os
import time

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree
from tests.support.records import ago, append, marker, new_id, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
USB = '[hooks.usb]\ntype = "archive"\npath = "usb"\n'
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'


@pytest.fixture
def kept(home):
    home.configure("settle_seconds = 0", KEEP, on=EVERY_EVENT)
    return home.path / "kept/projects"


def test_mark_and_reopen_append_to_the_standing_copy_and_nothing_fires(home, kept):
    home.once()
    older = append(kept / "-shop/abc1.jsonl", prompt(timestamp=ago(90)), reply("long " * 99)).read_bytes()
    newer = append(kept / "-shop/abc1.1.jsonl", prompt(timestamp=ago(9)))
    home.cli("mark", "abc1", "--note", "late #x")
    (row,) = home.json("list", "--archived")
    assert (row["state"], row["tags"], row["transcript"]) == ("done", ["x"], str(newer))
    home.cli("reopen", "abc1")
    assert [row["state"] for row in home.json("list", "--archived")] == ["reopened"]
    home.once()
    assert (home.events(), tree(home.root), (kept / "-shop/abc1.jsonl").read_bytes()) == ([], {}, older)


@pytest.mark.parametrize("which", ["--all", "abc1"])
def test_replay_fills_a_second_archive_and_a_vault_but_runs_no_script(home, kept, which):
    append(kept / "-shop/abc1.jsonl", prompt("walrus"), marker())
    append(kept / "-shop/abc1.1.jsonl", prompt("another branch", timestamp=ago(90)))
    append(kept / "-shop/abc1/out.txt", b"side")
    before = tree(kept)
    home.configure(hooks=KEEP + USB + NOTES, on=EVERY_EVENT)
    assert "seen" not in home.cli("replay", which).stdout
    assert tree(home.path / "usb/projects") == tree(kept) == before
    (note,) = (home.path / "vault").glob("*.md")
    assert "walrus" in note.read_text()
    assert (home.events(), tree(home.root)) == ([], {})


def test_not_even_a_failure_leads_a_script_to_a_copy(home, kept):
    append(kept / "-shop/abc1.jsonl", prompt(), marker())
    append(home.path / "vault", b"a file is in the way")
    tell = shell_hook("tell", 'echo "$DONEWATCH_TRANSCRIPT" >> ~/told', on="failed")
    home.configure(hooks=f"{KEEP}{NOTES}retries = 0\n{tell}")
    home.cli("replay", "abc1", code=None)
    home.once(code=None)
    assert set(home.text("told").split()) == {str(home.root / "-shop/abc1.jsonl")}


def test_list_archived_with_a_path_prints_only_copies_and_only_that_projects(home, kept):
    (shop := home.path / "shop").mkdir()
    live = append(home.root / "-shop/abc1.jsonl", marker(cwd=str(shop)))
    append(home.root / "-shop/never-copied.jsonl", marker(cwd=str(shop)))
    copy = append(kept / "-shop/abc1.jsonl", live.read_bytes())
    append(kept / "-blog/abc2.jsonl", marker(cwd="/blog"))
    for path in (shop, live, live.parent, copy, copy.parent):
        assert home.cli("list", "--archived", "--paths", path).stdout == f"{copy}\n"


def test_each_session_is_listed_once_and_an_empty_namesake_does_not_stand_for_it(home, kept):
    real = home.write(prompt(), marker("real"))
    append(home.root / "-other" / real.name, b"")
    append(kept / "-third" / f"{real.stem} 2.jsonl", prompt(timestamp=ago(90)))
    for place in ([], ["--everywhere"]):
        rows = home.json("list", "--all", *place)
        assert [(row["transcript"], row["note"]) for row in rows] == [(str(real), "real")]


@pytest.mark.parametrize("unreadable", [".", "-shop", "-shop/abc1.jsonl"])
def test_an_archive_that_cannot_be_read_is_not_taken_for_an_empty_one(home, kept, unprivileged, unreadable):
    append(kept / "-shop/abc1.jsonl", marker())
    (kept / unreadable).chmod(0)
    assert "ermission denied" in home.cli("list", "--archived", code=1).stderr


def test_forget_takes_many_sessions_and_their_conflict_copies(home, kept):
    first, second, other = new_id(), new_id(), new_id()
    for name in (first, f"{first} 2", f"{second}-laptop", f"{second} (1)", other):
        append(kept / f"-shop/{name}.jsonl", marker())
    assert "zzz" in home.cli("forget", first, "zzz", "--yes", code=1).stderr
    assert len(tree(kept)) == 5
    home.cli("forget", first, second, "--yes")
    assert list(tree(kept)) == [f"-shop/{other}.jsonl"]


def newest_in(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns).stem


def test_restore_all_takes_what_is_not_live_and_leaves_continue_its_session(home, kept):
    for name, age in (("-shop/a", 10), ("-shop/b", 900), ("-blog/c", 500), ("-blog/d", 20), ("-blog/e", 70)):
        append(kept / f"{name}.jsonl", prompt(timestamp=ago(age)))
    live = append(home.root / "-shop/b.jsonl", mine := b"{}\n")
    os.utime(live, (0, 0))
    home.cli("restore", "--all")
    assert tree(home.root) == tree(kept) | {"-shop/b.jsonl": mine}
    assert (newest_in(home.root / "-shop"), newest_in(home.root / "-blog")) == ("b", "d")
    assert all(path.stat().st_mtime > time.time() - 600 for path in home.root.glob("*/*"))


def test_restore_goes_on_after_a_session_that_it_must_refuse(home, kept):
    for name in "abc":
        append(kept / f"-shop/{name}.jsonl", prompt())
    append(home.root / "-shop/b.jsonl", prompt("mine"))
    assert "b.jsonl already exists" in home.cli("restore", "a", "b", "c", code=1).stderr
    assert sorted(tree(home.root)) == [f"-shop/{name}.jsonl" for name in "abc"]


def test_a_backup_that_is_still_unread_fires_nothing_when_restore_freshens_it(home, kept):
    home.once()
    backup = append(home.root / "-shop/backup.jsonl", marker(timestamp=None))
    os.utime(backup, (1000, 1000))
    append(kept / "-shop/abc1.jsonl", prompt())
    home.cli("restore", "abc1")
    home.once()
    assert (newest_in(backup.parent), home.events()) == ("backup", [])


@pytest.mark.parametrize("command", [["history"], ["list"], ["search", "x"], ["restore", "--all"], ["demo"]])
def test_a_config_that_is_named_and_missing_is_an_error(home, command):
    assert "typo.toml" in home.cli(*command, "--config", "typo.toml", code=78).stderr
