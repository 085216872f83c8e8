"""Whether something is too old to fire, as one table of cases for markers, reopening and visits."""

import pytest

from donewatch.sessions.age import AgeRule
from donewatch.sessions.session import Input
from tests.support.records import ago, append, marker, prompt, reply


@pytest.mark.parametrize(
    ("time", "ignore_before", "installed_at", "more", "expected"),
    [
        (1, None, None, {}, None),
        (None, 50, 50, {"not_before": 50}, None),
        (999, None, None, {"baseline_ids": {"id"}}, "pre-existing"),
        (49, 50, None, {}, "before ignore_before"),
        (50, 50, None, {}, None),
        (49, None, 50, {}, "before ignore_before"),
        (49, 10, 50, {}, None),
        (100, None, 200, {}, None),
        (49, None, None, {"not_before": 50}, "before ignore_before"),
    ],
)
def test_the_rule(time, ignore_before, installed_at, more, expected):
    rule = AgeRule(ignore_before, first_watch=100, installed_at=lambda: installed_at)
    assert rule.why_too_old(Input(id="id", time=time), **{"baseline_ids": ()} | more) == expected


# In how many seconds the input is dated and `ignore_before` is, whether the root is watched, and the result.
CASES = {
    "new": (0, None, True, "fires"),
    "dated before ignore_before": (0, 3600, True, "too old"),
    "dated after ignore_before": (7200, 3600, True, "fires"),
    "with no date": (None, 3600, True, "fires"),
    "there when its root is first watched": (7200, None, False, "too old"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_marker_a_reopening_and_a_visit_get_one_answer(home, case):
    dated_in, ignored_until, is_watched, expected = CASES[case]

    def catch_up(settings=""):
        home.configure(
            f"settle_seconds = 0\n{settings}", on=["done", "reopened", "closed"], states=["unmarked"]
        )
        home.once()

    catch_up()
    done = home.write(marker(timestamp=None), reply())
    catch_up()
    if not is_watched:
        catch_up('roots = ["~/other"]')
    when = {"timestamp": None if dated_in is None else ago(-dated_in)}
    home.write(marker(**when))
    append(done, prompt(**when))
    home.write(prompt(**when), reply(**when))
    catch_up(f"ignore_before = {ago(-ignored_until)}" if ignored_until else "")
    assert sorted(home.kinds()[1:]) == (["closed", "done", "reopened"] if expected == "fires" else [])
