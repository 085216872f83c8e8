"""The rule for whose marker it is. The daemon and `list` both use it.

A fork copies its parent's records, ids included, so one marker can stand in several transcripts.
Each of them makes a claim. The marker belongs to one session, and in the others it is a copy, which
fires nothing.

Two usual cases are settled before any claims meet, in `lifecycle/markers.py`: a record that says
`forkedFrom` is skipped as a `fork`, and one whose id the ledger already has is skipped as a `copy`.
"""

from collections.abc import Collection
from typing import NamedTuple


class Claim(NamedTuple):
    """One transcript that holds the marker."""

    session_id: str
    path: str
    created_at: float
    """When the file was made. A parent is older than its forks."""
    points_elsewhere: bool = False
    """The record names another session than the file does, or says that it was forked."""
    is_surely_original: bool = False
    """The file was there before the marker was typed, or both were there before donewatch."""
    is_preexisting: bool = False
    """The marker was already in this file when its root was first watched."""
    is_known_copy: bool = False
    """The daemon has already skipped the marker in this session, as a copy."""


def owner(claims: Collection[Claim], recorded: str | None = None) -> Claim | None:
    """The claim that wins, or None if the original is not among them.

    `recorded` is the session that the ledger has given the marker to. That decision is final.
    """
    if recorded is not None:
        claims = [claim for claim in claims if claim.session_id == recorded]
    elif all(claim.is_known_copy for claim in claims):
        return None
    return min(claims, key=_weakness, default=None)


def _weakness(claim: Claim) -> tuple[bool, bool, float, bool, str]:
    """The first difference decides. The path only breaks a tie, so that the answer is stable."""
    return (
        not claim.is_surely_original,
        claim.points_elsewhere,
        claim.created_at,
        claim.is_preexisting,
        claim.path,
    )
