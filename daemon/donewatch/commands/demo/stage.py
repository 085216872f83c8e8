"""A temporary home for the demo, with the real daemon in it and a stand-in for Claude Code."""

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

from donewatch.commands.shared.sample import marker_line, user_line
from donewatch.common.errors import UserError
from donewatch.common.text import iso_time

T = TypeVar("T")

_PATIENCE_SECONDS = 30


class DemoHome:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.command = [sys.executable, "-P", "-m", "donewatch"]
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            # The new HOME would hide a donewatch that is installed for this user alone.
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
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


class Client:
    """Writes what Claude Code would write for one session."""

    def __init__(self, stage: DemoHome, project: str, session_id: str) -> None:
        self.id = session_id
        self.cwd = Path("/home/me", project)  # It is only a name in the records, and need not exist.
        self.transcript = stage.home / f".claude/projects/-home-me-{project}/{session_id}.jsonl"
        self.copy = stage.home / "archive" / self.transcript.relative_to(stage.home / ".claude")
        self._entries = stage.home / ".claude/sessions"
        self.transcript.parent.mkdir(exist_ok=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A real process holds the session meanwhile, since the daemon waits for that to end."""
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
            entry = self._entries / f"{process.pid}.json"
            entry.write_text(json.dumps({"pid": process.pid, "sessionId": self.id}))
            yield
        entry.unlink()

    def write(self, data: bytes) -> None:
        with self.transcript.open("ab") as file:
            file.write(data)

    def prompt(self, text: str) -> None:
        self.write(user_line(text, self.cwd))

    def marker(self, note: str) -> bytes:
        return marker_line(note, self.cwd)

    def title(self, text: str) -> None:
        self._record({"type": "ai-title", "aiTitle": text})

    def tool_call(self, name: str, **inputs: str) -> None:
        self._from_the_model({"type": "tool_use", "name": name, "input": inputs}, "tool_use")

    def reply(self, text: str) -> None:
        self._from_the_model({"type": "text", "text": text}, "end_turn")

    def _from_the_model(self, block: dict[str, object], stop_reason: str) -> None:
        message = {"role": "assistant", "content": [block], "stop_reason": stop_reason}
        now = iso_time(time.time())
        self._record({"type": "assistant", "message": message, "uuid": str(uuid.uuid4()), "timestamp": now})

    def _record(self, record: dict[str, object]) -> None:
        self.write(json.dumps(record).encode() + b"\n")


@contextmanager
def running(config: str) -> Iterator[DemoHome]:
    """A stage whose daemon is ready. All of it is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="donewatch-demo-") as home:
        stage = DemoHome(Path(home))
        (stage.home / "config.toml").write_text(config)
        for folder in (".claude/sessions", ".claude/projects"):
            (stage.home / folder).mkdir(parents=True)
        with (
            (stage.home / "daemon.log").open("wb") as log,
            subprocess.Popen(
                [*stage.command, "run"], env=stage.environment, stdout=log, stderr=log
            ) as daemon,
        ):
            try:
                stage.until_logged("daemon.ready")
                yield stage
            finally:
                daemon.terminate()
