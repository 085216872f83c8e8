"""An outage belongs to the hook, or to the state, and is told once."""

import shutil

import pytest

from donewatch.delivery.outcomes import QUICK_FAILURES, Outages
from tests.support.home import until
from tests.support.records import append, marker

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\non = "done"\n'


def titles(desktop):
    return [title for title, _ in desktop.shown()]


@pytest.mark.slow
def test_backlog_of_thousands_raises_one_alert_before_any_delivery_has_failed_four_times(home, desktop):
    home.config.write_text(KEEP)
    home.patch("from donewatch.delivery import outcomes; outcomes.REPORT_SECONDS = 1")
    for _ in range(2000):
        home.write(marker())
    (home.path / "kept").touch()
    home.start()
    home.cli("replay", "--all", code=1)
    until(desktop.shown)
    assert "hook keep keeps failing" in home.cli("status", code=1).stdout
    failures = len(home.logged("hook.retry"))
    until(lambda: len(home.logged("hook.retry")) > failures + 4)
    waiting = home.status()["waiting"]  # An update that came before the replay may be among them.
    attempts = [delivery["attempts"] for delivery in waiting]
    replayed = sum(delivery["event"]["trigger"] == "replay" for delivery in waiting)
    assert (replayed, max(attempts), min(attempts)) == (2000, 1, 0)
    assert titles(desktop) == ["donewatch: hook keep keeps failing"]


def test_hook_that_only_fails_is_reported_in_time_and_makes_few_attempts():
    outages, now, reports = Outages(), 1000.0, []
    while now < 1060:
        reports.append((outages.failed("keep", now, now + 0.001), now))
        now = max(now + 0.001, outages.next_attempt_at("keep"))
    assert 1029 < min(at for is_due, at in reports if is_due) < 1031
    assert len(reports) < 300
    assert outages.next_attempt_at("another") == 0
    outages.succeeded("keep")
    assert (outages.next_attempt_at("keep"), outages.failed("keep", now, now)) == (0, False)


def test_one_bad_session_neither_slows_the_hook_nor_hastens_a_report():
    outages = Outages()
    for now in range(0, 900 * 2 * QUICK_FAILURES, 900):
        assert not outages.failed("keep", now, now)
        assert outages.next_attempt_at("keep") == 0


def test_state_on_a_full_disk_raises_one_alert_for_each_outage(home, desktop, namespace):
    namespace("mkdir ~/state; mount -t tmpfs -o size=2m tmpfs ~/state")
    home.start()
    path = home.write(marker("before"))
    home.expect("before")
    for outage in (1, 2):
        namespace("cat /dev/zero > ~/state/filler 2>/dev/null || true")
        append(path, marker("during"))
        until(lambda outage=outage: len(desktop.shown()) == outage)
        namespace("rm ~/state/filler")
        until(lambda outage=outage: len(home.logged("store.recovered")) == outage)
    assert titles(desktop) == ["donewatch: the state cannot be written"] * 2


def test_service_that_cannot_open_its_state_raises_one_alert_however_often_it_is_started(home, desktop):
    home.env["XDG_RUNTIME_DIR"] = str(home.path)
    for outage in (1, 2):
        home.state.touch()
        for _ in range(2):
            home.cli("run", "--wait-for-config", code=1)
        until(lambda outage=outage: len(desktop.shown()) >= outage)
        home.state.unlink()
        home.start("--wait-for-config")
        home.stop()
        shutil.rmtree(home.state)
    assert titles(desktop) == ["donewatch: the state cannot be written"] * 2
