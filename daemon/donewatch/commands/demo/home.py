"""A temporary home for the demo, with the real daemon in it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from donewatch.claude import folders
from donewatch.common.errors import UserError

T = TypeVar("T")

_PATIENCE_SECONDS = 30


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
def running(config: str) -> Iterator[DemoHome]:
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
