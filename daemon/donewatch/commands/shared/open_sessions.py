"""Asks what keeps a session open, as the daemon would, but without writing anything."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from donewatch.claude.roots import Roots
from donewatch.common import files
from donewatch.config import Config
from donewatch.kept.store import Store
from donewatch.pipeline.stage4_lifecycle.clients import Clients
from donewatch.sessions import closing, describe
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.session import Session


class OpenChecker:
    def __init__(self, roots: Iterable[str], store: Store) -> None:
        self.roots = Roots(roots)
        self._clients = Clients(self.roots, store.holders)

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


def is_open_in_a_client(config: Config, state: Path, session_id: str) -> bool:
    with Store.reading(state) as store:
        return Clients(Roots(config.roots), store.holders).is_open(session_id)
