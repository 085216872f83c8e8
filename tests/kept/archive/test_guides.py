"""The guides in docs/moving.md, with their commands and config as the page prints them."""

import re
import subprocess

import pytest

from tests.support import needs
from tests.support.home import EXECUTABLE, Home, tree
from tests.support.records import ago, append, marker, prompt, reply

TEXT = (needs.PROJECT / "docs/moving.md").read_text()
PACK, UNPACK, RESTORE_ONE, COPY_ALL, CARRY_ON, COME_BACK = re.findall(r"(?s)```sh\n(.*?)```", TEXT)
(SHARED_HOOK,) = re.findall(r"(?s)```toml\n(.*?)```", TEXT)
DEFAULT_HOOK = '[hooks.archive]\ntype = "archive"'
NAME = "3821dc0d-0000-4000-8000-000000000000.jsonl"


@pytest.fixture
def other(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("other")) as machine:
        yield machine


@pytest.fixture
def follow(tmp_path_factory, home, other):
    """Runs a block of the guide on a machine. No service is installed, and the disk is a scratch folder."""
    stick = tmp_path_factory.mktemp("stick")
    for machine in (home, other):
        machine.env["XDG_DATA_HOME"] = str(machine.path / ".local/share")  # This is not the default on macOS.

    def run(machine, block):
        script = block.replace("/media/stick", str(stick)).replace(" install ", " install --no-service ")
        env = machine.env | {"PATH": f"{EXECUTABLE.parent}:{machine.env['PATH']}"}
        return subprocess.check_output(["sh", "-ec", script], env=env, cwd=machine.path, text=True)

    return run


@pytest.mark.parametrize("last_step", [RESTORE_ONE, COPY_ALL], ids=["one session", "all sessions"])
def test_moving_to_a_new_laptop(home, other, follow, last_step):
    home.configure(hooks=DEFAULT_HOOK)
    path = append(home.root / "-home-me-shop" / NAME, marker("shipped", timestamp=ago(3600)), reply())
    append(path.with_suffix("") / "tool-results/out.txt", b"output")
    follow(home, PACK)
    other.config.unlink()
    assert "shipped" in follow(other, UNPACK)
    other.once()
    follow(other, last_step)
    other.once()
    assert tree(other.root) == tree(home.root)
    assert [entry for entry in other.json("history") if entry["event"] != "skipped"] == []


def test_real_client_resumes_from_an_archive_that_was_copied_as_it_is(home, other, follow, claude):
    """The session has moved and has an earlier copy, so the archive has had to mend itself."""
    home.configure(hooks=DEFAULT_HOOK)
    home.cli("install", "--no-service")
    claude("the password is swordfish")
    claude("--continue", "/done shipped")
    (transcript,) = home.root.glob("*/*.jsonl")
    projects = home.path / ".local/share/donewatch/archive/projects"
    append(projects / "-a-worktree" / transcript.name, prompt("a version that differs"))
    follow(home, PACK)
    assert sorted(path.name for path in projects.glob("*/*.jsonl")) == [
        f"{transcript.stem}.1.jsonl",
        transcript.name,
    ]

    follow(other, UNPACK + COPY_ALL)
    claude.env["HOME"], claude.project = str(other.path), other.path
    claude.api.requests.clear()
    claude("--resume", transcript.stem, "what was it?")
    assert any("swordfish" in request and "what was it?" in request for request in claude.api.requests)


def test_two_machines_that_share_an_archive(home, other, follow):
    laptop, desktop, shared = home, other, home.path / "Sync/claude/projects"
    (laptop.path / "Sync").mkdir()
    (desktop.path / "Sync").symlink_to(laptop.path / "Sync")
    for machine in (laptop, desktop):
        machine.configure("settle_seconds = 0", SHARED_HOOK)
        machine.once()
    on_laptop, on_desktop = (machine.root / "-home-me-shop" / NAME for machine in (laptop, desktop))

    def finish(machine, path, note):
        append(path, prompt(), marker(note), reply())
        machine.once()
        return path.read_bytes()

    finish(laptop, on_laptop, "first")
    follow(desktop, CARRY_ON)
    ahead = finish(desktop, on_desktop, "second")
    laptop.cli("replay", "--all", "--hook", "archive")
    assert tree(shared) == {f"-home-me-shop/{NAME}": ahead}

    follow(laptop, COME_BACK)
    laptop.once()
    assert on_laptop.read_bytes() == ahead
    versions = [finish(laptop, on_laptop, "left"), finish(desktop, on_desktop, "right")]
    assert sorted(tree(shared).values()) == sorted(versions)
    assert (laptop.notes(), desktop.notes()) == (["first", "left"], ["second", "right"])

    conflict = append(shared / "-home-me-shop" / NAME.replace(".", ".sync-conflict-1-ABC."), versions[0])
    on_desktop.unlink()
    desktop.cli("restore", conflict)
    assert on_desktop.read_bytes() == versions[0]
