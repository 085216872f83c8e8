"""The demo: the real daemon in a temporary home, with two scripted sessions. It touches nothing else."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import click

from donewatch.claude import folders
from donewatch.claude.stand_in import StandInClient
from donewatch.errors import UserError
from donewatch.terminal import output

T = TypeVar("T")
_Step = tuple[str, str, *tuple[Callable[[], object], ...]]
"""Who acts, what is said of it, and the actions."""

_PATIENCE_SECONDS = 30
_SHOP_SESSION = "3821dc0d-5b7e-4c1a-9f60-2d84a7c1e9b3"
_BLOG_SESSION = "a47f90c2-18d3-4e6b-b5a9-70c3e2f4d816"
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

    def timed_line(self, name: str) -> str:
        began = time.monotonic()
        return f"{self.next_line(name)}  ({(time.monotonic() - began) * 1000:.0f} ms later)"

    def copy_of(self, client: StandInClient) -> str:
        whole = client.transcript.read_bytes()
        copy = self.home / "archive" / client.transcript.relative_to(self.claude_folder)
        self.until(lambda: copy.exists() and copy.read_bytes() == whole)
        return f"has all {len(whole)} bytes"

    def note(self) -> Path:
        return self.until(lambda: list(self.home.glob("vault/[!.]*.md")))[0]

    def fork(self, client: StandInClient) -> None:
        fork = client.transcript.with_stem(str(uuid.uuid4()))
        fork.write_bytes(client.transcript.read_bytes())
        self.until_logged("marker.skipped")
        fork.unlink()

    def until_the_copy_fails(self) -> None:
        self.until_logged("hook.retry")
        if len(self.lines("announce.out")) > 1:
            raise UserError('the demo\'s hook said "Archived" although the copy had failed.')

    def search(self, word: str) -> None:
        for row in map(json.loads, self.run("search", word, "--json").splitlines()):
            output.quote(
                f"{row['session_id'][:8]}  {row['state']}  {row['workspace']}\n  {row['context']}", 4
            )

    def show(self, session: str) -> None:
        conversation = self.run("show", session).partition("\n---\n")[2]
        output.quote("\n".join(filter(None, conversation.splitlines())), 4)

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


def play() -> None:
    with _running(_CONFIG) as demo, ExitStack() as client:
        output.say("daemon", "watches a temporary folder, with hooks of four types", indent=2)
        for heading, steps in _story(demo, client).items():
            click.echo(f"\n{heading}")
            for who, what, *actions in steps:
                # A step with no text of its own says what its last action has seen on the disk.
                if what:
                    output.say(who, what, indent=2)
                results = [action() for action in actions]
                if not what:
                    output.say(who, str(results[-1]), indent=2)
    click.echo("\nTo have this for your own sessions: donewatch install --archive-all")


def _story(demo: DemoHome, client: ExitStack) -> dict[str, list[_Step]]:
    """The steps under each heading. `client` holds the Claude Code that is running."""
    shop = StandInClient(demo.claude_folder, Path("/home/me/shop"), _SHOP_SESSION)
    blog = StandInClient(demo.claude_folder, Path("/home/me/blog"), _BLOG_SESSION)
    archive, unplugged = demo.home / "archive", demo.home / "unplugged"
    script: _Step = "shell", "", lambda: demo.next_line("script.out")
    announced: _Step = "log", "", lambda: demo.next_line("announce.out")
    marker = cache(lambda: shop.marker("shipped #billing"))
    return {
        "You type /done": [
            (
                "session",
                "a prompt only mentions /done, so nothing fires",
                lambda: client.enter_context(shop.running()),
                lambda: shop.prompt("Login sends me back to the login page. Fix it, then I'll type /done."),
                lambda: shop.title("Fix the login redirect"),
                lambda: shop.edit("auth/session.py"),
                lambda: shop.reply(
                    "The session cookie was `SameSite=Strict`, so the redirect lost it. It is now `Lax`."
                ),
            ),
            (
                "session",
                "/done shipped #billing, but only half of its line is written",
                lambda: shop.write(marker()[:120]),
            ),
            ("session", "the rest of the line lands", lambda: shop.write(marker()[120:])),
            ("shell", "", lambda: demo.timed_line("script.out")),
            ("log", "", lambda: demo.next_line("billing.md")),
            ("session", "the reply is written", lambda: shop.reply("Marked as done.")),
            script,
            ("archive", "", lambda: demo.copy_of(shop)),
            ("markdown", "", lambda: f"wrote vault/{demo.note().name}"),
            ("session", "a fork copies the marker to a new file", lambda: demo.fork(shop)),
            ("daemon", "skipped it as a copy"),
            ("session", "Claude Code exits", client.close),
            script,
            announced,
        ],
        "One more prompt, while the archive's disk is unplugged": [
            (
                "session",
                "it is resumed, with a new prompt",
                lambda: archive.rename(unplugged),
                lambda: client.enter_context(shop.running()),
                lambda: shop.prompt("One more thing: add a test for it."),
                lambda: shop.run("pytest tests/test_login.py"),
                lambda: shop.reply("Added `test_login_survives_the_redirect`. It passes."),
            ),
            script,
            ("session", "Claude Code exits, with no second /done", client.close, demo.until_the_copy_fails),
            ("archive", 'the copy fails, so the hook that says "Archived" waits'),
            ("you", "plug the disk in again", lambda: unplugged.rename(archive)),
            ("archive", "", lambda: demo.copy_of(shop)),
            announced,
        ],
        "You forget /done": [
            (
                "session",
                "another one starts, and exits with no /done",
                lambda: client.enter_context(blog.running()),
                lambda: blog.prompt("Why does the consent banner come back on every page?"),
                lambda: blog.reply("Its cookie is set for `/posts` only. Set `Path=/` and it is remembered."),
                client.close,
            ),
            ("archive", "", lambda: demo.copy_of(blog)),
            announced,
            (
                "you",
                f"donewatch mark {blog.id[:8]} --note 'banner fixed'",
                lambda: demo.run("mark", blog.id[:8], "--note", "banner fixed"),
            ),
            *[script] * 3,
            announced,
        ],
        "Months later": [
            ("session", "Claude Code has deleted the first transcript", shop.transcript.unlink),
            ("you", "donewatch search cookie", lambda: demo.search("cookie")),
            ("you", f"donewatch show {shop.id[:8]}", lambda: demo.show(shop.id[:8])),
        ],
    }
