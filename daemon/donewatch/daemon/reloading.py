"""Notices an edited config. It asks by name, so a save by rename and a retargeted symlink count too."""

import time
from collections.abc import Callable
from pathlib import Path

from donewatch.config.settings import Config
from donewatch.daemon.alerts import ConfigAlert
from donewatch.daemon.reporting import Supervisor
from donewatch.daemon.runner import Inbox
from donewatch.disk import files
from donewatch.errors import ConfigError
from donewatch.logs import log

_STILL_SECONDS = 0.2
"""Half of a save can be a valid config with hooks missing, so the file must first hold still."""
_POLL_SECONDS = 1.0


class ConfigSource:
    def __init__(self, file: Path, load: Callable[[], Config]) -> None:
        self.alert = ConfigAlert(file)
        self.reload_at = float("inf")
        self._file, self._load = str(file), load
        self._stamp = files.stamp_of(file)

    @property
    def is_changing(self) -> bool:
        return self.reload_at < float("inf")

    def poll(self) -> None:
        if (stamp := files.stamp_of(self._file)) != self._stamp:
            self._stamp, self.reload_at = stamp, time.monotonic() + _STILL_SECONDS

    def reload(self, *, had_file: bool) -> Config | None:
        """Returns None if the file is still changing. It raises `ConfigError` if the file is not usable."""
        self.reload_at = float("inf")
        self.poll()
        if self.is_changing:
            return None
        config = self._load()
        # An editor empties or removes the file for a moment. The defaults would then take markers.
        if config.is_empty and (config.exists or had_file):
            problem = f"{self._file} is {'empty' if config.exists else 'gone'}."
            raise ConfigError(f"{problem} Put the config back, or restart donewatch to use the defaults.")
        self.alert.withdraw()
        return config

    def load_when_valid(self, inbox: Inbox, supervisor: Supervisor) -> Config | None:
        """For the service, which nobody would start again. Returns None if it is stopped while it waits."""
        try:
            return self._load()
        except ConfigError as error:
            self._report(error, supervisor)
        supervisor.ready()  # Otherwise systemd would give up waiting for the start.
        while not inbox.stops:
            inbox.wait(min(time.monotonic() + _POLL_SECONDS, self.reload_at, supervisor.next_feed))
            supervisor.feed()
            self.poll()
            if time.monotonic() >= self.reload_at or inbox.wants_reload:
                inbox.wants_reload = False
                try:
                    if config := self.reload(had_file=True):
                        supervisor.status("")
                        return config
                except ConfigError as error:
                    self._report(error, supervisor)
        return None

    def _report(self, error: ConfigError, supervisor: Supervisor) -> None:
        log.error("config.rejected", error=str(error), now="waiting until the file is mended")
        supervisor.status(f"waiting for a valid config: {error}")
        self.alert.show(error, "No hook runs until that is mended.")
