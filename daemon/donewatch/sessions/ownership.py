"""The rule for whose marker it is. `owner` chooses among sessions, and `why_not_new` says if it may fire.

A fork copies its parent's records, ids included, so one marker can stand in several transcripts. Each of
them makes a claim. The marker belongs to one session. In the others it is a copy, which fires nothing and
leaves its session unmarked.

A marker that has fired belongs to that session for good. For any other, the daemon stores the claims that
it sees, so that the answer stays the same after the parent's file is gone.
"""

from collections.abc import Iterable
from typing import NamedTuple

from donewatch.sessions.session import SkipReason


class Claim(NamedTuple):
    """What one transcript that holds the marker has to show for it."""

    session_id: str
    created_at: float
    """When the file was made. A parent is older than its forks."""
    points_elsewhere: bool = False
    """The record names another session than the file does, or says that it was copied."""
    is_forked: bool = False
    """The record says that it was copied. Such a claim never wins."""
    # These two are known only while the daemon reads the marker for the first time. They are not stored.
    is_surely_original: bool = False
    """The file was there before the marker was typed, or both were there before donewatch."""
    is_preexisting: bool = False
    """The marker lies in the file's baseline."""


def owner(claims: Iterable[Claim], decided_for: str | None = None) -> str | None:
    """The session that the marker belongs to, or None if every claim is a fork's.

    `decided_for` is the session that the ledger has given the marker to. That decision is final.
    """
    if decided_for is not None:
        return decided_for
    return next((claim.session_id for claim in best_first(one_for_each_session(claims))), None)


def one_for_each_session(claims: Iterable[Claim]) -> list[Claim]:
    by_session: dict[str, Claim] = {}
    for claim in claims:
        by_session[claim.session_id] = merged(by_session.get(claim.session_id, claim), claim)
    return list(by_session.values())


def best_first(claims: Iterable[Claim]) -> list[Claim]:
    """The claims that could win, in the order in which they would."""
    return sorted((claim for claim in claims if not claim.is_forked), key=_rank)


def merged(one: Claim, other: Claim) -> Claim:
    """Two claims of one session as one. A rewrite or a move can hide what an earlier look has shown."""
    return Claim(
        one.session_id,
        min(one.created_at, other.created_at),
        one.points_elsewhere or other.points_elsewhere,
        one.is_forked or other.is_forked,
        one.is_surely_original or other.is_surely_original,
        one.is_preexisting and other.is_preexisting,
    )


def why_not_new(claim: Claim, first_seen_in: str | None, *, lost_to_a_rival: bool) -> SkipReason | None:
    """Why a marker that was just read must not fire in this session, or None if it is new and its own.

    `first_seen_in` is the session in which the daemon has met this id before, if it has.
    """
    if claim.is_forked:
        return SkipReason.FORK
    if first_seen_in == claim.session_id:
        return SkipReason.ALREADY_SEEN
    if first_seen_in is None and not lost_to_a_rival:
        return None
    # Old files are read in any order, so among them the first to be seen may not be the original.
    return SkipReason.PRE_EXISTING if claim.is_preexisting else SkipReason.COPY


def _rank(claim: Claim) -> tuple[bool, bool, float, bool, str]:
    """The lowest wins, and the first difference decides. The id only breaks a tie."""
    return (
        not claim.is_surely_original,
        claim.points_elsewhere,
        claim.created_at,
        claim.is_preexisting,
        claim.session_id,
    )
