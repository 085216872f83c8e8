"""What the daemon says about itself: in its log, to `status` through the lock file, and to systemd."""

import math
import os
import socket
import time
from contextlib import suppress

from donewatch.claude import folders
from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.logs import log
from donewatch.state.lock import Lock
from donewatch.text import one_line

_FEED_SECONDS = 5.0


class Supervisor:
    """Tells systemd how the daemon is doing, if systemd started it. See sd_notify(3)."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit = os.environ.get("WATCHDOG_USEC", "")
        self._interval = min(_FEED_SECONDS, int(limit) / 4e6) if limit.isdecimal() else _FEED_SECONDS
        self.next_feed = 0.0 if address else math.inf

    def ready(self) -> None:
        self._send("READY=1")

    def status(self, text: str) -> None:
        self._send(f"STATUS={one_line(text)}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def feed(self) -> None:
        """Sends a sign of life. Only the main thread does, so a stuck read gets the daemon restarted."""
        if (now := time.monotonic()) >= self.next_feed:
            self.next_feed = now + self._interval
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)


def announce_config(config: Config, roots: Roots, lock: Lock, supervisor: Supervisor) -> None:
    """Call this whenever a config has taken effect. The first time, it says that the daemon is ready."""
    holder = lock.holder
    was_ready, holder.ready = holder.ready, True
    holder.config, holder.hooks = str(config.file), list(config.hooks)
    holder.roots = [root.folder for root in roots.all]
    holder.search_path, holder.claude_folder = os.environ.get("PATH", ""), str(folders.config_folder())
    lock.publish()
    if not was_ready:
        log.info("daemon.ready", pid=holder.pid, version=holder.version)
        supervisor.ready()


def log_config(config: Config, event: str) -> None:
    """Says what is watched and by which hooks, and what would keep a `/done` from arriving."""
    roots = Roots(config.roots).all
    log.info(
        event,
        config=str(config.file) if config.exists else f"defaults (no {config.file})",
        roots=[root.folder for root in roots],
        hooks=[f"{name} ({hook.type} on {'+'.join(hook.events)})" for name, hook in config.hooks.items()],
    )
    for root in roots:
        if not os.path.isdir(root.folder):
            log.warning("root.missing", path=root.folder, now="waiting for it to appear")
        for name in root.missing_commands(config.commands):
            path = str(root.command_file(name))
            log.warning("command.missing", command=f"/{name}", path=path, fix="run `donewatch install`")
    for warning in config.warnings():
        log.warning(warning.log_name, hook=warning.hook, problem=warning.problem, fix=warning.fix)
