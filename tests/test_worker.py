"""A process that takes one call after another, as the one that writes notes does."""

import os
import signal
from subprocess import TimeoutExpired

import pytest

from donewatch import worker
from donewatch.disk.background import Heartbeat
from tests.support.home import is_alive, until
from tests.support.records import marker, prompt, reply

HANG = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); signal.pause()"
COUNT_STARTS = """
import os
from donewatch import worker
worker._IDLE_SECONDS = 600
def start(self, real=worker.WorkerProcess.__init__):
    real(self)
    with open(os.path.expanduser("~/started"), "a") as file:
        print(self._child.pid, file=file)
worker.WorkerProcess.__init__ = start
"""


@pytest.fixture
def call(monkeypatch):
    monkeypatch.setattr(worker, "_IDLE_SECONDS", 600)
    pool = worker.WorkerPool()
    yield lambda function="os:getpid", *arguments, seconds=60: pool.call(
        function, *arguments, seconds=seconds, heartbeat=Heartbeat()
    )
    pool.end_all()


def test_one_process_takes_calls_of_any_size_whatever_they_print(call):
    pid = call()
    assert pid != os.getpid()
    assert call("builtins:bytes.upper", b"x" * 1_000_000) == b"X" * 1_000_000
    call("builtins:print", "a warning")
    assert call() == pid


def test_it_ends_when_no_call_comes(call, monkeypatch):
    monkeypatch.setattr(worker, "_IDLE_SECONDS", 0)
    pid = call()
    until(lambda: not is_alive(pid))
    assert call() != pid


@pytest.mark.parametrize(
    ("arguments", "seconds", "kind", "words"),
    [
        (("os:stat", "/no/such/file"), 60, FileNotFoundError, "/no/such/file"),
        (("builtins:int", "the cause"), 60, OSError, "ValueError: .*the cause"),
        (("sys:exit", 0), 60, OSError, "ended with code"),
        (("builtins:exec", HANG), 0.2, TimeoutExpired, "0.2 seconds"),
    ],
)
def test_failure_ends_the_process_and_the_next_call_gets_a_new_one(call, arguments, seconds, kind, words):
    pid = call()
    with pytest.raises(kind, match=words):
        call(*arguments, seconds=seconds)
    assert not is_alive(pid)
    assert call() != pid


def test_process_that_died_while_idle_costs_no_attempt(call):
    os.kill(pid := call(), signal.SIGKILL)
    until(lambda: not is_alive(pid))
    assert call() != pid


@pytest.mark.parametrize("ending", ["the command ends", "the daemon is killed"])
def test_notes_of_a_replay_share_a_process_that_does_not_outlive_its_parent(home, ending):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "~/vault"')
    home.patch(COUNT_STARTS)
    for number in range(3):
        home.write(prompt(f"question {number}"), marker(), reply())
    if ending == "the daemon is killed":
        home.start()
    home.cli("replay", "--all", "--hook", "notes")
    assert [note.read_text().count("## You") for note in home.path.glob("vault/*.md")] == [1] * 3
    (pid,) = home.text("started").split()
    if home.daemon:
        home.kill()
    until(lambda: not is_alive(pid))
