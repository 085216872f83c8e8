"""Finds the sessions whose conversation, title or notes hold every one of some words."""

from collections.abc import Sequence
from pathlib import Path

from donewatch.catalog import listing
from donewatch.catalog.finder import Catalog, Complain, Found
from donewatch.catalog.listing import Row
from donewatch.catalog.threads import Progress
from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.search.index import Index
from donewatch.search.word import Word

_CONTEXT_BEFORE = 30
_CONTEXT_AFTER = 120


class Library:
    """The sessions in the roots and the archives, for `search` and `browse`. Close it after use."""

    def __init__(
        self, config: Config, state: Path, complain: Complain, *, archived_only: bool, with_tool_calls: bool
    ) -> None:
        self._config, self._state, self._complain = config, state, complain
        self._archived_only, self._with_tool_calls = archived_only, with_tool_calls
        self._index = Index(config, state, complain)
        self._live: Found = {}
        self._archived: Found = {}
        self._files: dict[str, list[str]] = {}
        """The paths of each session, by its id."""

    def update(self, progress: Progress) -> None:
        self.catalog = Catalog(self._config, self._complain, needs_roots=not self._archived_only)
        live, archived = self.catalog.live, self.catalog.archived
        by_session: dict[str, list[str]] = {}
        for path in archived if self._archived_only else live | archived:
            by_session.setdefault(names.session_id(path), []).append(path)
        self._live, self._archived, self._files = live, archived, by_session
        self._index.update(live | archived, self.catalog.unplugged, progress)

    def sessions_with(self, words: Sequence[Word]) -> set[str]:
        """The words may be in different messages of a session, and in different copies of it."""
        if not words:
            return set(self._files)
        held: dict[str, set[bytes]] = {}
        for path, found in self._index.words_in_files(words, with_tool_calls=self._with_tool_calls).items():
            if path in self._files.get(session_id := names.session_id(path), ()):
                held.setdefault(session_id, set()).update(found)
        needed = len({word.folded for word in words})
        return {session_id for session_id, found in held.items() if len(found) == needed}

    def rows(self, session_ids: set[str], more_commands: frozenset[str]) -> list[Row]:
        paths = (path for session_id in session_ids for path in self._readable_files(session_id))
        found = {path: self._live.get(path) or self._archived[path] for path in paths}
        # The index knows the markers of the configured commands only.
        summaries = self._index.summary if more_commands <= set(self._config.commands) else None
        return listing.rows(
            self._config,
            self._state,
            found,
            self._complain,
            archived=self._archived,
            more_commands=more_commands,
            summaries=summaries,
        )

    def is_live(self, row: Row) -> bool:
        return row.info.transcript in self._live

    def first_prompt(self, row: Row) -> str:
        summary = self._index.summary(row.file)
        return summary.first_prompt if summary else ""

    def context(self, row: Row, words: Sequence[Word]) -> str:
        """The longest of the words with the text around it, on one line."""
        word = max(words, key=lambda word: len(word.folded))
        for path in dict.fromkeys([row.file, *self._readable_files(row.info.session_id)]):
            if text := self._index.message_with(path, word, with_tool_calls=self._with_tool_calls):
                return _around(word, text)
        return ""

    def close(self) -> None:
        self._index.close()

    def _readable_files(self, session_id: str) -> list[str]:
        return list(filter(self._index.has, self._files.get(session_id, ())))


def _around(word: Word, text: str) -> str:
    start, end = next(word.spans(text))
    first, last = max(0, start - _CONTEXT_BEFORE), end + _CONTEXT_AFTER
    before, after = text[first:start], text[end:last]
    if first:  # Begin at a whole word, in scripts that have spaces.
        before = "…" + before.split(" ", 1)[-1]
    return " ".join(f"{before}{text[start:end]}{after}{'…' if last < len(text) else ''}".split())
