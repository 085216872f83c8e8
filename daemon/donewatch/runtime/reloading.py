"""Notices an edited config. It asks by name, so a save by rename and a retargeted symlink count."""

import time
from collections.abc import Callable
from pathlib import Path

from donewatch.config import Config
from donewatch.errors import ConfigError
from donewatch.layout import files

_STILL_SECONDS = 0.2
"""Half of a save can be a valid config with hooks missing, so the file must first hold still."""


class ConfigSource:
    def __init__(self, file: Path, load: Callable[[], Config]) -> None:
        self._file, self._load = file, load
        self._stamp = files.stamp_of(file)
        self.reload_at = float("inf")
        self.config = load()

    @property
    def is_changing(self) -> bool:
        return self.reload_at < float("inf")

    def poll(self) -> None:
        if (stamp := files.stamp_of(self._file)) != self._stamp:
            self._stamp, self.reload_at = stamp, time.monotonic() + _STILL_SECONDS

    def reload(self) -> bool:
        """False if the file is still changing. Raises ConfigError, and keeps the old, if it is unfit."""
        self.reload_at = float("inf")
        self.poll()
        if self.is_changing:
            return False
        new = self._load()
        if new.is_empty and (new.exists or self.config.exists):
            raise ConfigError(f"{self._file} is {'empty' if new.exists else 'gone'}.")
        self.config = new
        return True
