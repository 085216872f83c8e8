"""Tells systemd how the daemon is doing, if systemd started it. See sd_notify(3)."""

import os
import socket
import time
from contextlib import suppress

from donewatch.common.text import one_line

_FEED_SECONDS = 5.0


class Supervisor:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit = os.environ.get("WATCHDOG_USEC", "")
        self._interval = min(_FEED_SECONDS, int(limit) / 4e6) if limit.isdecimal() else _FEED_SECONDS
        self.next_feed = 0.0 if address else float("inf")
        # A program that a service has started may inherit its socket, but not its pid.
        self.is_present = bool(address) and os.environ.get("WATCHDOG_PID") == str(os.getpid())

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
