import os
import shutil
import time

import pytest

from tests.support.home import EVERY_EVENT, tree
from tests.support.needs import ODD_NAME
from tests.support.records import append, line, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"'


@pytest.fixture
def archived(home):
    """A session of the second root that was archived, and then deleted."""
    home.configure('roots = ["~/.claude", "~/work/projects"]\nsettle_seconds = 0', KEEP, on=EVERY_EVENT)
    home.once()
    (shop := home.path / "my shop").mkdir()
    path = append(home.path / "work/projects/-my-shop/abc1.jsonl", marker("x", cwd=str(shop)), reply())
    append(path.with_name("agent-old.jsonl"), prompt(isSidechain=True, sessionId="abc1"))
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
    assert f"cd '{home.path}/my shop' && CLAUDE_CONFIG_DIR={home.path}/work claude --resume abc1" in said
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


def test_standing_copy_is_taken_and_the_others_are_named(home, archived):
    copy = home.path / "kept/projects/-my-shop/abc1.jsonl"
    copy.rename(copy.with_name("abc1.1.jsonl"))
    copy.write_bytes(b"{}\n")
    assert "kept/projects/-my-shop/abc1.jsonl" in home.cli("restore", "abc1").stdout
    assert tree(home.path / "work") == home.original


@pytest.mark.parametrize("project", ["-my-shop", "-moved"])
def test_existing_file_is_refused_with_nothing_changed(home, archived, project):
    append(archived.parent.with_name(project) / archived.name, mine := line(prompt("mine")))
    assert "already exists" in home.cli("restore", "abc1", code=1).stderr
    assert list(tree(home.path / "work").values()) == [mine]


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
    assert "create the folder" in home.cli("restore", "abc1", "--root", folder, code=1).stderr
    (home.path / folder).mkdir()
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
    path = append(home.root / "-p" / f"{ODD_NAME}.jsonl", marker())
    home.once()
    path.unlink()
    home.cli("restore", "caf")
    append(path, prompt())
    home.once()
    assert home.kinds() == ["done", "settled", "reopened"]


def test_path_names_one_copy(home, archived):
    earlier = append(home.path / "kept/projects/-my-shop/abc1.1.jsonl", marker("an earlier one"))
    said = home.cli("restore", "kept/projects/-my-shop/abc1.1.jsonl").stdout
    assert "also keeps ~/kept/projects/-my-shop/abc1.jsonl" in said
    assert tree(home.path / "work") == home.original | {"projects/-my-shop/abc1.jsonl": earlier.read_bytes()}
    home.once()
    assert home.kinds() == ["done", "settled"]


def test_path_in_an_archive_that_is_not_configured(home):
    old = append(home.path / "old disk/projects/-shop/abc1.jsonl", marker(), reply())
    append(old.with_suffix("") / "out.txt", b"side")
    home.cli("restore", old)
    assert tree(home.root) == tree(old.parent.parent)


def test_copy_that_was_taken_out_of_its_archive_goes_where_the_session_began(home):
    home.cli("restore", append(home.path / "Downloads/abc1.jsonl", prompt(cwd="/home/me/shop")))
    assert list(tree(home.root)) == ["-home-me-shop/abc1.jsonl"]


@pytest.mark.parametrize("name", ["notes.txt", "agent-1.jsonl", ".jsonl", "abc1.jsonl.gz"])
def test_path_that_is_no_transcript_is_refused(home, name):
    said = home.cli("restore", append(home.path / name, prompt()), code=1).stderr
    assert "is not a session's transcript" in said
    assert tree(home.root) == {}


def test_twins_of_a_released_archive_give_the_listed_copy_and_every_side_file(home):
    home.configure(hooks=KEEP)
    projects, first = home.path / "kept/projects", marker()
    old = append(projects / "-old/abc1.jsonl", first)
    new = append(projects / "-new/abc1.jsonl", first, reply())
    os.utime(new, (0, 0))
    for copy in (old, new):
        append(copy.with_suffix("") / "both", copy.parent.name.encode())
        append(copy.with_suffix("") / f"only{copy.parent.name}", b"x")
    append(new.with_suffix("") / "both.~1~", b"earlier")
    append(new.with_name("agent-1.jsonl"), prompt(sessionId="another"))
    agent = append(new.with_name("agent-1.jsonl.~1~"), prompt(sessionId="abc1"))
    assert [row["transcript"] for row in home.json("list", "--archived")] == [str(new)]
    home.cli("restore", "abc1")
    assert tree(home.root) == {
        "-new/abc1.jsonl": new.read_bytes(),
        "-new/abc1/both": b"-new",
        "-new/abc1/only-new": b"x",
        "-new/abc1/only-old": b"x",
        "-new/agent-1.jsonl": agent.read_bytes(),
    }


def test_side_file_that_is_still_there_stays_and_is_named_if_it_differs(home, archived):
    append(archived.with_name("agent-old.jsonl"), home.original["projects/-my-shop/agent-old.jsonl"])
    side = append(archived.with_suffix("") / "subagents/agent-1.jsonl", b"mine")
    said = home.cli("restore", "abc1").stdout
    assert ("agent-1.jsonl is already there" in said, "agent-old" in said) == (True, False)
    assert side.read_bytes() == b"mine"


def test_marker_on_a_last_line_without_a_newline_fires_nothing(home):
    home.configure(hooks=KEEP)
    home.once()
    append(home.path / "kept/projects/-shop/abc1.jsonl", prompt(), line(marker())[:-1])
    home.cli("restore", "abc1")
    append(home.root / "-shop/abc1.jsonl", b"\n")
    home.once()
    assert home.kinds() == []


@pytest.mark.parametrize(("roots", "code"), [('["~/.claude"]', 0), ('["~/.claude", "~/other"]', 1)])
def test_root_that_is_gone_and_not_configured_is_not_made_anew(home, archived, roots, code):
    shutil.rmtree(home.path / "work")
    home.configure(f"roots = {roots}", KEEP)
    said = home.cli("restore", "abc1", code=code).stderr
    assert not (home.path / "work").exists()
    assert (home.root / "-my-shop/abc1.jsonl").exists() == (code == 0)
    assert ("work/projects is gone. Choose one with --root" in said) == (code == 1)


def test_configured_root_is_created(home, archived):
    shutil.rmtree(home.path / "work")
    home.cli("restore", "abc1")
    assert tree(home.path / "work") == home.original


def test_archived_ids_complete(home, archived):
    home.env |= {
        "_DONEWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "donewatch restore a",
        "COMP_CWORD": "2",
    }
    assert home.cli().stdout == "plain,abc1\n"


def test_it_needs_no_hard_links(home, archived):
    home.patch("import os\ndef link(*_, **__): raise PermissionError(1, 'as on exFAT')\nos.link = link")
    home.cli("restore", "ab")
    assert tree(home.path / "work") == home.original


def test_a_copy_behind_a_link_that_cannot_be_followed_is_named(home, archived, unprivileged):
    (locked := home.path / "locked").mkdir()
    copy = home.path / "kept/projects/-my-shop/abc1.jsonl"
    copy.symlink_to(copy.rename(locked / copy.name))
    locked.chmod(0)
    for command in (["list", "--archived"], ["restore", "--all"]):
        assert "abc1.jsonl: Permission denied" in home.cli(*command, code=1).stderr
    locked.chmod(0o700)
