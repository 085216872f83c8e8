"""A stand-in for Claude Code, for `demo` and for the samples of `test`."""

import json
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from donewatch.claude import folders, names
from donewatch.claude.project_names import project_folder_name
from donewatch.text import iso_time


class StandInClient:
    """Writes what Claude Code would write for one session."""

    def __init__(self, claude_folder: Path, cwd: Path, session_id: str, project_name: str = "") -> None:
        """`cwd` is only a name in the records, and need not exist."""
        self.id, self.cwd = session_id, cwd
        project = folders.root_in(claude_folder) / (project_name or project_folder_name(str(cwd)))
        self.transcript = project / names.transcript_name(session_id)
        self._clients_folder = folders.clients_folder_in(claude_folder)
        project.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A real process holds the session meanwhile, since the daemon waits for that to end."""
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
            entry = self._clients_folder / f"{process.pid}.json"
            entry.write_text(json.dumps({"pid": process.pid, "sessionId": self.id}))
            yield
        entry.unlink()

    def write(self, data: bytes) -> None:
        with self.transcript.open("ab") as file:
            file.write(data)

    def prompt(self, text: str) -> None:
        self.write(self._user_line(text))

    def marker(self, note: str) -> bytes:
        """The line of a typed `/done`. It is not written yet."""
        tags = "<command-message>done</command-message>\n<command-name>/done</command-name>"
        return self._user_line(f"{tags}\n<command-args>{note}</command-args>")

    def title(self, text: str) -> None:
        self._record({"type": "ai-title", "aiTitle": text})

    def edit(self, path: str) -> None:
        self._from_the_model({"type": "tool_use", "name": "Edit", "input": {"file_path": path}}, "tool_use")

    def run(self, command: str) -> None:
        self._from_the_model({"type": "tool_use", "name": "Bash", "input": {"command": command}}, "tool_use")

    def reply(self, text: str) -> None:
        self._from_the_model({"type": "text", "text": text}, "end_turn")

    def _user_line(self, text: str) -> bytes:
        record = {"type": "user", "message": {"role": "user", "content": text}, "uuid": str(uuid.uuid4())}
        record |= {"timestamp": iso_time(time.time()), "cwd": str(self.cwd), "gitBranch": "main"}
        return json.dumps(record).encode() + b"\n"

    def _from_the_model(self, block: dict[str, object], stop_reason: str) -> None:
        message = {"role": "assistant", "content": [block], "stop_reason": stop_reason}
        now = iso_time(time.time())
        self._record({"type": "assistant", "message": message, "uuid": str(uuid.uuid4()), "timestamp": now})

    def _record(self, record: dict[str, object]) -> None:
        self.write(json.dumps(record).encode() + b"\n")
