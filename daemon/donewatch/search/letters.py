"""Scans the index for the very letters of a term, which FTS5 cannot do: it knows only whole words."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from donewatch.claude import needles
from donewatch.search.database import Database
from donewatch.search.word import fold

SHORTEST_TO_COMPLETE = 3
# Letters of two bytes are those of the alphabets, such as Greek and Cyrillic.
_LONGER_WORD = rb"%(word)b(?<![a-z0-9]%(word)b)(?:[a-z0-9]|[\xc3-\xdf][\x80-\xbf])+"


class Hit(NamedTuple):
    path: str
    chunk: int
    term: str
    completion: str
    """The chunk's first longer word that begins with the term. Empty if there is none."""


def scan(db: Database, terms: Sequence[str], *, with_tool_calls: bool) -> Iterator[Hit]:
    """Each chunk that holds one of the folded terms. One pass serves them all."""
    sought = [
        (term, [piece.encode() for piece in term.split() or [term]], _completer(term)) for term in terms
    ]
    for path, number, words in db.words(with_tool_calls=with_tool_calls):
        for term, pieces, completer in sought:
            if (at := needles.find(words, pieces[0])) < 0:
                continue
            if len(pieces[0]) == len(term.encode()):
                longer = completer and completer.search(words, at)
                yield Hit(path, number, term, longer[0].decode() if longer else "")
            elif all(piece in words for piece in pieces):  # Only the text can tell if a phrase is there.
                fields = db.chunk(path, number).fields(with_tool_calls=with_tool_calls)
                if term in fold("\0".join(itertools.chain(*fields.values()))):
                    yield Hit(path, number, term, "")


def _completer(term: str) -> re.Pattern[bytes] | None:
    can_be_completed = len(term) >= SHORTEST_TO_COMPLETE and term.isalnum()
    return re.compile(_LONGER_WORD % {b"word": term.encode()}) if can_be_completed else None
