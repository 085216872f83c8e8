"""`run --once` stays for each event that waits only a moment, however slow the machine is."""

import time
from unittest import mock

from donewatch.events.observer import EXIT_SECONDS
from donewatch.sessions import stages
from tests.support.home import until
from tests.support.records import ago, append, marker, prompt, reply
from tests.support.rig import Rig


def test_closed_fires_though_the_process_stalls_while_it_works_out_the_wait(tmp_path, monkeypatch):
    def stalling(*arguments, on_time=stages.on_time):
        time.sleep(EXIT_SECONDS)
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
        sweep_ends_at = time.monotonic() + 3 * EXIT_SECONDS
        until(lambda: rig.turn() or time.monotonic() > sweep_ends_at)
    rig.run()
    assert [event.state for event in rig.events] == ["unmarked"]
