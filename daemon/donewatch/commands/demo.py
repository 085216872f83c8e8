"""The real daemon on a temporary folder, with a scripted session. It touches nothing else."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from donewatch.commands.sample import marker_line, user_line
from donewatch.errors import UserError

Say = Callable[[str, str], None]

_CONFIG = """
settle_seconds = 0.3

[hooks.script]
type = "shell"
on = ["done", "settled", "closed", "reopened"]
run = 'echo "$DONEWATCH_EVENT in $DONEWATCH_PROJECT: $DONEWATCH_NOTE" >> script.out'

[hooks.billing]
type = "log"
tags = ["billing"]
path = "billing.md"
format = "- {title} ({project}, {git_branch}): {note}"

[hooks.keep]
type = "archive"
path = "archive"
"""
_PATIENCE_SECONDS = 30


class _Stage:
    def __init__(self, home: Path, say: Say) -> None:
        self.home, self.say = home, say
        self.cwd = home / "shop"
        self.transcript = home / ".claude/projects/-shop" / f"{uuid.uuid4()}.jsonl"
        self._shown = 0
        self._environment = {
            "HOME": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),  # HOME hides a per-user install
            "DONEWATCH_CONFIG": str(home / "config.toml"),
            "DONEWATCH_STATE_DIR": str(home / "state"),
        }
        (home / "config.toml").write_text(_CONFIG)
        (home / ".claude/sessions").mkdir(parents=True)
        self.transcript.parent.mkdir(parents=True)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.home / f"{arguments[0]}.out").open("wb") as output:
            command = [sys.executable, "-P", "-m", "donewatch", *arguments]
            return subprocess.Popen(command, env=self._environment, stdout=output, stderr=output)

    def lines(self, name: str) -> list[str]:
        path = self.home / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def write(self, story: str, data: bytes, path: Path | None = None) -> None:
        self.say("session", story)
        with (path or self.transcript).open("ab") as file:
            file.write(data)

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise UserError("the demo's daemon stalled. Its log:\n" + "\n".join(self.lines("run.out")))
            time.sleep(0.002)

    def show_next_event(self) -> None:
        began = time.monotonic()
        self.until(lambda: len(self.lines("script.out")) > self._shown)
        milliseconds = (time.monotonic() - began) * 1000
        self.say("shell", f"{self.lines('script.out')[self._shown]}  ({milliseconds:.0f} ms later)")
        self._shown += 1


def play(say: Say) -> None:
    with tempfile.TemporaryDirectory(prefix="donewatch-demo-") as home:
        stage = _Stage(Path(home), say)
        with stage.start("run") as daemon:
            try:
                stage.until(lambda: any("daemon.ready" in line for line in stage.lines("run.out")))
                say("daemon", "watching a temporary folder, with a shell, a log and an archive hook")
                _script(stage)
            finally:
                daemon.terminate()


def _script(stage: _Stage) -> None:
    say, cwd, transcript = stage.say, stage.cwd, stage.transcript
    client = stage.home / f".claude/sessions/{os.getpid()}.json"
    client.write_text(json.dumps({"pid": os.getpid(), "sessionId": transcript.stem}))
    title = b'{"type":"ai-title","aiTitle":"Fix the login redirect"}\n'
    stage.write(
        "a prompt that only mentions /done: nothing fires", user_line("Fix it, then /done", cwd) + title
    )

    marker = marker_line("shipped #billing", cwd)
    stage.write("/done shipped #billing, but only half of its line is written", marker[:120])
    stage.write("the rest of the line lands", marker[120:])
    stage.show_next_event()
    stage.until(lambda: stage.lines("billing.md"))
    say("log", stage.lines("billing.md")[0])

    stage.write("the reply is written", b'{"type":"assistant","message":{"stop_reason":"end_turn"}}\n')
    stage.show_next_event()
    copy = stage.home / "archive" / transcript.relative_to(stage.home / ".claude")
    stage.until(copy.exists)
    say("archive", f"a copy of {copy.stat().st_size} bytes")

    fork = transcript.with_stem(str(uuid.uuid4()))
    stage.write("a fork copies the marker to a new file", transcript.read_bytes(), fork)
    stage.until(lambda: any("marker.skipped" in line for line in stage.lines("run.out")))
    say("daemon", "skipped it as a copy")

    say("session", "Claude Code exits")
    client.unlink()
    stage.show_next_event()
    stage.write("it is resumed, with a new prompt", user_line("One more thing.", cwd))
    stage.show_next_event()

    stage.start("list", "--json").wait()
    for row in map(json.loads, stage.lines("list.out")):
        say("list", f"{row['session_id'][:8]}  {row['state']}  {row['project']}  {row['title']}")
