"""Keeps track of the running Claude Code processes, and tells what keeps a session open."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from donewatch.claude import live_clients, names
from donewatch.claude.live_clients import ClientEntries
from donewatch.claude.roots import Roots
from donewatch.disk import files
from donewatch.sessions import closing, describe
from donewatch.sessions.closing import Client, Evidence
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.session import Session
from donewatch.state.ledger import Holders, Process
from donewatch.state.store import Store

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
        named_by_marker = session.marker.other_session if session.marker else None
        session_ids = set(filter(None, (session_id, named_by_marker, session.successor)))
        clients, root = self.alive, self._roots.holding(path)
        return Evidence(
            session_ids,
            clients,
            quiet,
            session.version,
            has_clients_folder=root is not None and root.clients_folder in self._entries.listed,
            was_ever_open=any(map(self._was_ever_open, session_ids)),
            torn_for=time.monotonic() - self._entries.last_torn_at,
            is_needed_by_a_job=self._is_needed_by_a_job(session_id, path, session),
        )

    def is_open(self, session_id: str, path: str = "", session: Session | None = None) -> bool:
        """Whether a client is known to have the session open, leaving aside those that only might.

        Given the path and what the transcript says, a successor in the background counts too.
        """
        session = session or Session()
        ids, has_job = (
            {session_id, session.successor or session_id},
            self._is_needed_by_a_job(session_id, path, session),
        )
        return closing.why_open(Evidence(ids, self.alive, quiet=0, is_needed_by_a_job=has_job)) is not None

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
        started = cache(live_clients.start_time)
        clients = []
        for entry in self._entries.all:
            # A killed client leaves its entry behind, and its pid may since have gone to another process.
            if entry.is_elsewhere or live_clients.is_same_process(entry.started, started(entry.pid)):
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
                if process.pid not in with_entry and live_clients.is_same_process(
                    process.started, started(process.pid)
                ):
                    self._holders.setdefault(session_id, set()).add(process)
                    clients.append(Client(process.pid, session_id, process.cwd, has_entry=False))
        self._ended |= dict.fromkeys(before.keys() - self._holders.keys())
        while len(self._ended) > _ENDED_SESSIONS_KEPT:
            del self._ended[next(iter(self._ended))]
        self._has_changed |= set(clients) != set(self._alive) or listed != self._entries.listed
        self._alive = clients

    def _is_needed_by_a_job(self, session_id: str, path: str, session: Session) -> bool:
        if session.successor is None:
            return False
        if not any(
            live_clients.has_job_moved_from(root.claude_folder, session_id) for root in self._roots.all
        ):
            return False
        return (
            self._roots.locate(f"{os.path.dirname(path)}/{names.transcript_name(session.successor)}") is None
        )

    def _was_ever_open(self, session_id: str) -> bool:
        return (
            session_id in self._holders or session_id in self._ended or self._stored.was_ever_open(session_id)
        )


class OpenChecker:
    """For the commands: it asks what keeps a session open as the daemon would, and writes nothing."""

    def __init__(self, roots: Iterable[str], store: Store) -> None:
        self.roots = Roots(roots)
        self._clients = Clients(self.roots, store.holders)

    def is_open(self, session_id: str, path: str = "", session: Session | None = None) -> bool:
        """Whether a client is known to have it open at this moment. The store may have been closed."""
        self._clients.expire()
        return self._clients.is_open(session_id, path, session)

    def of(self, info: SessionInfo, session: Session) -> closing.StillOpen | None:
        with suppress(OSError):
            quiet = max(0, time.time() - files.written_at(os.stat(info.transcript)))
            return closing.why_open(self._clients.evidence(info.session_id, info.transcript, session, quiet))
        return None


def open_sessions(roots: Iterable[str], store: Store) -> Iterator[dict[str, str | None]]:
    """Each session that is owed a `closed` and is still open, with the reason."""
    checker = OpenChecker(roots, store)
    for session_id in store.ledger.unclosed_sessions():
        unclosed = store.ledger.unclosed(session_id)
        if path := unclosed and checker.roots.locate(unclosed.path):
            session = stored.cursor.session if (stored := store.cursors.get(path)) else Session()
            info = describe.session_info(session_id, path, session, session.marker)
            if still_open := checker.of(info, session):
                yield {"session_id": session_id, "workspace": info.workspace, "reason": still_open.reason}
