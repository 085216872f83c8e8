"""The sessions that `browse` offers, and what can be done with one. It calls the commands' own code.

Everything here may take long, so the screen calls it from other threads.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from donewatch.actions import resume
from donewatch.actions.mark import Marking, chosen_command
from donewatch.browse.background import Checkpoint
from donewatch.catalog.listing import Filters, Row
from donewatch.catalog.threads import Progress
from donewatch.config.settings import Config
from donewatch.disk import directories, places
from donewatch.errors import ignore
from donewatch.search import query
from donewatch.search.library import Library
from donewatch.search.passages import Highlighter
from donewatch.search.ranking import Ranker
from donewatch.sessions import describe

_FIRST_SHOWING_SECONDS = 0.5


class Loaded(NamedTuple):
    """The sessions that have been read so far, newest first."""

    rows: list[Row]
    ranker: Ranker


class Criteria(NamedTuple):
    """What is typed, and how the two switches stand."""

    query: str
    only_not_done: bool = False
    only_here: bool = False


class Results(NamedTuple):
    rows: list[Row]
    highlighter: Highlighter
    query: str
    """Empty unless it has words to look for."""
    passages: dict[str, str]
    """By the session's id. They are looked up as rows come into view."""

    @classmethod
    def empty(cls) -> "Results":
        return cls([], Highlighter([], with_tool_calls=False), "", {})


class SessionSource:
    def __init__(
        self,
        config: Config,
        state: Path,
        filters: Filters,
        *,
        archived_only: bool,
        with_tool_calls: bool,
        newest_first: bool,
    ) -> None:
        self._newest_first = newest_first
        self.problems: dict[str, None] = {}
        """What the commands would say on stderr, in order."""
        self._config, self._state, self._filters = config, state, filters
        self._library = Library(
            config,
            state,
            self.problems.setdefault,
            archived_only=archived_only,
            with_tool_calls=with_tool_calls,
        )

    def load(self, progress: Progress, show: Callable[[Loaded], object]) -> Loaded:
        """Brings the index up to date. While that takes long, `show` is given what has been read so far."""
        show_at = time.monotonic() + _FIRST_SHOWING_SECONDS

        def report(done: int, total: int) -> None:
            nonlocal show_at
            progress(done, total)
            if (began_at := time.monotonic()) > show_at:
                show(self._loaded())
                show_at = time.monotonic() + max(1, 4 * (time.monotonic() - began_at))

        self.problems.clear()
        self._library.update(report)
        return self._loaded()

    def search(self, loaded: Loaded, criteria: Criteria) -> Results:
        ranking, rows = loaded.ranker.rank(query.fuzzy(criteria.query, is_being_typed=True)), loaded.rows
        if criteria.only_not_done:
            rows = [row for row in rows if row.state != "done"]
        if criteria.only_here:
            is_here = directories.matcher([str(places.absolute("."))])
            rows = [row for row in rows if is_here(row.info.cwd) or is_here(row.began_in)]
        rows = ranking.in_order(rows, by_score=not self._newest_first)[: self._filters.limit]
        return Results(rows, ranking.highlighter, criteria.query.strip() if ranking.query.terms else "", {})

    def explain(self, results: Results, rows: Iterable[Row], checkpoint: Checkpoint) -> Results:
        """Adds the passages of these rows to the results."""
        for row in rows if results.query else ():
            if row.session_id not in results.passages:
                checkpoint()
                results.passages[row.session_id] = self._library.passage(row, results.highlighter)
        return results

    def passage(self, row: Row, highlighter: Highlighter) -> str:
        return self._library.passage(row, highlighter)

    def mark(self, row: Row, note: str | None) -> str:
        """With no note, the mark is quiet. With one, a session that is done only gets that note."""
        notes: list[str] = []
        marking = Marking(self._config, self._state, notes.append)
        (found,) = marking.find([row.session_id])
        if note is not None and row.marker and row.state == "done":
            marking.set_note(found, row.marker.name, note)
            return _with_notes(f"Set the note of {row.session_id[:8]}.", notes)
        name = chosen_command(self._config, None)
        marking.mark(found, name, note or "", is_quiet=note is None)
        if note is not None and ((row.info.note and not note) or (row.info.tags and not describe.tags(note))):
            (found,) = marking.find([row.session_id])
            marking.set_note(found, name, note)  # The marker alone would keep what the user has deleted.
        how = ", with no hook run" if note is None or not found.live else ""
        return _with_notes(f"Marked {row.session_id[:8]} as done{how}.", notes)

    def reopen(self, row: Row) -> str:
        notes: list[str] = []
        marking, short_id = Marking(self._config, self._state, notes.append), row.session_id[:8]
        outcome = marking.reopen(*marking.find([row.session_id]))
        has_changed = outcome.state_before == "done" or outcome.has_cancelled
        return _with_notes(
            f"Reopened {short_id}." if has_changed else f"{short_id} is already reopened.", notes
        )

    def prepare_to_resume(self, row: Row) -> resume.Ready:
        return resume.prepare(self._config, self._state, row.session_id, ignore)

    def close(self) -> None:
        self._library.close()

    def _loaded(self) -> Loaded:
        library, filters = self._library, self._filters
        rows = filters.in_period(filter(filters.take, library.rows(library.session_ids, filters.commands)))
        return Loaded(rows, library.ranker())


def _with_notes(message: str, notes: list[str]) -> str:
    return f"{message} Note: {'; '.join(notes)}" if notes else message
