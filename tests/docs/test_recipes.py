"""Each recipe, exactly as the manual prints it, on the real daemon."""

import json
import re
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import needs
from tests.support.home import EXECUTABLE, shell_hook, tree, until
from tests.support.jobs import HOSTILE
from tests.support.ntfy import Ntfy
from tests.support.records import append, marker, new_id, prompt, reply

TEXT = (needs.PROJECT / "docs/recipes.md").read_text()
# Each is named after its last hook.
RECIPES = {
    re.findall(r"\[hooks\.(\w+)\]", block)[-1]: block for block in re.findall(r"(?s)```toml\n(.*?)```", TEXT)
}
NOTE = f"#billing {HOSTILE}"


@pytest.fixture
def cook(home):
    """Takes a session from its marker to its close. Gives its path and its bytes."""

    def run(recipe):
        home.configure("settle_seconds = 0", recipe, on="closed")
        home.start()
        with home.frozen():
            path = home.write(marker(NOTE, timestamp="2026-01-02T03:04:05.678Z"), reply())
            append(path.with_suffix("") / "tool-results/output.txt", b"A side file.")
            data = path.read_bytes()
        until(lambda: path.stem in home.text("seen") and not home.status()["waiting"])
        assert home.status()["failed"] == []
        assert not list(home.path.rglob("ran"))
        return path, data

    return run


@pytest.fixture
def git(home):
    needs.programs("git", package="git")
    (home.path / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    return lambda *words: (
        subprocess.check_output(["git", *words], env=home.env, cwd=home.path).decode().strip()
    )


@pytest.fixture
def ntfy(home):
    needs.programs("ntfy", "curl", package="curl, and the ntfy server from conda-forge or Debian 13")
    with closing(Ntfy(home)) as server:
        yield server


def test_every_recipe_has_a_test():
    assert {name for name in RECIPES if f"test_{name}" in globals()} == set(RECIPES)
    assert len(RECIPES) == TEXT.count("```toml")


def test_archived(home, desktop):
    blocked = append(home.path / "disk", b"A file where the archive should be.")
    recipe = RECIPES["archived"].replace('type = "archive"', 'type = "archive"\npath = "~/disk"')
    home.configure("settle_seconds = 0", recipe)
    home.start()
    home.write(marker(), reply())
    until(lambda: "archived" in [row["hook"] for row in home.status()["waiting"]])
    until(lambda: len(home.logged("hook.retry")) >= 2)
    assert desktop.shown() == []
    blocked.unlink()
    home.cli("retry")
    assert [headline for headline, _ in until(desktop.shown)] == ["Archived: shop"]
    assert len(home.json("list", "--archived")) == 1


def test_phone(cook, ntfy):
    cook(ntfy.in_place_of_the_public_server(RECIPES["phone"]))
    assert ntfy.messages() == [("Session done", f"shop\n{NOTE}")]


def test_apprise(home, cook, ntfy):
    home.env["PATH"] += f":{EXECUTABLE.parent}"
    cook(ntfy.in_place_of_the_public_server(RECIPES["apprise"]))
    ((headline, body),) = ntfy.messages()
    assert (headline, body.splitlines()) == ("Done: shop", NOTE.splitlines())


def test_alarm(home, ntfy):
    home.configure(
        hooks=shell_hook("upload", "exit 3") + ntfy.in_place_of_the_public_server(RECIPES["alarm"])
    )
    home.start()
    home.write(marker())
    assert until(ntfy.messages) == [("donewatch", "Hook upload failed for shop: exit 3")]


def leave_unfinished_copies(home):
    """What a push can find in the archive while the archive hook is at work."""
    append(home.path / "claude-archive/projects/.0a1b2c3d.partial", b"half")
    append(home.path / "claude-archive/projects/-donewatch-test-1/1.jsonl", marker())


def test_upload(home, cook):
    needs.programs("rclone", package="rclone")
    (far := home.path / "far").mkdir()
    home.env |= {"RCLONE_CONFIG_REMOTE_TYPE": "alias", "RCLONE_CONFIG_REMOTE_REMOTE": str(far)}
    home.configure(hooks=RECIPES["upload"])
    home.cli("test", "archive")
    home.cli("test", "upload")
    assert tree(far) == {}
    leave_unfinished_copies(home)
    path, data = cook(RECIPES["upload"])
    home.cli("test")
    assert tree(far / "claude/projects") == tree(home.root)
    assert (far / "claude" / path.relative_to(home.claude)).read_bytes() == data


def test_commit(home, cook, git):
    git("init", "--bare", "far.git")
    git("clone", "far.git", "claude-archive")
    append(home.path / ".config/git/ignore", b"*.txt\n")
    home.configure(hooks=RECIPES["commit"])
    home.cli("test")
    assert git("-C", "far.git", "rev-list", "--all") == ""
    leave_unfinished_copies(home)
    path, data = cook(RECIPES["commit"])
    home.cli("replay", "--all", "--hook", "commit")
    home.cli("test")
    git("clone", "far.git", "elsewhere")
    assert git("-C", "elsewhere", "log", "--format=%B") == f"shop: {NOTE}"
    assert tree(home.path / "elsewhere/projects") == tree(home.root)
    assert (home.path / "elsewhere" / path.relative_to(home.claude)).read_bytes() == data


def test_commit_pushes_a_file_that_is_too_large_in_pieces(home, git):
    git("init", "--bare", "far.git")
    git("clone", "far.git", "claude-archive")
    # Kilobytes stand in for megabytes.
    home.configure(hooks=RECIPES["commit"].replace("+90M", "+90k").replace("50m", "50k"))
    small, large = home.write(marker()), append(home.session("-a [b]"), reply("x" * 120_000), marker())
    home.cli("replay", "--all")
    git("clone", "far.git", "elsewhere")
    assert list(tree(home.path / "elsewhere/projects")) == [str(small.relative_to(home.root))]
    pieces = sorted(tree(home.path / "elsewhere/pieces").items())
    assert (len(pieces), b"".join(data for _, data in pieces)) == (3, large.read_bytes())
    assert not (home.path / "claude-archive/pieces").exists()


@pytest.fixture
def worktree(home, git):
    git("init", "shop")
    append(home.path / "shop/src/app.py", b"pass\n")
    git("-C", "shop", "add", ".")
    git("-C", "shop", "commit", "--message", "Start")
    git("-C", "shop", "worktree", "add", "-b", "feat-x", ".claude/worktrees/feat-x")
    home.configure("settle_seconds = 0", RECIPES["worktree"], on="closed")
    home.start()
    return home.path / "shop/.claude/worktrees/feat-x"


def test_worktree(home, git, worktree):
    home.cli("test", "worktree")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as client:  # It went on to a new session there.
        entry = {"pid": client.pid, "sessionId": new_id(), "cwd": str(worktree)}
        append(home.claude / f"sessions/{client.pid}.json", entry)
        for directory in (worktree / "src", home.path, home.path / "gone"):
            home.write(marker(cwd=str(directory)), reply())
        until(lambda: len(home.events()) == 3 and any(row["reason"] for row in home.status()["waiting"]))
        assert worktree.exists()
    until(lambda: not worktree.exists())
    home.write(marker(cwd=str(home.path / "shop")), reply())
    until(lambda: len(home.events()) == 4 and not home.status()["waiting"])
    assert home.status()["failed"] == []
    assert (home.path / "shop/src/app.py").exists()
    assert git("-C", "shop", "branch", "--list", "feat-x") == "feat-x"


def test_worktree_that_the_real_client_made(home, claude, git, worktree):
    home.cli("install", "--no-service")
    claude("--worktree", "feat-y", "/done")
    until(lambda: home.events() and not home.status()["waiting"])
    assert home.events()[0]["cwd"] == str(worktree.with_name("feat-y"))
    assert list(worktree.parent.iterdir()) == [worktree]


@pytest.mark.parametrize("work", ["edited", "untracked", "on no branch", "locked"])
def test_worktree_with_unsaved_work_stays(home, git, worktree, work):
    git("config", "--global", "status.showUntrackedFiles", "no")
    file = append(worktree / ("new.py" if work == "untracked" else "src/app.py"), b"# work\n")
    if work in ("on no branch", "locked"):
        git("-C", worktree, *(("worktree", "lock", ".") if work == "locked" else ("checkout", "--detach")))
        git("-C", worktree, "commit", "--all", "--message", "Work")
    home.write(marker(cwd=str(worktree)), reply())
    assert until(lambda: home.logged("hook.failed"))[0]["hook"] == "worktree"
    assert file.read_bytes().endswith(b"# work\n")


def test_compress(home, cook):
    needs.programs("zstd", package="zstd")
    path, data = cook(RECIPES["compress"])
    (copy,) = (home.path / "claude-closed").iterdir()
    assert subprocess.check_output(["zstd", "-dc", copy]) == data
    assert (path.exists(), copy.stat().st_mode & 0o077) == (False, 0)


def test_daily(home, cook):
    home.env["TZ"] = "PST8"
    cook(RECIPES["daily"])
    (row,) = home.text("notes/2026-01-01.md").splitlines()
    assert row.startswith("- 19:04 **shop** #billing $(touch ran)")


def test_webhook(home, cook):
    needs.programs("curl", package="curl")
    received, requests = {}, []

    class LosesItsFirstAnswer(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            received.setdefault(self.headers["Idempotency-Key"], requests[-1])
            self.send_response(502 if len(requests) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), LosesItsFirstAnswer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local = RECIPES["webhook"].replace("https://example.com", f"http://127.0.0.1:{server.server_port}")
        assert "example" not in local
        cook(local)
        server.shutdown()
    assert len(requests) == 2
    assert [(key, event["note"]) for key, event in received.items()] == [(requests[1]["id"], NOTE)]


def test_the_skill_lets_the_real_client_look_up_a_past_session(home, claude):
    (skill,) = re.findall(r"(?s)```markdown\n(.*?)```", TEXT)
    append(home.claude / "skills/recall/SKILL.md", skill.encode())
    past = home.write(
        prompt("where does the cart go?"), reply("The cart goes in walrus. DB_PASSWORD=otter4711")
    )
    claude.env |= home.env | {"PATH": f"{EXECUTABLE.parent}:{home.env['PATH']}"}
    claude.will_call("Skill", skill="recall").set()
    for command in re.findall(r"`(donewatch .*?)`", skill):
        claude.will_call(
            "Bash", command=command.replace("WORD", "cart").replace("SESSION_ID", past.stem)
        ).set()
    claude("what did we decide?", "--allowedTools", "Skill", "Bash(donewatch *)")
    asked = max(claude.api.requests, key=len)
    for text in ("a record of the past", r"\"context\"", "The cart goes in walrus.", "[redacted]"):
        assert text in asked
    assert "otter4711" not in asked
