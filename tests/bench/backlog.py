"""What it costs to copy a history, and how long a live marker waits meanwhile."""

import os

from tests.bench.measure import show, target, timed
from tests.support.home import Home, shell_hook, until
from tests.support.records import append, marker, prompt, reply


def backlog(home):
    """the CPU of a replay to an archive and to notes, and a live marker behind a replay"""
    in_few = _milliseconds_each(home, "archive", sessions=1500, projects=30)
    in_many = _milliseconds_each(home, "archive", sessions=1500, projects=300)
    note = _milliseconds_each(home, "markdown", sessions=300, projects=30)
    show(f"a copy {in_few:.1f} ms in 30 project folders and {in_many:.1f} ms in 300; a note {note:.1f} ms")
    target("an archive replay in 300 project folders / in 30", in_many / in_few, 1.3)
    target("a note / an archive copy", note / in_few, 5)
    target("a live marker behind a replay of 200, s", _seconds_behind_a_replay(home), 1)


def _milliseconds_each(home, hook_type, *, sessions, projects):
    """The CPU time of `replay` and of the processes that it starts, for one session."""
    with Home(home.path / f"{hook_type}-{projects}") as other:
        other.config.write_text(f'[hooks.copy]\ntype = "{hook_type}"\npath = "~/copies"\n')
        for number in range(sessions):
            append(other.session(f"-project-{number % projects}"), prompt(), marker(), reply())
        before = os.times()
        other.cli("replay", "--all")
        after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds / sessions * 1000


def _seconds_behind_a_replay(home):
    home.config.write_text(shell_hook("slow", 'sleep 0.1; echo "$DONEWATCH_NOTE" >> ~/ran'))
    for _ in range(200):
        home.write(marker("old"))
    home.start()
    with home.in_background("replay", "--all"):
        until(lambda: "old" in home.text("ran"))
        home.write(marker("live"))
        seconds = timed(lambda: until(lambda: "live" in home.text("ran"), 60))
    assert home.text("ran").count("old") == 200
    return seconds
