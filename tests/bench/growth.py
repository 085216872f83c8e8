"""Costs that must not grow faster than their work. Each is a ratio of two sizes, taken in one run."""

import os
import shutil
import subprocess
import time
from contextlib import closing

from donewatch.state.store import Store
from tests.bench.measure import cpu_percent, peak_and_seconds, show, target, timed, until_idle
from tests.support.home import Home, shell_hook, until
from tests.support.records import append, marker, prompt, reply

LOGS = "".join(f'[hooks.{name}]\ntype = "log"\npath = "{name}"\non = ["done", "settled"]\n' for name in "ab")


def _at_two_sizes(home, measure, *sizes):
    results = []
    for size in sizes:
        with Home(home.path / str(size)) as sized:
            results.append(measure(sized, size))
    return results


def replay(home):
    """`replay` of 5,000 sessions against 500, and `history` after their 10,000 events against 1,000"""

    def measure(home, sessions):
        home.config.write_text(LOGS)
        for number in range(sessions):
            append(home.session(f"-project-{number % 50}"), prompt(), marker(), reply())
        seconds = timed(lambda: home.cli("replay", "--all"))
        assert home.text("a").count("\n") == 2 * sessions
        return seconds, max(peak_and_seconds(home, "history", *flag)[0] for flag in ([], ["--json"]))

    small, large = _at_two_sizes(home, measure, 500, 5000)
    show(f"replay {small[0]:.2f} s, then {large[0]:.2f} s; history {small[1]:.0f} MB, then {large[1]:.0f} MB")
    target("replay, times", large[0] / small[0], 12)
    target("history's memory, times", large[1] / small[1], 1.2)


def retries(home):
    """20,000 deliveries that wait for a retry against 2,000; each is tried once in 15 minutes"""

    def measure(home, count):
        home.config.write_text('[hooks.a]\ntype = "log"\npath = "blocked/a"\nretries = 99\n')
        (home.path / "blocked").touch()
        home.patch("from donewatch.delivery import outcomes; outcomes.pause_after = lambda _: 900")
        for number in range(count):
            append(home.session(f"-project-{number % 50}"), marker())
        home.cli("replay", "--all", code=1)
        home.once(code=None)
        with closing(Store.open(home.state)) as store, store.transaction():
            spread = "UPDATE deliveries SET due = 2, due_at = ? + id * 900.0 / ? WHERE state = 'waiting'"
            assert store.db.execute(spread, (time.time(), count)).rowcount == count
        home.start()
        time.sleep(10)
        return cpu_percent(home.daemon.pid, lambda: time.sleep(20))

    small, large = _at_two_sizes(home, measure, 2000, 20_000)
    show(f"{small:.2f}% of a core, then {large:.2f}%")
    target("waiting retries, times", large / small, 12)


def deleted(home):
    """`run --once` after 3,000 done sessions in 300 projects were deleted unclosed, against 300 in 30"""

    def measure(home, sessions):
        home.config.write_text(f"settle_timeout_seconds = 9999\n{LOGS}")
        home.once()
        paths = [append(home.session(f"-project-{n // 10}"), marker()) for n in range(sessions)]
        home.once()
        for path in paths:
            path.unlink()
        home.config.write_text(f"settle_timeout_seconds = 0.01\n{LOGS}")
        seconds = timed(home.once)
        assert home.text("a").count('"settled"') == sessions
        return seconds

    small, large = _at_two_sizes(home, measure, 300, 3000)
    show(f"{small:.2f} s, then {large:.2f} s")
    target("deleted sessions, times", large / small, 12)


def flood(home):
    """a live marker just after `cp -a` of 20,000 old transcripts"""
    home.config.write_text(shell_hook("seen", 'cat >> "$HOME/seen"'))
    for number in range(20_000):
        path = home.path / "backup" / home.session(f"-project-{number // 100}").relative_to(home.root)
        os.utime(append(path, marker("old", timestamp="2025-01-01T00:00:00.000Z")), (1_735_689_600,) * 2)
    home.start()
    live = home.write(prompt())
    until_idle(home.daemon.pid)
    subprocess.run(["cp", "-a", f"{home.path}/backup/.", home.root], check=True)
    target("a live marker, s", timed(lambda: (append(live, marker("live")), until(home.notes))), 5)
    until_idle(home.daemon.pid)
    assert home.notes() == ["live"]
    shutil.rmtree(home.path / "backup")
