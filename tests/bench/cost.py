"""What the daemon costs while no one types /done."""

import os
import subprocess
import time
from contextlib import ExitStack
from functools import partial

from tests.bench.measure import (
    BARE_WATCHDOG,
    cpu_percent,
    history,
    megabytes,
    number,
    show,
    target,
    timed,
    until_idle,
)
from tests.support.home import until
from tests.support.records import append, line, marker, prompt, reply


def _old_history(home, files):
    paths = history(home, files)
    for path in paths:
        os.utime(path, (time.time() - 10 * 86400,) * 2)
    return paths


def _at_rest(home, most_percent, most_megabytes):
    pid = home.daemon.pid
    until_idle(pid)
    time.sleep(35)  # The first routine sweep looks again at the folders that were made just before the start.
    target("at rest, % of a core", cpu_percent(pid, lambda: time.sleep(120)), most_percent)
    target("at rest, MB", megabytes(pid), most_megabytes)


def rest(home):
    """at rest for 120 s with 10,000 old transcripts, after the first start"""
    _old_history(home, 10_000)
    home.start()
    _at_rest(home, 0.06, 40)


def long_rest(home):
    """the same with 100,000"""
    _old_history(home, 100_000)
    home.start()
    # What this adds to `rest` is one `stat` of each file in 28 minutes, so the target catches a step back.
    _at_rest(home, 0.15, 60)


def no_watches(home):
    """10,000 sessions whose side folders have used up the inotify watches"""
    paths = _old_history(home, 10_000)
    for path in paths:
        (path.with_suffix("") / "subagents").mkdir(parents=True)
    append(paths[1], prompt())
    limit = 'echo 8192 > /proc/sys/user/max_inotify_watches; exec "$@"'  # It binds only this namespace.
    home.command = ["unshare", "-Ur", "sh", "-c", limit, "sh", *home.command]
    home.once()
    home.start()
    until(lambda: home.logged("watch.degraded"))
    time.sleep(5)
    target("at rest, % of a core", cpu_percent(home.daemon.pid, lambda: time.sleep(60)), 2)

    def marker_seconds(note):
        return timed(lambda: (append(paths[1], marker(note)), until(lambda: note in home.notes())))

    target("a live marker, s, the slowest of 5", max(map(marker_seconds, "12345")), 3)


def still_open(home):
    """100 done sessions that their clients still hold"""
    home.configure("settle_seconds = 0.2", on=["done", "closed"])
    home.start()
    with ExitStack() as clients:
        for _ in range(100):
            clients.enter_context(home.client_holding(path := home.session()))
            append(path, marker(), reply())
        until(lambda: len(home.notes()) == 100)
        time.sleep(3)
        target("% of a core", cpu_percent(home.daemon.pid, lambda: time.sleep(10)), 1)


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
    in_step, spread = (cpu_percent(pid, partial(write, at_once)) for at_once in (20, 1))
    target("bytes that the daemon wrote", number(pid, "io", "wchar") - written, 0)
    home.stop()
    with subprocess.Popen([*BARE_WATCHDOG, home.root]) as bare:
        until_idle(bare.pid)
        floor = cpu_percent(bare.pid, partial(write, 1))
        bare.terminate()
    show(f"% of a core: {in_step:.1f} in step, {spread:.1f} evenly spread, {floor:.1f} for bare watchdog")
    # Most of this cost is watchdog's own threads, so the target only catches a step back.
    target("evenly spread / bare watchdog", spread / floor, 3)
