"""Compares the live sessions with the archives, for `doctor` and `install`, as the daemon does by itself."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from donewatch.archive import forgotten
from donewatch.catalog import listing, outlines
from donewatch.catalog.finder import Catalog, Complain, by_session
from donewatch.catalog.listing import Row
from donewatch.catalog.threads import Progress
from donewatch.config.settings import Config
from donewatch.errors import explain
from donewatch.hooks.base import Question
from donewatch.sessions import describe
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Session
from donewatch.state.store import Store


class Keeping(NamedTuple):
    """Excluded and forgotten sessions are in neither field, since they are meant to have no copy."""

    lacking: dict[str, list[Row]]
    """For each archive hook that can be reached, the sessions that it takes and does not have whole."""
    untaken: list[Row]
    """The sessions that no archive hook takes."""


def forgettings(config: Config, store: Store) -> dict[str, Forgetting]:
    """What the state and the archives know between them. An archive that cannot be read is left out."""
    known = store.ledger.all_forgettings()
    for archive in config.archives():
        with suppress(OSError):
            for session_id, at in forgotten.times(archive).items():
                before = known.get(session_id, Forgetting())
                known[session_id] = before._replace(at=max(at, before.at))
    return known


def compare(
    config: Config,
    state: Path,
    store: Store,
    catalog: Catalog,
    complain: Complain,
    progress: Progress = lambda _done, _total: None,
) -> Keeping:
    known, hooks, rows = forgettings(config, store), config.archive_hooks, []
    for row in listing.rows(config, state, catalog.live, complain, progress):
        forgetting = known.get(row.info.session_id, Forgetting())
        if config.exclude or forgetting.is_in_force():
            session = whole_session(config, row, complain)
            if (
                not session
                or is_excluded(config.exclude, session)
                or forgetting.is_in_force(session.typed_at)
            ):
                continue
        rows.append(_with_lost_marker(row))
    lacking, files = {}, by_session(catalog.live)
    for name, hook in hooks.items():
        taken = [
            row._replace(file=path, info=replace(row.info, transcript=path))
            for row in rows
            if hook.takes_session(row.info)
            for path in files[row.info.session_id]
        ]
        questions = [
            Question(Path(row.file), True, _plan_of(row), store.copies.compared(row.info.session_id, name))
            for row in taken
        ]
        with suppress(OSError):
            answers = list(hook.compare(questions, state, threading.Event()))
            lacking[name] = [row for row, answer in zip(taken, answers, strict=True) if answer.needs_update]
    return Keeping(
        lacking, [row for row in rows if not any(h.takes_session(row.info) for h in hooks.values())]
    )


def whole_session(config: Config, row: Row, complain: Complain) -> Session | None:
    """An outline does not tell where each prompt was typed. None if the file cannot be read any more."""
    if isinstance(row.outline, Session):
        return row.outline  # The daemon has read it.
    try:
        return outlines.read_session(row.file, config.commands)
    except OSError as error:
        complain(explain(error))
        return None


def _with_lost_marker(row: Row) -> Row:
    """The daemon remembers the marker of a transcript that was cut, and takes the session for reopened."""
    if isinstance(session := row.outline, Session) and not session.marker and session.last_marker:
        return row._replace(
            info=describe.session_info(row.info.session_id, row.file, session, session.last_marker)
        )
    return row


def _plan_of(row: Row) -> str | None:
    return row.outline.plan if isinstance(row.outline, Session) else None
