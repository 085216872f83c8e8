"""The daemon's own problems, such as a wrong config or a full disk. A hook's failures are in the store.

Each is told in the same three places: to `status` through the lock file, to systemd, and on the desktop if it
has an alert. These alerts cannot go through the store, as that may be the problem.
"""

import os
import tempfile
import threading
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.daemon.reporting import Supervisor
from donewatch.disk import background
from donewatch.hooks import desktop
from donewatch.state.lock import Lock
from donewatch.text import one_line, shorten

Topic = Literal["config", "store", "watch", "copies", "crash"]
STATE_TITLE = "donewatch: the state cannot be written"

_LONGEST_PAUSE = 300.0
_LONGEST_PROBLEM = 300


class Alert(NamedTuple):
    title: str
    problem: str
    advice: str = ""

    def show(self) -> None:
        desktop.notify(
            self.title, f"{shorten(one_line(self.problem), _LONGEST_PROBLEM)}\n{self.advice}".strip()
        )

    def show_unless(self, withdrawn: threading.Event) -> None:
        """Just after login the desktop may not be up yet, so a thread keeps trying until it is."""

        def keep_trying() -> None:
            pause = 0.0
            while not withdrawn.wait(pause):
                with suppress(OSError):
                    self.show()
                    return
                pause = min(pause * 2 or 1, _LONGEST_PAUSE)

        background.start(keep_trying)


class Problems:
    def __init__(self, supervisor: Supervisor) -> None:
        self.lock: Lock | None = None
        """None while the service waits for its first valid config."""
        self._supervisor = supervisor
        self._texts: dict[str, str] = {}
        self._withdrawals: dict[str, threading.Event] = {}

    def __contains__(self, topic: Topic) -> bool:
        return topic in self._texts

    def set(self, topic: Topic, text: str | None, alert: Alert | None = None) -> None:
        """None means that the problem is over. The same problem is told once, however often it is set."""
        if self._texts.get(topic) == text:
            return
        if withdrawn := self._withdrawals.pop(topic, None):
            withdrawn.set()
        if alert:
            alert.show_unless(self._withdrawals.setdefault(topic, threading.Event()))
        self._texts = {name: known for name, known in (self._texts | {topic: text}).items() if known}
        self._supervisor.status("; ".join(self._texts.values()))
        if self.lock:
            self.lock.holder.problems = self._texts
            self.lock.publish()


def tell_of_lost_database(last_written_at: float) -> None:
    day = f"{datetime.fromtimestamp(last_written_at).astimezone():%Y-%m-%d}"
    Alert(
        "donewatch: the state was damaged, and has begun anew",
        "Hooks that were waiting did not fire, nor did a /done that was not read yet. Archives catch up by "
        f"themselves. For another hook, run: donewatch replay --since {day} --hook NAME",
    ).show_unless(threading.Event())


def tell_of_failed_start(state: Path, problem: str) -> None:
    """The service is started again every few seconds, so a flag keeps this to one alert."""
    with suppress(OSError):  # The user has been told, or the flag cannot be set.
        (flag := _failed_start_flag(state)).touch(exist_ok=False)
        try:
            Alert(STATE_TITLE, problem, "No hook runs.").show()
        except OSError:
            flag.unlink()


def note_good_start(state: Path) -> None:
    with suppress(OSError):
        _failed_start_flag(state).unlink()


def _failed_start_flag(state: Path) -> Path:
    """A file that says that the user has been told. It is kept off the state's disk, which may be full."""
    folder = os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()
    return Path(folder, f"donewatch-failed-start-{zlib.crc32(bytes(state)):08x}")
