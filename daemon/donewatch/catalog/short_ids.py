"""Finds the session that the beginning of an id stands for, or says which ones may have been meant."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile

from donewatch.errors import UserError
from donewatch.state.store import Store
from donewatch.text import at_most, first_words, joined, one_line

_NEAREST, _MOST_LISTED = 3, 10
_LABEL_LENGTH = 60


def resolve(prefix: str, sorted_ids: Sequence[str], among: str, label_of: Callable[[str], str]) -> str:
    """The one id that begins with `prefix`. For the error message, `among` says what the ids are."""
    following = (sorted_ids[at] for at in range(bisect_left(sorted_ids, prefix), len(sorted_ids)))
    matches = list(takewhile(lambda session_id: prefix and session_id.startswith(prefix), following))
    if len(matches) == 1 or prefix in matches:
        return matches[0]
    if matches:
        raise UserError(f"{prefix!r} fits several sessions. Give more of the id:{_listed(matches, label_of)}")
    nearest = heapq.nlargest(_NEAREST, sorted_ids, key=partial(_likeness, prefix))
    others = f"The nearest are:{_listed(nearest, label_of)}" if nearest else "None was found."
    raise UserError(f"no {among} has an id that begins with {prefix!r}. {others}")


def resolve_in(store: Store, prefix: str) -> str:
    """Among the sessions that the state knows, which need have no file."""
    return resolve(prefix, sorted(store.events.known_sessions()), "known session", store.events.title_of)


def _likeness(prefix: str, session_id: str) -> float:
    return SequenceMatcher(None, prefix.lower(), session_id[: len(prefix) + 1].lower()).ratio()


def _listed(ids: Sequence[str], label_of: Callable[[str], str]) -> str:
    lines = at_most(
        _MOST_LISTED, ids, lambda id_: joined(id_, one_line(first_words(label_of(id_), _LABEL_LENGTH)))
    )
    return "".join(f"\n  {line}" for line in lines)
