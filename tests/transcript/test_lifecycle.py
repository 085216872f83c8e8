import pytest

from donewatch.transcript.lifecycle import Observed, Timing, Wait, on_later_marker, on_prompt, on_time

SEEN = Observed(quiet=0, turn_ended=False, still_done=True, free=5, can_ask=True)


@pytest.mark.parametrize(
    ("stage", "seen", "expected"),
    [
        ("done", {"quiet": 10}, Wait(50)),
        ("done", {"quiet": 60}, "settled"),
        ("done", {"quiet": 0.5, "turn_ended": True}, Wait(1.5)),
        ("done", {"quiet": 2, "turn_ended": True}, "settled"),
        ("done", {"quiet": 60, "still_done": False, "free": None}, "settled"),
        ("settled", {}, "closed"),
        ("settled", {"free": 0}, Wait(0.3)),
        ("settled", {"free": None, "quiet": 9999}, Wait(1)),
        ("settled", {"still_done": False}, None),
        ("settled", {"can_ask": False, "quiet": 600}, Wait(3000)),
        ("settled", {"can_ask": False, "quiet": 3600}, "closed"),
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
