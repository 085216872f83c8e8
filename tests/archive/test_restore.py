import os
import shutil
import time

import pytest

from tests.support.home import EVERY_EVENT, tree
from tests.support.records import append, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"'


@pytest.fixture
def archived(home):
    """A session of the second root that was archived, and then deleted."""
    home.configure('roots = ["~/.claude", "~/work/projects"]\nsettle_seconds = 0', KEEP, on=EVERY_EVENT)
    home.once()
    path = append(home.path / "work/projects/-my-shop/abc1.jsonl", marker("x", cwd="/my shop"), reply())
    append(path.with_suffix("") / "subagents/agent-1.jsonl", prompt(isSidechain=True))
    home.once()
    home.original = tree(home.path / "work")
    shutil.rmtree(path.parent)
    home.once()
    return path


def test_restored_session_is_whole_fresh_and_quiet_until_a_prompt(home, archived):
    (home.path / "work/sessions").mkdir()  # `closed` would now be due
    assert [row["note"] for row in home.json("list", "--archived")] == ["x"]
    os.utime(home.path / "kept/projects/-my-shop/abc1.jsonl", (0, 0))
    said = home.cli("restore", "ab").stdout
    assert f"cd '/my shop' && CLAUDE_CONFIG_DIR={home.path}/work claude --resume abc1" in said
    assert tree(home.path / "work") == home.original
    assert archived.stat().st_mtime > time.time() - 600
    home.once()
    assert home.kinds() == ["done", "settled"]
    append(archived, prompt())
    home.once()
    assert home.kinds() == ["done", "settled", "reopened"]


def test_with_the_state_lost_it_asks_for_the_root_and_still_fires_nothing(home, archived):
    shutil.rmtree(home.state)
    home.once()
    assert "--root" in home.cli("restore", "abc1", code=1).stderr
    home.cli("restore", "abc1", "--root", home.claude)
    home.once()
    assert (home.root / "-my-shop/abc1.jsonl").exists()
    assert home.kinds() == ["done", "settled"]


def test_largest_copy_is_taken_and_the_others_are_named(home, archived):
    copy = home.path / "kept/projects/-my-shop/abc1.jsonl"
    copy.rename(copy.with_name("abc1.1.jsonl"))
    copy.write_bytes(b"{}\n")
    assert "kept/projects/-my-shop/abc1.jsonl" in home.cli("restore", "abc1").stdout
    assert tree(home.path / "work") == home.original


@pytest.mark.parametrize("project", ["-my-shop", "-moved"])
def test_existing_file_is_refused_with_nothing_changed(home, archived, project):
    append(archived.parent.with_name(project) / archived.name, b"mine\n")
    assert "already exists" in home.cli("restore", "abc1", code=1).stderr
    assert list(tree(home.path / "work").values()) == [b"mine\n"]


@pytest.mark.parametrize(
    ("prefix", "reason"), [("zzz", "no archived session"), ("abc", "several"), ("", "no archived")]
)
def test_unknown_or_ambiguous_id_lists_the_candidates(home, archived, prefix, reason):
    append(home.path / "kept/projects/-other/abc2.jsonl", marker())
    said = home.cli("restore", prefix, code=1).stderr
    assert all(part in said for part in (reason, "abc1", "abc2"))
    assert tree(home.path / "work") == {}


@pytest.mark.parametrize(("folder", "place"), [(".claude-new", ".claude-new/projects"), ("plain", "plain")])
def test_root_with_no_projects_yet(home, archived, folder, place):
    home.cli("restore", "abc1", "--root", folder)
    assert (home.path / place / "-my-shop/abc1.jsonl").exists()


def test_copy_that_a_deduplicator_has_turned_into_a_symlink(home, archived):
    for number, copy in enumerate([path for path in (home.path / "kept").rglob("*") if path.is_file()]):
        copy.symlink_to(copy.rename(home.path / f"object{number}"))
    home.cli("restore", "abc1")
    assert tree(home.path / "work") == home.original


def test_session_that_had_not_settled_still_does_even_with_a_name_that_is_not_utf8(home):
    home.configure(hooks=f'{KEEP}\non = "done"', on=EVERY_EVENT)
    home.once()
    path = append(home.root / "-p" / os.fsdecode(b"caf\xe9.jsonl"), marker())
    home.once()
    path.unlink()
    home.cli("restore", "caf")
    append(path, prompt())
    home.once()
    assert home.kinds() == ["done", "settled", "reopened"]
