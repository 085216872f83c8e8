"""The rule for whether a session is free. `SessionObserver.why_open` only adds a moment for a client's exit.

A script on `closed` may delete the transcript, so a session is free only when there is reason to think so.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from donewatch.claude import versions

UNSURE_SECONDS = 3600.0
"""Where the clients' entries prove nothing, a session is free once it has had no write for this long."""
TORN_SECONDS = 5.0
"""A client rewrites its entry in place, so one that cannot be read is given this long to become whole."""
JOB_SECONDS = 5.0
"""How often to look whether a job is still there. No client need come or go when that changes."""


class Client(NamedTuple):
    """A Claude Code process that is, or may be, alive."""

    pid: int
    session_id: str | None
    cwd: str | None = None
    is_elsewhere: bool = False
    """The process runs on another system or machine, or in a container, so its pid cannot be checked here."""
    has_entry: bool = True
    """False for a process that once named the session, and whose entry has vanished since."""

    @property
    def name(self) -> str:
        return f"Claude Code (pid {self.pid}{' on another system' if self.is_elsewhere else ''})"


class Evidence(NamedTuple):
    session_ids: Collection[str]
    """The file's name, the session that the marker's record names, and its successor in the background."""
    clients: Sequence[Client]
    quiet: float
    """Seconds since the transcript's last write."""
    version: str | None = None
    """The last client version in the transcript."""
    has_clients_folder: bool = True
    was_ever_open: bool = False
    """A client's entry has named the session at some time, so this client does write entries."""
    torn_for: float = math.inf
    """The age of the youngest entry that cannot be read."""
    is_needed_by_a_job: bool = False
    """Its successor in the background has no transcript yet, and is loaded from this one."""


class StillOpen(NamedTuple):
    reason: str
    """Words for the user. They begin with "waits for", as all of the guard's reasons must."""
    seconds: float = math.inf
    """When it ends by itself. A client that comes or goes may end it sooner."""


def why_open(evidence: Evidence) -> StillOpen | None:
    """Why the session counts as open, or None if it is free."""
    holders = [client for client in evidence.clients if client.session_id in evidence.session_ids]
    for client in holders:
        if client.is_elsewhere:
            return StillOpen(f"waits for {client.name} to remove its entry from sessions/")
        if client.has_entry:
            return StillOpen(f"waits for {client.name} to close the session")
    if evidence.is_needed_by_a_job:
        return StillOpen("waits for its job in the background to get a prompt, or to be removed", JOB_SECONDS)
    if (left := UNSURE_SECONDS - evidence.quiet) > 0:
        if holders:
            doubt = f"{holders[0].name} is still running, though its entry in sessions/ has vanished"
        elif not evidence.has_clients_folder:
            doubt = "there is no sessions/ folder that tells which sessions are open"
        elif not versions.tells_of_open_sessions(evidence.version) and not evidence.was_ever_open:
            doubt = f"Claude Code {evidence.version} does not tell which sessions are open"
        else:
            doubt = None
        if doubt:
            return StillOpen(f"waits for an hour without a write, as {doubt}", left)
    if (left := TORN_SECONDS - evidence.torn_for) > 0:
        return StillOpen("waits for an entry in sessions/ that is being written", left)
    return None
