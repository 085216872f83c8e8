"""Scans the index for the very letters of a term, which FTS5 cannot do: it knows only whole words."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from donewatch.claude import needles
from donewatch.search import tokens
from donewatch.search.database import Database
from donewatch.search.index import Index

SHORTEST_TO_COMPLETE = 3
_REMEMBERED = 16
# Letters of two bytes are those of the alphabets, such as Greek and Cyrillic.
_LONGER_WORD = rb"%(word)b(?<![a-z0-9]%(word)b)(?:[a-z0-9]|[\xc3-\xdf][\x80-\xbf])+"


class Hit(NamedTuple):
    path: str
    chunk: int
    term: str
    completion: str
    """The chunk's first longer word that begins with the term. Empty if there is none."""


class Scanner:
    """It remembers the latest terms, so make a new one when the index has changed."""

    def __init__(self, index: Index, paths: Container[str], *, with_tool_calls: bool) -> None:
        self._index, self._paths, self._with_tool_calls = index, paths, with_tool_calls
        self._hits: dict[str, list[Hit]] = {}

    def find(self, terms: Sequence[str]) -> dict[str, list[Hit]]:
        """For each folded term, the chunks that hold it."""
        new: dict[str, list[Hit]] = {term: [] for term in terms if term not in self._hits}
        if new:
            among = self._files_that_may_hold(new)
            for hit in self._index.about_all(lambda db: self._scan(db, new, among)):
                if hit.path in self._paths:
                    new[hit.term].append(hit)
        others = [term for term in self._hits if term not in terms][-_REMEMBERED:]
        self._hits = {term: (self._hits | new)[term] for term in (*others, *terms)}
        return {term: self._hits[term] for term in terms}

    def _files_that_may_hold(self, terms: Iterable[str]) -> set[str] | None:
        """A word that is being typed can only be where its beginning was. None stands for all files."""
        paths: set[str] = set()
        for term in terms:
            if not (known := [hits for part, hits in self._hits.items() if part in term]):
                return None
            paths.update(hit.path for hit in min(known, key=len))
        return paths

    def _scan(self, db: Database, terms: Iterable[str], among: set[str] | None) -> Iterator[Hit]:
        sought = [(term, tokens.spelled(term).encode(), _completer(term)) for term in terms]
        for path, number, text in db.texts(among, with_tool_calls=self._with_tool_calls):
            for term, needle, completer in sought:
                if (at := needles.find(text, needle)) >= 0:
                    longer = completer and completer.search(text, at)
                    yield Hit(path, number, term, longer[0].decode() if longer else "")


def _completer(term: str) -> re.Pattern[bytes] | None:
    can_be_completed = len(term) >= SHORTEST_TO_COMPLETE and term.isalnum()
    return re.compile(_LONGER_WORD % {b"word": term.encode()}) if can_be_completed else None
