"""The rule for which sessions match, and which comes first.

Each term adds to a session's score: its rarity among the sessions, times its strength in this one. The
strength is FTS5's BM25, taken once for what the session is about, and once for its conversation. Terms that
stand together add a little more.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from donewatch.catalog.listing import Row
from donewatch.search import chunks, tokens
from donewatch.search.database import ENDLESS_WEIGHT
from donewatch.search.index import Index
from donewatch.search.letters import SHORTEST_TO_COMPLETE, Scanner
from donewatch.search.passages import Highlighter, Sought
from donewatch.search.query import SHORTEST_ID, Narrowing, Query, Term

_FIELD_WEIGHTS = {
    "about": ENDLESS_WEIGHT,
    "place": 0.3,
    "typed": 3.0,
    "replies": 1.5,
    "edits": 1.0,
    "calls": 1.0,
}
"""One mention in what a session is about gives a term its full strength."""
_WEAKER = 0.25
"""Of a term's strengths in what the session is about and in its conversation, the weaker adds this share."""
_EDIT = 1.0
"""With `--tools`, an edit adds this, which no number of reads can make up for."""
_TOGETHER, _TOKENS_BETWEEN = 0.5, 2
_LONGER_WORD = 0.5
"""The share for a word that only begins with the term, unless the term is unfinished."""
_AS_TYPED = 0.1
"""The strength of the very letters that were typed, even inside a word, where FTS5 does not see them."""
_PARTS = 0.6
_WITHOUT_ENDING = 0.25
"""The share for each of the three shorter forms of a word that no session holds."""
_ID = 10.0
_MOST_COMPLETIONS = 3
_MOST_SESSIONS_WITH_A_TYPO, _CORRECTION_IS_COMMONER = 2, 10
"""Transcripts have typos too. So a rare word is still corrected, to one that is many times as common."""
_TELLING_STEM = 6
_REMEMBERED = 32

Scores = dict[str, float]
"""A number for each session's id."""


class Ranking(NamedTuple):
    scores: Scores
    """Only the sessions that match have one."""
    highlighter: Highlighter
    """It finds in a text what has matched."""
    query: Query

    def in_order(self, newest_first: list[Row], *, by_score: bool) -> list[Row]:
        """The rows that match. One gives way to its successor in the background, which has all of it."""
        rows = [row for row in newest_first if row.session_id in self.scores]
        ids = {row.session_id for row in rows}
        rows = [
            row for row in rows if row.summary.successor not in ids or row.summary.successor == row.session_id
        ]

        def place(row: Row) -> tuple[bool, float]:
            return row.is_a_run and not self.query.is_the_id_of(row.session_id), -self.scores[row.session_id]

        return sorted(rows, key=place) if by_score else rows


class _Evidence(NamedTuple):
    holders: set[str]
    """The sessions that hold the term as it was typed."""
    scores: Scores
    rarity: float
    spelling: str
    """The term, or what it most likely stands for."""
    sought: list[Sought]


class Ranker:
    """It remembers the latest terms, so make a new one when the index has changed."""

    def __init__(
        self,
        index: Index,
        session_of: Mapping[str, str],
        narrowed: Callable[[Narrowing], set[str]],
        *,
        with_tool_calls: bool,
    ) -> None:
        """`session_of` has the session's id for each file that counts. `narrowed` gives the ids that pass."""
        self._narrowed = functools.lru_cache(_REMEMBERED)(narrowed)
        self._index, self._session_of, self._with_tool_calls = index, session_of, with_tool_calls
        self._session_ids = set(session_of.values())
        fields = chunks.field_names(with_tool_calls=with_tool_calls)
        self._weights = {name: _FIELD_WEIGHTS[name] for name in fields}
        self._scanner = Scanner(index, session_of, with_tool_calls=with_tool_calls)
        # As someone types, each query has much in common with the one before.
        self._weigh = functools.lru_cache(_REMEMBERED)(self._weigh_anew)
        self._strengths = functools.lru_cache(_REMEMBERED)(self._strengths_anew)

    def rank(self, query: Query) -> Ranking:
        """With no term, every session matches."""
        terms = query.terms
        self._scanner.find([term.folded for term in terms])  # One pass serves them all.
        evidence = {term: self._weigh(term) for term in terms}
        scores = _sum(*(each.scores for each in evidence.values()))
        telling = [each for term, each in evidence.items() if each.scores and not term.is_a_stop_word]
        for first, second in itertools.pairwise(telling):
            near = (
                f"NEAR({tokens.phrase(first.spelling)} {tokens.phrase(second.spelling)}, {_TOKENS_BETWEEN})"
            )
            scores = _sum(scores, _times(_TOGETHER * min(first.rarity, second.rarity), self._strengths(near)))
        required = [each.holders for term, each in evidence.items() if term.is_required]
        matching = set.intersection(*required) if required else scores if terms else self._session_ids
        matching = set(matching).intersection(*map(self._narrowed, query.narrowings))
        highlighter = Highlighter(
            [one for each in evidence.values() for one in each.sought], with_tool_calls=self._with_tool_calls
        )
        return Ranking({session_id: scores.get(session_id, 0) for session_id in matching}, highlighter, query)

    def _weigh_anew(self, term: Term) -> _Evidence:
        word = spelling = term.folded
        hits = self._scanner.find([word])[word]
        as_typed = self._by_session((hit.path, hit.chunk, 0.5 if hit.chunk else 1) for hit in hits)
        counts = Counter(sorted(hit.completion for hit in hits if hit.completion))
        completions = [completion for completion, _ in counts.most_common(_MOST_COMPLETIONS)]
        longer = self._as_words(*completions)
        # As a word of its own, a letter or two would shuffle the list on the way to another word.
        is_barely_begun = term.is_unfinished and word.isascii() and len(word) < SHORTEST_TO_COMPLETE
        whole = {}
        if term.is_made_of_words and not is_barely_begun:
            whole = self._as_words(word, tokens.with_humps_apart(term.typed))
        if term.is_unfinished:
            spelling = word if whole or not completions else completions[0]
            whole = _best(whole, longer)
        shortened = (
            [] if whole or as_typed else [self._weigh(Term(each, True)) for each in term.without_endings()]
        )
        corrections = self._corrections(term, len(whole.keys() | as_typed.keys()))
        if corrections:
            spelling = max(sorted(corrections), key=lambda correction: len(corrections[correction]))
            whole = _best(whole, *corrections.values())

        rarity = self._rarity(whole or as_typed)
        parts = (self._by_rarity(self._as_words(part)) for part in term.parts)
        ids = [i for i in self._session_ids if i.startswith(word)] if len(word) >= SHORTEST_ID else []
        scores = _sum(
            _best(_times(rarity, whole), _times(_LONGER_WORD * self._rarity(whole | longer), longer)),
            _times(_AS_TYPED, self._by_rarity(as_typed)),
            *(_times(_PARTS / math.sqrt(len(term.parts)), part) for part in parts),
            *(_times(_WITHOUT_ENDING, each.scores) for each in shortened),
            dict.fromkeys(ids, _ID * self._rarity(dict.fromkeys(ids, 1))),
        )
        alike = () if term.is_required else (word, *sorted(corrections))
        sought = [
            Sought(word, rarity, alike, tuple(term.parts)),
            *(each.sought[0] for each in shortened if each.scores),
        ]
        return _Evidence({*as_typed, *ids}, scores, rarity, spelling, sought)

    def _corrections(self, term: Term, sessions_with_it: int) -> dict[str, Scores]:
        if sessions_with_it > _MOST_SESSIONS_WITH_A_TYPO:
            return {}
        least = max(1, _CORRECTION_IS_COMMONER * sessions_with_it)
        found = {
            correction: self._strengths_anew(tokens.phrase(correction)) for correction in term.corrections()
        }
        found = {correction: strengths for correction, strengths in found.items() if len(strengths) >= least}
        # A made-up word can share a short stem with a real one, as `readis` does with `ready`.
        doubtful = [correction for correction in found if len(tokens.stem(correction)) < _TELLING_STEM]
        made_up = {correction for correction, hits in self._scanner.find(doubtful).items() if not hits}
        return {correction: found[correction] for correction in found.keys() - made_up}

    def _as_words(self, *spellings: str) -> Scores:
        """The strength of the best of these, as whole words in any of their forms."""
        phrases = [*map(tokens.phrase, {tokens.stem(word): word for word in spellings}.values())]
        strengths = _best(*map(self._strengths, phrases))
        if self._with_tool_calls:
            edited = _best(*(self._strengths(phrase, only_in_edits=True) for phrase in phrases))
            return _sum(strengths, dict.fromkeys(edited, _EDIT))
        return strengths

    def _strengths_anew(self, match: str, *, only_in_edits: bool = False) -> Scores:
        weights = {"edits": 1.0} if only_in_edits else self._weights
        return self._by_session(self._index.about_all(lambda db: db.strengths(match, weights)))

    def _by_session(self, rows: Iterable[tuple[str, int, float]]) -> Scores:
        """A session may have several files, and each several chunks. The best chunk of each kind counts."""
        about: Scores = {}
        conversation: Scores = {}
        for path, number, strength in rows:
            if session_id := self._session_of.get(path):
                best = conversation if number else about
                best[session_id] = max(strength, best.get(session_id, 0))
        return _merged((about, conversation), lambda one, other: max(one, other) + _WEAKER * min(one, other))

    def _by_rarity(self, strengths: Scores) -> Scores:
        return _times(self._rarity(strengths), strengths)

    def _rarity(self, holders: Scores) -> float:
        """BM25's inverse document frequency, in the form that stays above zero for a common word."""
        return math.log((len(self._session_ids) + 1) / (len(holders) + 0.5))


def _times(factor: float, scores: Scores) -> Scores:
    return {session_id: factor * score for session_id, score in scores.items()}


def _sum(*all_scores: Scores) -> Scores:
    return _merged(all_scores, lambda one, other: one + other)


def _best(*all_scores: Scores) -> Scores:
    return _merged(all_scores, max)


def _merged(all_scores: Sequence[Scores], merge: Callable[[float, float], float]) -> Scores:
    merged: Scores = {}
    for scores in all_scores:
        merged |= scores | {key: merge(merged[key], scores[key]) for key in merged.keys() & scores.keys()}
    return merged
