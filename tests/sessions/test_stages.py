import pytest

from donewatch.sessions.stages import LookAgain, Situation, Timing, on_later_marker, on_prompt, on_time

SEEN = Situation(quiet=0, turn_ended=False, can_close=True, open_for=0)


@pytest.mark.parametrize(
    ("stage", "seen", "expected"),
    [
        ("done", {"quiet": 10}, LookAgain(50)),
        ("done", {"quiet": 60}, "settled"),
        ("done", {"quiet": 0.5, "turn_ended": True}, LookAgain(1.5)),
        ("done", {"quiet": 2, "turn_ended": True}, "settled"),
        ("done", {"quiet": 60, "can_close": False, "open_for": 99}, "settled"),
        ("prompted", {"quiet": 10}, LookAgain(50)),
        ("prompted", {"quiet": 2, "turn_ended": True}, "settled"),
        ("settled", {}, "closed"),
        ("settled", {"open_for": 0.3}, LookAgain(0.3)),
        ("settled", {"open_for": float("inf"), "quiet": 9999}, LookAgain(float("inf"))),
        ("settled", {"can_close": False}, None),
        ("closed", {"quiet": 9999}, None),
        ("reopened", {"quiet": 9999}, None),
    ],
)
def test_time(stage, seen, expected):
    assert on_time(stage, SEEN._replace(**seen), Timing(settle=2, settle_timeout=60)) == expected


@pytest.mark.parametrize(
    ("stage", "prompted", "marked"),
    [
        ("done", ["settled", "reopened"], ["settled"]),
        ("settled", ["reopened"], []),
        ("closed", ["reopened"], []),
        ("reopened", [], []),
        ("skipped", [], []),
    ],
)
def test_prompt_and_later_marker(stage, prompted, marked):
    assert (on_prompt(stage), on_later_marker(stage)) == (prompted, marked)
