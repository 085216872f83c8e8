"""What the daemon costs while no one types /done."""

import subprocess
import time
from functools import partial

from tests.bench.measure import (
    BARE_WATCHDOG,
    cpu_percent,
    history,
    megabytes,
    number,
    show,
    target,
    until_idle,
)
from tests.support.records import append, line, reply


def rest(home):
    """at rest for 60 s, with 10,000 transcripts"""
    history(home, 10_000)
    home.once()
    home.start()
    until_idle(home.daemon.pid)
    target("at rest, % of a core", cpu_percent(home.daemon.pid, lambda: time.sleep(60)), 0.3)
    target("at rest, MB", megabytes(home.daemon.pid), 45)


def busy(home):
    """20 sessions, each appending 10 ordinary lines a second for 10 s"""
    paths, data = history(home, 5000)[1:21], line(reply("x" * 700, stop_reason="tool_use"))
    home.once()
    home.start()
    pid = home.daemon.pid
    until_idle(pid)

    def write(at_once):
        began = time.monotonic()
        for count in range(2000):
            if count % at_once == 0:
                time.sleep(max(0, began + count / 200 - time.monotonic()))
            append(paths[count % 20], data)

    written = number(pid, "io", "wchar")
    target("all 20 in step, % of a core", cpu_percent(pid, partial(write, 20)), 5)
    target("evenly spread, % of a core", cpu_percent(pid, partial(write, 1)), 5)
    target("bytes that the daemon wrote", number(pid, "io", "wchar") - written, 0)
    home.stop()
    with subprocess.Popen([*BARE_WATCHDOG, home.root]) as bare:
        until_idle(bare.pid)
        show(f"evenly spread, bare watchdog: {cpu_percent(bare.pid, partial(write, 1)):.2f}")
        bare.terminate()
