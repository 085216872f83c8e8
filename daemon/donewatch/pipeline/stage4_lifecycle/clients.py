"""Keeps track of the running Claude Code processes, and gathers the evidence for `closing.why_open`."""

import time
from functools import cache

from donewatch.claude import processes
from donewatch.claude.live_clients import ClientEntries
from donewatch.claude.roots import Roots
from donewatch.common import files
from donewatch.kept.store.holders import Holders, Process
from donewatch.sessions import closing
from donewatch.sessions.closing import Client, Evidence
from donewatch.sessions.session import Session

_ENDED_SESSIONS_KEPT = 1000


class Clients:
    def __init__(self, roots: Roots, stored: Holders) -> None:
        self._roots = roots
        self._stored = stored
        self._entries = ClientEntries()
        self._alive: list[Client] = []
        self._holders = stored.possibly_alive()
        """For each session, the live processes that were seen to name it."""
        self._saved = {session_id: set(found) for session_id, found in self._holders.items()}
        self._ended: dict[str, None] = {}
        """The latest sessions whose holders have all ended, oldest first."""
        self._folder_stamps: list[int | None] | None = None
        self._is_current = self._has_changed = False

    @property
    def alive(self) -> list[Client]:
        self.refresh()
        return self._alive

    def expire(self) -> None:
        """Drops the cached list of clients. Call this at the start of each turn."""
        self._is_current = False

    def poll(self, *, thoroughly: bool) -> bool:
        """Returns True if a client has come, gone or changed its session since the last call.

        Unless `thoroughly` is set, it looks only if an entry was added or removed, which takes one `stat`.
        """
        stamps = [files.stamp_of(root.clients_folder) for root in self._roots.all]
        if thoroughly or stamps != self._folder_stamps:
            self._folder_stamps = stamps
            self.expire()
            self.refresh()
        has_changed, self._has_changed = self._has_changed, False
        return has_changed

    def evidence(self, session_id: str, path: str, session: Session, quiet: float) -> Evidence:
        session_ids = {session_id, (session.marker.other_session if session.marker else None) or session_id}
        clients, root = self.alive, self._roots.holding(path)
        return Evidence(
            session_ids,
            clients,
            quiet,
            session.version,
            has_clients_folder=root is not None and root.clients_folder in self._entries.listed,
            was_ever_open=any(map(self._was_ever_open, session_ids)),
            torn_for=time.monotonic() - self._entries.last_torn_at,
        )

    def is_open(self, session_id: str) -> bool:
        """Whether a client is known to have the session open, leaving aside those that only might."""
        return closing.why_open(Evidence([session_id], self.alive, quiet=0)) is not None

    def save(self, session_id: str) -> None:
        """Stores who has this session open, if that has changed."""
        now = self._holders.get(session_id, set())
        if now != self._saved.get(session_id, set()) or session_id in self._ended:
            self._stored.save(session_id, now)
            self._ended.pop(session_id, None)
            self._saved.pop(session_id, None)
            if now:
                self._saved[session_id] = set(now)

    def save_all(self) -> None:
        for session_id in {*self._holders, *self._saved}:
            self.save(session_id)

    def refresh(self) -> None:
        if self._is_current:
            return
        self._is_current, listed = True, self._entries.listed
        # Every root is asked, since two config folders may share their projects through a symlink.
        self._entries.refresh({root.clients_folder for root in self._roots.all})
        started = cache(processes.started)
        clients = []
        for entry in self._entries.all:
            # A killed client leaves its entry behind, and its pid may since have gone to another process.
            if entry.is_elsewhere or processes.is_same(entry.started, started(entry.pid)):
                clients.append(Client(entry.pid, entry.session_id, entry.cwd, entry.is_elsewhere))

        with_entry = {client.pid for client in clients if client.session_id and not client.is_elsewhere}
        before, self._holders = self._holders, {}
        for client in clients:
            if client.session_id:
                named = self._holders.setdefault(client.session_id, set())
                if not client.is_elsewhere:
                    named.add(Process(client.pid, started(client.pid) or "", client.cwd))
        for session_id, remembered in before.items():
            for process in remembered:
                if process.pid not in with_entry and processes.is_same(process.started, started(process.pid)):
                    self._holders.setdefault(session_id, set()).add(process)
                    clients.append(Client(process.pid, session_id, process.cwd, has_entry=False))
        self._ended |= dict.fromkeys(before.keys() - self._holders.keys())
        while len(self._ended) > _ENDED_SESSIONS_KEPT:
            del self._ended[next(iter(self._ended))]
        self._has_changed |= set(clients) != set(self._alive) or listed != self._entries.listed
        self._alive = clients

    def _was_ever_open(self, session_id: str) -> bool:
        return (
            session_id in self._holders or session_id in self._ended or self._stored.was_ever_open(session_id)
        )
