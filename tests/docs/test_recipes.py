"""Each recipe, exactly as the manual prints it, on the real daemon."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import needs
from tests.support.home import tree, until
from tests.support.jobs import HOSTILE
from tests.support.records import marker, reply

TEXT = (needs.PROJECT / "docs/recipes.md").read_text()
RECIPES = {name: block for block, name in re.findall(r"(?s)```toml\n(\[hooks\.(\w+)\].*?)```", TEXT)}
NOTE = f"#billing {HOSTILE}"


@pytest.fixture
def cook(home):
    """Takes a session from its marker to its close. Gives its path and its bytes."""

    def run(recipe):
        home.configure("settle_seconds = 0", recipe, on="closed")
        home.start()
        with home.frozen():
            path = home.write(marker(NOTE, timestamp="2026-01-02T03:04:05.678Z"), reply())
            data = path.read_bytes()
        until(lambda: home.events() and not home.status()["waiting"])
        assert home.status()["failed"] == []
        assert not list(home.path.rglob("ran"))
        return path, data

    return run


def test_every_recipe_has_a_test():
    assert {name for name in RECIPES if f"test_{name}" in globals()} == set(RECIPES)
    assert len(RECIPES) == TEXT.count("```toml")


def test_archive(home, cook):
    _, data = cook(RECIPES["archive"])
    (row,) = home.json("list", "--archived")
    assert (home.path / row["transcript"]).read_bytes() == data


def test_upload(home, cook):
    needs.programs("rclone", package="rclone")
    home.env |= {"RCLONE_CONFIG_REMOTE_TYPE": "alias", "RCLONE_CONFIG_REMOTE_REMOTE": str(home.path / "far")}
    path, data = cook(RECIPES["upload"])
    assert tree(home.path / "far") == {f"claude/{path.name}": data}


def test_commit(home, cook):
    needs.programs("git", package="git")

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], env=home.env, cwd=home.path)

    (home.path / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    git("init", "--quiet", "claude-sessions")
    path, data = cook(RECIPES["commit"])
    home.cli("replay", "--all", "--hook", "commit")
    assert git("-C", "claude-sessions", "log", "--format=%B").decode().strip() == f"shop: {NOTE}"
    assert git("-C", "claude-sessions", "show", f"HEAD:{path.name}") == data


def test_compress(home, cook):
    needs.programs("zstd", package="zstd")
    path, data = cook(RECIPES["compress"])
    (copy,) = (home.path / "claude-closed").iterdir()
    assert subprocess.check_output(["zstd", "-dc", copy]) == data
    assert (path.exists(), copy.stat().st_mode & 0o077) == (False, 0)


def test_worklog(home, cook):
    cook(RECIPES["worklog"])
    (row,) = home.text("notes/work.md").splitlines()
    assert row.startswith("- 2026-01-02T03:04:05.678Z **shop** #billing $(touch ran)")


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
