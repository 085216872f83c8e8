"""A process that takes one request after another, as the one that writes notes does."""

import os
import signal
import sys
import threading

import pytest

from donewatch.hooks import reused_process
from tests.support.home import is_alive, until
from tests.support.records import marker, prompt, reply

SCRIPT = """
import os, signal, sys
for line in sys.stdin:
    print("a warning", file=sys.stderr, flush=True)
    if line == "fail\\n":
        sys.exit("the cause")
    if line == "leave\\n":
        sys.exit(0)
    if line == "hang\\n":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.pause()
    print("ok", os.getpid(), flush=True)
"""
NEVER_IDLE = "from donewatch.hooks import reused_process; reused_process._IDLE_SECONDS = 600"
COUNT_STARTS = """
import os
from donewatch.hooks import process
def start(*arguments, real=process.start):
    child = real(*arguments)
    with open(os.path.expanduser("~/started"), "a") as file:
        print(child.pid, file=file)
    return child
process.start = start
"""


@pytest.fixture
def ask(monkeypatch):
    monkeypatch.setattr(reused_process, "_IDLE_SECONDS", 600)
    yield lambda request=b"work", timeout=60: reused_process.ask(
        [sys.executable, "-c", SCRIPT], request, timeout, threading.Event()
    )
    reused_process._IDLE.close_all()


def test_one_process_takes_requests_of_any_size(ask):
    first = ask()
    assert first.code == 0
    assert ask(b"x" * 1_000_000) == ask() == first


def test_it_ends_when_no_request_comes(ask, monkeypatch):
    monkeypatch.setattr(reused_process, "_IDLE_SECONDS", 0)
    pid = int(ask().output)
    until(lambda: not is_alive(pid))
    assert ask().code == 0


@pytest.mark.parametrize(
    ("line", "timeout", "ended"),
    [(b"fail", 60, (1, "the cause")), (b"leave", 60, (1, "a warning")), (b"hang", 0.2, (None,))],
)
def test_failure_ends_the_process_and_the_next_request_gets_a_new_one(ask, line, timeout, ended):
    pid = int(ask().output)
    assert ask(line, timeout)[: len(ended)] == ended
    assert not is_alive(pid)
    assert ask().code == 0


def test_process_that_died_while_idle_costs_no_attempt(ask):
    os.kill(pid := int(ask().output), signal.SIGKILL)
    until(lambda: not is_alive(pid))
    assert ask().code == 0


@pytest.mark.parametrize("ending", ["the command ends", "the daemon is killed"])
def test_notes_of_a_replay_share_a_process_that_does_not_outlive_its_parent(home, ending):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "~/vault"')
    home.patch(NEVER_IDLE + COUNT_STARTS)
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
