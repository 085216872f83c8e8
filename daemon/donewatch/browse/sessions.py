"""The sessions that `browse` offers, and what can be done with one. It calls the commands' own code.

Everything here may take long, so the screen calls it from other threads.
"""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from donewatch.actions import resume
from donewatch.actions.mark import Marking, chosen_command
from donewatch.catalog import finder
from donewatch.catalog.listing import Filters, Row
from donewatch.catalog.threads import Progress
from donewatch.config.settings import Config
from donewatch.search.library import Library
from donewatch.search.word import Word

_TERM = re.compile(r'"([^"]*)"?|(\S+)')
_FIRST_SHOWING_SECONDS = 0.5


class Item(NamedTuple):
    row: Row
    about: str
    """Its title, or else the start of its first prompt."""
    is_live: bool

    @property
    def session_id(self) -> str:
        return self.row.info.session_id


def words_of(query: str) -> list[Word]:
    return [Word(phrase or word) for phrase, word in _TERM.findall(query) if (phrase or word).strip()]


def as_query(words: Iterable[str]) -> str:
    return " ".join(f'"{word}"' if " " in word else word for word in words)


class SessionSource:
    def __init__(
        self, config: Config, state: Path, filters: Filters, *, archived_only: bool, with_tool_calls: bool
    ) -> None:
        self.with_tool_calls = with_tool_calls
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

    def load(self, progress: Progress, show: Callable[[list[Item]], object]) -> list[Item]:
        """Brings the index up to date. While that takes long, `show` is given what has been read so far."""
        show_at = time.monotonic() + _FIRST_SHOWING_SECONDS

        def report(done: int, total: int) -> None:
            nonlocal show_at
            progress(done, total)
            if (began_at := time.monotonic()) > show_at:
                show(self._items())
                show_at = time.monotonic() + max(1, 4 * (time.monotonic() - began_at))

        self.problems.clear()
        self._library.update(report)
        return self._items()

    def matching(self, items: list[Item], words: list[Word], *, only_not_done: bool) -> list[Item]:
        found = self._library.sessions_with(words)
        wanted = (i for i in items if i.session_id in found and not (only_not_done and i.row.state == "done"))
        return list(wanted)[: self._filters.limit]

    def mark(self, item: Item, *, is_quiet: bool) -> str:
        notes: list[str] = []
        marking = Marking(self._config, self._state, notes.append)
        (found,) = marking.find([item.session_id])
        marking.mark(found, chosen_command(self._config, None), "", is_quiet=is_quiet)
        how = ", with no hook run" if is_quiet or not found.live else ""
        return _with_notes(f"Marked {item.session_id[:8]} as done{how}.", notes)

    def reopen(self, item: Item) -> str:
        notes: list[str] = []
        marking, short_id = Marking(self._config, self._state, notes.append), item.session_id[:8]
        outcome = marking.reopen(*marking.find([item.session_id]))
        has_changed = outcome.state_before == "done" or outcome.has_cancelled
        return _with_notes(
            f"Reopened {short_id}." if has_changed else f"{short_id} is already reopened.", notes
        )

    def prepare_to_resume(self, item: Item) -> resume.Ready:
        return resume.prepare(self._config, self._state, item.session_id, finder.ignore)

    def close(self) -> None:
        self._library.close()

    def _items(self) -> list[Item]:
        library, filters = self._library, self._filters
        rows = filters.in_period(
            filter(filters.take, library.rows(library.sessions_with([]), filters.commands))
        )
        return [Item(row, row.info.title or library.first_prompt(row), library.is_live(row)) for row in rows]


def _with_notes(message: str, notes: list[str]) -> str:
    return f"{message} Note: {'; '.join(notes)}" if notes else message
