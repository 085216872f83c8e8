"""The desktop alerts that cannot go through the store: for a wrong config, and for the store itself."""

import os
import tempfile
import threading
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from donewatch.errors import ConfigError
from donewatch.hooks import desktop
from donewatch.text import one_line, shorten

_LONGEST_PAUSE = 300.0
_LONGEST_PROBLEM = 300
_STATE_TITLE = "donewatch: the state cannot be written"


class ConfigAlert:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._text: str | None = None
        self._withdrawn = threading.Event()

    def show(self, error: ConfigError, consequence: str) -> None:
        """The same error is shown once, however often the file is saved with it."""
        # The key comes first, since a notification shows only its first few lines.
        problem = shorten(one_line(str(error).removeprefix(f"{self._file}: ")), _LONGEST_PROBLEM)
        text = f"{problem}\n{consequence} Edit {one_line(str(self._file))}"
        if text != self._text:
            self.withdraw()
            self._text, self._withdrawn = text, _send("donewatch: the config is wrong", text)

    def withdraw(self) -> None:
        self._text = None
        self._withdrawn.set()


class StateAlert:
    """Says that the state cannot be written. It is shown once for each outage, whichever errors come."""

    def __init__(self) -> None:
        self._withdrawn: threading.Event | None = None

    @property
    def is_raised(self) -> bool:
        return self._withdrawn is not None

    def show(self, problem: str) -> None:
        self._withdrawn = self._withdrawn or _send(_STATE_TITLE, shorten(one_line(problem), _LONGEST_PROBLEM))

    def withdraw(self) -> None:
        if self._withdrawn:
            self._withdrawn.set()
        self._withdrawn = None


def tell_of_failed_start(state: Path, problem: str) -> None:
    """The service is started again every few seconds, so a flag keeps this to one alert."""
    with suppress(OSError):  # The user has been told, or the flag cannot be set.
        (flag := _failed_start_flag(state)).touch(exist_ok=False)
        try:
            desktop.notify(_STATE_TITLE, f"{shorten(one_line(problem), _LONGEST_PROBLEM)}\nNo hook runs.")
        except OSError:
            flag.unlink()


def tell_of_lost_database(last_written_at: float) -> None:
    day = f"{datetime.fromtimestamp(last_written_at).astimezone():%Y-%m-%d}"
    _send(
        "donewatch: the state was damaged, and has begun anew",
        "Hooks that were waiting did not fire, nor did a /done that was not read yet. Archives catch up by "
        f"themselves. For another hook, run: donewatch replay --since {day} --hook NAME",
    )


def note_good_start(state: Path) -> None:
    with suppress(OSError):
        _failed_start_flag(state).unlink()


def _failed_start_flag(state: Path) -> Path:
    """A file that says that the user has been told. It is kept off the state's disk, which may be full."""
    folder = os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()
    return Path(folder, f"donewatch-failed-start-{zlib.crc32(bytes(state)):08x}")


def _send(title: str, text: str) -> threading.Event:
    """Shows an alert, and returns the event that withdraws it.

    Just after login the desktop may not be up yet, so a thread keeps trying until then.
    """
    withdrawn = threading.Event()

    def keep_trying() -> None:
        pause = 0.0
        while not withdrawn.wait(pause):
            try:
                desktop.notify(title, text)
                return
            except OSError:
                pause = min(pause * 2 or 1, _LONGEST_PAUSE)

    threading.Thread(target=keep_trying, name="alert", daemon=True).start()
    return withdrawn
