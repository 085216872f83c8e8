"""Whose marker it is, as a table of cases."""

from itertools import permutations

import pytest

from donewatch.sessions.ownership import Claim, owner


def claim(name, created_at=0, **flags):
    return Claim(name, f"/p/{name}.jsonl", created_at, **flags)


CASES = {
    "the only holder": ([claim("a", points_elsewhere=True)], None, "a"),
    "the older file": ([claim("a", 2), claim("b", 1)], None, "b"),
    "the session that the record names": ([claim("a", 1, points_elsewhere=True), claim("b", 2)], None, "b"),
    "the file that was seen before the marker was typed": (
        [claim("a", 1), claim("b", 2, points_elsewhere=True, is_surely_original=True)],
        None,
        "b",
    ),
    "of two names for one file, the one under which it is new": (
        [claim("a", is_preexisting=True), claim("b")],
        None,
        "b",
    ),
    "the ledger's word is final": ([claim("a", 1), claim("b", 2)], "b", "b"),
    "the recorded owner is gone": ([claim("a")], "b", None),
    "only known copies are left": ([claim("a", is_known_copy=True)], None, None),
    "a parent that arrived after its fork": (
        [claim("a", 1, points_elsewhere=True), claim("b", 2, is_known_copy=True)],
        None,
        "b",
    ),
    "a tie": ([claim("a"), claim("b")], None, "a"),
}


@pytest.mark.parametrize("case", CASES)
def test_owner_in_any_order_of_the_claims(case):
    claims, recorded, expected = CASES[case]
    for order in permutations(claims):
        winner = owner(order, recorded)
        assert (winner and winner.session_id) == expected
