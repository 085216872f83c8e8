"""`run --once` stays for each event that waits only a moment, however slow the machine is."""

import time
from unittest import mock

from donewatch.delivery.deliverer import MOMENT_SECONDS
from donewatch.sessions import stages
from tests.support.home import shell_hook, until
from tests.support.records import ago, append, marker, prompt, reply
from tests.support.rig import Rig


def test_closed_fires_though_the_process_stalls_while_it_works_out_the_wait(tmp_path, monkeypatch):
    def stalling(*arguments, on_time=stages.on_time):
        time.sleep(MOMENT_SECONDS)
        return on_time(*arguments)

    monkeypatch.setattr(stages, "on_time", stalling)
    rig = Rig(tmp_path, "settle_seconds = 0", ("closed",)).start()
    (tmp_path / "sessions").mkdir()
    append(rig.session(), marker("last"), reply())
    assert rig.run() == ["last"]


def test_a_fork_closes_after_a_long_sweep_that_finds_nothing_to_read(tmp_path):
    rig = Rig(tmp_path, "settle_seconds = 0", ("closed",), states=("unmarked",))
    (tmp_path / "sessions").mkdir()
    fork = append(rig.session(), marker(timestamp=ago(60), forkedFrom={"sessionId": "parent"}))
    rig.start()
    append(fork, prompt(), reply())
    with mock.patch.object(rig.pipeline.sweep, "step", return_value=[]):
        rig.turn(fork)
        sweep_ends_at = time.monotonic() + 3 * MOMENT_SECONDS
        until(lambda: rig.turn() or time.monotonic() > sweep_ends_at)
    rig.run()
    assert [event.state for event in rig.events] == ["unmarked"]


SLOW_DISK_CHECK = """
import pathlib, time
from donewatch.delivery import required_copies
from donewatch.delivery.required_copies import DiskChecks
# A slow machine must not pass for a disk that hangs, which is waited for in the next run.
required_copies._QUICK_SECONDS = required_copies._FRESH_SECONDS = 60
def slow(*arguments, compare=DiskChecks._compare):
    if not (began := pathlib.Path.home() / "checking").exists():
        began.touch()
        time.sleep(0.5)
    return compare(*arguments)
DiskChecks._compare = slow
"""


def test_a_script_runs_though_it_had_to_wait_for_the_disk_check_of_another_session(home):
    """The first session's script becomes due while the second session's copy is being checked."""
    slow = shell_hook("slow", 'until [ -e "$HOME/checking" ]; do sleep 0.01; done', tags=["slow"])
    home.configure("settle_seconds = 0", f'{slow}\n[hooks.keep]\ntype = "archive"', on="closed")
    home.once()
    first = home.write(prompt(), marker("#slow"), reply())
    until(lambda: append(home.path / "clock", b".").stat().st_ctime > first.stat().st_ctime)
    home.write(prompt(), marker("quick"), reply())
    home.patch(SLOW_DISK_CHECK)
    home.once()
    assert sorted(home.notes()) == ["#slow", "quick"], home.status()["waiting"]
