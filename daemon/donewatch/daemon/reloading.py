"""Notices an edited config. It asks by name, so a save by rename and a retargeted symlink count too."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from donewatch.config.settings import Config
from donewatch.daemon.problems import Alert, Problems
from donewatch.daemon.reporting import Supervisor
from donewatch.daemon.runner import Inbox
from donewatch.disk import files
from donewatch.errors import ConfigError
from donewatch.logs import log
from donewatch.text import one_line

_STILL_SECONDS = 0.2
"""Half of a save can be a valid config with hooks missing, so the file must first hold still."""
_POLL_SECONDS = 1.0


class ConfigSource:
    def __init__(self, file: Path, load: Callable[[], Config], problems: Problems) -> None:
        self.reload_at = math.inf
        self._file, self._load, self._problems = str(file), load, problems
        self._stamp = files.stamp_of(file)

    @property
    def is_changing(self) -> bool:
        return self.reload_at < math.inf

    def poll(self) -> None:
        if (stamp := files.stamp_of(self._file)) != self._stamp:
            self._stamp, self.reload_at = stamp, time.monotonic() + _STILL_SECONDS

    def reload(self, *, had_file: bool) -> Config | None:
        """Returns None if the file is still changing. It raises `ConfigError` if the file is not usable."""
        self.reload_at = math.inf
        self.poll()
        if self.is_changing:
            return None
        config = self._load()
        # An editor empties or removes the file for a moment. The defaults would then take markers.
        if config.is_empty and (config.exists or had_file):
            problem = f"{self._file} is {'empty' if config.exists else 'gone'}."
            raise ConfigError(f"{problem} Put the config back, or restart donewatch to use the defaults.")
        self._problems.set("config", None)
        return config

    def load_when_valid(self, inbox: Inbox, supervisor: Supervisor) -> Config | None:
        """For the service, which nobody would start again. Returns None if it is stopped while it waits."""
        try:
            return self._load()
        except ConfigError as error:
            self.reject(error, has_old_config=False)
        supervisor.ready()  # Otherwise systemd would give up waiting for the start.
        while not inbox.stops:
            inbox.wait(min(time.monotonic() + _POLL_SECONDS, self.reload_at, supervisor.next_feed))
            supervisor.feed()
            self.poll()
            if time.monotonic() >= self.reload_at or inbox.wants_reload:
                inbox.wants_reload = False
                try:
                    if config := self.reload(had_file=True):
                        return config
                except ConfigError as error:
                    self.reject(error, has_old_config=False)
        return None

    def reject(self, error: ConfigError, *, has_old_config: bool) -> None:
        """Tells the user what is wrong with the file, and what that means."""
        now = "keeping the old config" if has_old_config else "waiting until the file is mended"
        status = "still on the old config" if has_old_config else "waiting for a valid config"
        effect = "The old config stays in use" if has_old_config else "No hook runs"
        log.error("config.rejected", error=str(error), now=now)
        # The key comes first, since a notification shows only its first few lines.
        problem = str(error).removeprefix(f"{self._file}: ")
        advice = f"{effect} until that is mended. Edit {one_line(self._file)}"
        self._problems.set(
            "config", f"{status}: {error}", Alert("donewatch: the config is wrong", problem, advice)
        )
