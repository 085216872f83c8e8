"""The demo: the real daemon in a temporary home, with two scripted sessions. It touches nothing else."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import click

from donewatch.claude import folders
from donewatch.claude.stand_in import StandInClient
from donewatch.errors import UserError
from donewatch.terminal import output

T = TypeVar("T")

_PATIENCE_SECONDS = 30

_SHOP_SESSION = "3821dc0d-5b7e-4c1a-9f60-2d84a7c1e9b3"

_BLOG_SESSION = "a47f90c2-18d3-4e6b-b5a9-70c3e2f4d816"

_SEARCHED_WORD = "cookie"

_CONFIG = """
settle_seconds = 0.2

[hooks.script]
type = "shell"
on = ["done", "settled", "closed", "reopened"]
run = 'echo "$DONEWATCH_EVENT in $DONEWATCH_WORKSPACE: $DONEWATCH_NOTE" >> script.out'

[hooks.billing]
type = "log"
tags = ["billing"]
path = "billing.md"
format = "- {title} ({workspace}, {git_branch}): {note}"

[hooks.keep]
type = "archive"
path = "archive"
states = ["done", "reopened", "unmarked"]

[hooks.notes]
type = "markdown"
path = "vault"

[hooks.announce]
type = "log"
on = "closed"
states = ["done", "reopened", "unmarked"]
after = ["keep"]
path = "announce.out"
format = "Archived {workspace} ({state})"
"""


class DemoHome:
    def __init__(self, home: Path) -> None:
        self.home, self.claude_folder = home, home / "claude"
        self.command = [sys.executable, "-P", "-m", "donewatch"]
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            # The new HOME would hide a donewatch that is installed for this user alone.
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            folders.CONFIG_VARIABLE: str(self.claude_folder),
            "DONEWATCH_CONFIG": str(home / "config.toml"),
            "DONEWATCH_STATE_DIR": str(home / "state"),
        }
        self._lines_taken: dict[str, int] = {}

    def run(self, *arguments: str) -> str:
        """Runs a donewatch command, and gives its output."""
        command = [*self.command, *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise UserError(f"the demo's `{arguments[0]}` failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def lines(self, name: str) -> list[str]:
        path = self.home / name
        return path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []

    def next_line(self, name: str) -> str:
        """Waits for a hook to add a line to this file."""
        taken = self._lines_taken.get(name, 0)
        self._lines_taken[name] = taken + 1
        return self.until(lambda: self.lines(name)[taken:])[0]

    def until_logged(self, event: str) -> None:
        self.until(lambda: any(event in line for line in self.lines("daemon.log")))

    def until(self, condition: Callable[[], T]) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise UserError("the demo's daemon stalled. Its log:\n" + "\n".join(self.lines("daemon.log")))
            time.sleep(0.002)
        return result


@contextmanager
def _running(config: str) -> Iterator[DemoHome]:
    """A home whose daemon is ready. All of it is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="donewatch-demo-") as home:
        demo = DemoHome(Path(home))
        (demo.home / "config.toml").write_text(config)
        for folder in (folders.clients_folder_in(demo.claude_folder), folders.root_in(demo.claude_folder)):
            folder.mkdir(parents=True)
        with (
            (demo.home / "daemon.log").open("wb") as log,
            subprocess.Popen([*demo.command, "run"], env=demo.environment, stdout=log, stderr=log) as daemon,
        ):
            try:
                demo.until_logged("daemon.ready")
                yield demo
            finally:
                daemon.terminate()


class _Story:
    """Every line about a hook is told only once its result has been seen on disk."""

    def __init__(self, demo: DemoHome) -> None:
        self.demo = demo
        self.shop = StandInClient(demo.claude_folder, Path("/home/me/shop"), _SHOP_SESSION)
        self.blog = StandInClient(demo.claude_folder, Path("/home/me/blog"), _BLOG_SESSION)

    def done(self) -> None:
        _heading("You type /done")
        with self.shop.running():
            self._work_and_mark()
            self._fork()
            _say("session", "Claude Code exits")
        self._script_ran()
        self._announced()

    def _work_and_mark(self) -> None:
        demo, shop = self.demo, self.shop
        _say("session", "a prompt only mentions /done, so nothing fires")
        shop.prompt("Login sends me back to the login page. Fix it, then I'll type /done.")
        shop.title("Fix the login redirect")
        shop.edit("auth/session.py")
        shop.reply("The session cookie was `SameSite=Strict`, so the redirect lost it. It is now `Lax`.")

        marker = shop.marker("shipped #billing")
        _say("session", "/done shipped #billing, but only half of its line is written")
        shop.write(marker[:120])
        _say("session", "the rest of the line lands")
        shop.write(marker[120:])
        self._script_ran(timed=True)
        _say("log", demo.next_line("billing.md"))

        _say("session", "the reply is written")
        shop.reply("Marked as done.")
        self._script_ran()
        self._copied(shop)
        note = demo.until(lambda: list(demo.home.glob("vault/[!.]*.md")))[0]
        _say("markdown", f"wrote vault/{note.name}")

    def _fork(self) -> None:
        _say("session", "a fork copies the marker to a new file")
        fork = self.shop.transcript.with_stem(str(uuid.uuid4()))
        fork.write_bytes(self.shop.transcript.read_bytes())
        self.demo.until_logged("marker.skipped")
        _say("daemon", "skipped it as a copy")
        fork.unlink()

    def one_more_prompt(self) -> None:
        demo, shop = self.demo, self.shop
        _heading("One more prompt, while the archive's disk is unplugged")
        away = (demo.home / "archive").rename(demo.home / "unplugged")
        with shop.running():
            _say("session", "it is resumed, with a new prompt")
            shop.prompt("One more thing: add a test for it.")
            self._script_ran()
            shop.run("pytest tests/test_login.py")
            shop.reply("Added `test_login_survives_the_redirect`. It passes.")
            _say("session", "Claude Code exits, with no second /done")
        demo.until_logged("hook.retry")
        if len(demo.lines("announce.out")) > 1:
            raise UserError('the demo\'s hook said "Archived" although the copy had failed.')
        _say("archive", 'the copy fails, so the hook that says "Archived" waits')
        _say("you", "plug the disk in again")
        away.rename(demo.home / "archive")
        self._copied(shop)
        self._announced()

    def forgotten_done(self) -> None:
        blog = self.blog
        _heading("You forget /done")
        with blog.running():
            _say("session", "another one starts, and exits with no /done")
            blog.prompt("Why does the consent banner come back on every page?")
            blog.reply("Its cookie is set for `/posts` only. Set `Path=/` and it is remembered.")
        self._copied(blog)
        self._announced()
        _say("you", f"donewatch mark {blog.id[:8]} --note 'banner fixed'")
        self.demo.run("mark", blog.id[:8], "--note", "banner fixed")
        for _ in ("done", "settled", "closed"):
            self._script_ran()
        self._announced()

    def months_later(self) -> None:
        _heading("Months later")
        _say("session", "Claude Code has deleted the first transcript")
        self.shop.transcript.unlink()
        _say("you", f"donewatch search {_SEARCHED_WORD}")
        for row in map(json.loads, self.demo.run("search", _SEARCHED_WORD, "--json").splitlines()):
            _quote(f"{row['session_id'][:8]}  {row['state']}  {row['workspace']}\n  {row['context']}")
        _say("you", f"donewatch show {self.shop.id[:8]}")
        conversation = self.demo.run("show", self.shop.id[:8]).partition("\n---\n")[2]
        _quote("\n".join(filter(None, conversation.splitlines())))

    def _script_ran(self, *, timed: bool = False) -> None:
        began = time.monotonic()
        line = self.demo.next_line("script.out")
        _say("shell", f"{line}  ({(time.monotonic() - began) * 1000:.0f} ms later)" if timed else line)

    def _copied(self, client: StandInClient) -> None:
        whole = client.transcript.read_bytes()
        copy = self.demo.home / "archive" / client.transcript.relative_to(self.demo.claude_folder)
        self.demo.until(lambda: copy.exists() and copy.read_bytes() == whole)
        _say("archive", f"has all {len(whole)} bytes")

    def _announced(self) -> None:
        _say("log", self.demo.next_line("announce.out"))


def _say(who: str, what: str) -> None:
    output.say(who, what, indent=2)


def _quote(text: str) -> None:
    output.quote(text, indent=4)


def _heading(text: str) -> None:
    click.echo(f"\n{text}")


def play() -> None:
    with _running(_CONFIG) as demo:
        _say("daemon", "watches a temporary folder, with hooks of four types")
        story = _Story(demo)
        story.done()
        story.one_more_prompt()
        story.forgotten_done()
        story.months_later()
    _heading("To have this for your own sessions: donewatch install --archive-all")
