"""Turns what the user typed into the terms to look for."""

import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from donewatch import periods
from donewatch.periods import Period
from donewatch.search import tokens
from donewatch.search.word import fold_typed
from donewatch.text import clean

_PHRASE_OR_WORD = re.compile(r'["\u201c]([^"\u201c\u201d]*)["\u201d]|((?:dir|file):"[^"]*"|\S+)')
_SENTENCE_PUNCTUATION = "\"'`()[],.:;!?\u2018\u2019\u201c\u201d\u3002\uff1f"
_SHORTEST_WITH_A_TYPO, _LONGEST_WITH_A_TYPO = 4, 24
_LONGEST_ENDING, _SHORTEST_WITHOUT_ENDING = 3, 4
SHORTEST_ID = 4
"""A word of this length may be the beginning of a session's id."""
_MOST_DIGITS = 2
"""A word with more is a number or a hash, whose neighbours mean something else."""
_MOST_PARTS = 50
"""Each part costs a query, and a pasted token can have thousands."""
_ALPHABET_SIZE = 32

# A question is full of these, and they say nothing about its subject.
_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can could
    did didn't do does doesn't doing don't each for from had has have he her here him his how i i'd i'm i've
    if in into is isn't it it's its just me my no not of on once or our she should so some than that the their
    them then there these they this those to us was wasn't we were what when where whether which while who
    why will with would you your""".split()  # noqa: SIM905
)


class Term(NamedTuple):
    """A word or a phrase."""

    typed: str
    is_required: bool
    """A session must hold it as it is. Otherwise its other forms, its parts and its corrections count too."""
    is_unfinished: bool = False
    """The user is still typing it."""

    @property
    def folded(self) -> str:
        return fold_typed(self.typed)

    @property
    def is_a_stop_word(self) -> bool:
        return self.folded in _STOP_WORDS

    @property
    def is_made_of_words(self) -> bool:
        """False for the likes of `C++`, of which FTS5 would keep only a letter."""
        return self.folded.isalnum() or any(len(part) > 1 for part in tokens.parts(self.typed))

    @property
    def parts(self) -> list[str]:
        """The telling words inside a name or a path. A simple word has none."""
        parts = [] if self.is_required else tokens.parts(self.typed)
        idle = {self.folded, *_STOP_WORDS}
        return [part for part in parts if len(part) > 1 and part not in idle][:_MOST_PARTS]

    def without_endings(self) -> list[str]:
        """The word with up to three letters less. Unlike the stemmer, that serves in any language."""
        word = self.folded
        is_a_word = not self.is_required and all(unicodedata.category(letter)[0] in "LM" for letter in word)
        lengths = range(max(_SHORTEST_WITHOUT_ENDING, len(word) - _LONGEST_ENDING), len(word))
        return [word[:length] for length in lengths] if is_a_word else []

    def corrections(self) -> set[str]:
        """What the word would be with one letter added, dropped or changed, or with two letters swapped."""
        word = self.folded
        if self.is_required or not _SHORTEST_WITH_A_TYPO <= len(word) <= _LONGEST_WITH_A_TYPO:
            return set()
        is_a_word = word.isalnum() and sum(map(str.isdigit, word)) <= _MOST_DIGITS and not self.parts
        return set(_one_edit_from(word)) - {word} - _STOP_WORDS if is_a_word else set()


class Narrowing(NamedTuple):
    """A word such as `date:yesterday`, which only leaves sessions out."""

    kind: str
    value: Period | str
    """A period for `date`, and a folded text for `dir` and `file`."""


class Query(NamedTuple):
    terms: list[Term]
    narrowings: tuple[Narrowing, ...] = ()

    @property
    def has_unknown_period(self) -> bool:
        return any(not term.is_required and term.folded.startswith("date:") for term in self.terms)

    def is_the_id_of(self, session_id: str) -> bool:
        words = [term.folded for term in self.terms]
        return len(words) == 1 and len(words[0]) >= SHORTEST_ID and session_id.startswith(words[0])


def plain(words: Iterable[str]) -> Query:
    return Query([Term(clean(word), is_required=True) for word in words])


def fuzzy(typed: str, *, is_being_typed: bool = False) -> Query:
    """Only a pair of double quotes and a narrowing have a meaning. All else is text, even a lone quote."""
    terms, narrowings = [], []
    for match in _PHRASE_OR_WORD.finditer(typed := clean(typed)):
        if not (word := match[2]):  # Quotes with nothing between them are only text.
            terms.append(Term(match[1], True) if match[1].strip() else Term(match[0], False))
        elif narrowing := _narrowing(word):
            narrowings.append(narrowing)
        else:
            is_unfinished = is_being_typed and match.end() == len(typed)
            terms.append(Term(word.strip(_SENTENCE_PUNCTUATION) or word, False, is_unfinished))
    telling = [term for term in terms if term.is_required or not term.is_a_stop_word]
    return Query(telling or terms, tuple(narrowings))


def _narrowing(word: str) -> Narrowing | None:
    kind, _, text = word.partition(":")
    if (kind := kind.lower()) == "date":
        period = periods.parse(text, periods.day_of(time.time()))
        return Narrowing(kind, period) if period and period.first <= period.last else None
    if kind in ("dir", "file") and (text := text.strip('"')):
        return Narrowing(kind, fold_typed(os.path.expanduser(text) if text.startswith("~/") else text))
    return None


def _one_edit_from(word: str) -> Iterator[str]:
    letters = _alphabet_of(word)
    for at in range(len(word) + 1):
        before, after = word[:at], word[at:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]


def _alphabet_of(word: str) -> list[str]:
    """The letters that lie near the word's own in Unicode. For an English word, those are a to z."""
    starts = {ord(letter) // _ALPHABET_SIZE * _ALPHABET_SIZE for letter in word}
    near = (chr(start + step) for start in starts for step in range(_ALPHABET_SIZE))
    return [letter for letter in near if letter.islower()]
