"""A new laptop, and two machines with one archive, with the commands and config as the manual prints them."""

import re

import pytest

from tests.docs import guide
from tests.support import needs
from tests.support.home import Home, tree
from tests.support.records import ago, append, marker, prompt, reply

TEXT = (needs.PROJECT / "docs/archive.md").read_text()
PACK, UNPACK = (block for _, block in guide.BLOCKS["A new laptop"])
RESTORE_ALL, RESTORE_ONE = re.findall(r"(?s)```sh\n(.*?)```", TEXT)
(SHARED_HOOK,) = re.findall(r"(?s)```toml\n(.*?)```", TEXT)
DEFAULT_HOOK = '[hooks.archive]\ntype = "archive"'
NAME = "3821dc0d-0000-4000-8000-000000000000.jsonl"


@pytest.fixture
def other(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("other")) as machine:
        yield machine


@pytest.fixture
def follow(tmp_path_factory, home, other):
    """Runs a block of the manual on a machine."""
    stick = tmp_path_factory.mktemp("stick")
    for machine in (home, other):
        guide.with_default_paths(machine)
    home.config.parent.mkdir(parents=True)
    return lambda machine, block: guide.run_script(machine, block, stick)


@pytest.mark.parametrize("last_step", [RESTORE_ONE, RESTORE_ALL], ids=["one session", "all sessions"])
def test_moving_to_a_new_laptop(home, other, follow, last_step):
    home.configure("settle_seconds = 0", DEFAULT_HOOK)
    path = append(home.root / "-home-me-shop" / NAME, marker("shipped", timestamp=ago(3600)), reply())
    append(path.with_suffix("") / "tool-results/out.txt", b"output")
    home.once()
    follow(home, PACK)
    assert "shipped" in follow(other, UNPACK)
    other.once()
    follow(other, last_step)
    other.once()
    assert tree(other.root) == tree(home.root)
    assert [entry for entry in other.json("history") if entry["event"] != "skipped"] == []


def test_real_client_resumes_from_an_archive_that_was_restored_whole(home, other, follow, claude):
    """The session has moved and has an earlier copy, so the archive has had to mend itself."""
    home.configure("settle_seconds = 0", DEFAULT_HOOK)
    home.cli("install", "--no-service")
    claude("the password is swordfish")
    claude("--continue", "/done shipped")
    (transcript,) = home.root.glob("*/*.jsonl")
    projects = home.path / ".local/share/donewatch/archive/projects"
    append(projects / "-a-worktree" / transcript.name, prompt("a version that differs", timestamp=ago(3600)))
    home.once()
    follow(home, PACK)
    assert sorted(path.name for path in projects.glob("*/*.jsonl")) == [
        f"{transcript.stem}.1.jsonl",
        transcript.name,
    ]

    follow(other, UNPACK + RESTORE_ALL)
    claude.env["HOME"], claude.project = str(other.path), other.path
    claude.api.requests.clear()
    claude("--resume", transcript.stem, "what was it?")
    assert any("swordfish" in request and "what was it?" in request for request in claude.api.requests)


def test_two_machines_that_share_an_archive(home, other, follow):
    laptop, desktop, shared = home, other, home.path / "Sync/claude/projects"
    (laptop.path / "Sync").mkdir()
    (desktop.path / "Sync").symlink_to(laptop.path / "Sync")
    desktop.config.parent.mkdir(parents=True)
    for machine in (laptop, desktop):
        machine.configure("settle_seconds = 0", SHARED_HOOK)
        machine.once()
    on_laptop, on_desktop = (machine.root / "-home-me-shop" / NAME for machine in (laptop, desktop))

    def finish(machine, path, note):
        append(path, prompt(), marker(note), reply())
        machine.once()
        return path.read_bytes()

    finish(laptop, on_laptop, "first")
    follow(desktop, RESTORE_ONE)
    ahead = finish(desktop, on_desktop, "second")
    laptop.cli("replay", "--all", "--hook", "archive")
    assert tree(shared) == {f"-home-me-shop/{NAME}": ahead}

    follow(laptop, RESTORE_ONE)
    laptop.once()
    assert on_laptop.read_bytes() == ahead
    versions = [finish(laptop, on_laptop, "left"), finish(desktop, on_desktop, "right")]
    assert sorted(tree(shared).values()) == sorted(versions)
    assert (laptop.notes(), desktop.notes()) == (["first", "left"], ["second", "right"])

    conflict = append(shared / "-home-me-shop" / NAME.replace(".", ".sync-conflict-1-ABC."), versions[0])
    on_desktop.unlink()
    desktop.cli("restore", conflict)
    assert on_desktop.read_bytes() == versions[0]
