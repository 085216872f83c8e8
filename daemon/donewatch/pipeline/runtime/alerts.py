"""Raises a desktop alert for a wrong config. It needs no store, as the daemon may not have got that far."""

import threading
from pathlib import Path

from donewatch.common.errors import ConfigError
from donewatch.common.text import one_line, shorten

_LONGEST_PAUSE = 300.0


class ConfigAlert:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._text: str | None = None
        self._withdrawn = threading.Event()

    def show(self, error: ConfigError, consequence: str) -> None:
        """The same error is shown once, however often the file is saved with it."""
        # The key comes first, since a notification shows only its first few lines.
        problem = shorten(one_line(str(error).removeprefix(f"{self._file}: ")), 300)
        text = f"{problem}\n{consequence} Edit {one_line(str(self._file))}"
        if text != self._text:
            self.withdraw()
            self._text, self._withdrawn = text, threading.Event()
            threading.Thread(target=_send, args=(text, self._withdrawn), name="alert", daemon=True).start()

    def withdraw(self) -> None:
        self._text = None
        self._withdrawn.set()


def _send(text: str, withdrawn: threading.Event) -> None:
    """Just after login the desktop may not be up yet, so this tries again until the config is mended."""
    from donewatch.hooks import desktop

    pause = 0.0
    while not withdrawn.wait(pause):
        try:
            desktop.notify("donewatch: the config is wrong", text)
            return
        except OSError:
            pause = min(pause * 2 or 1, _LONGEST_PAUSE)
