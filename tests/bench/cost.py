"""What the daemon costs while no one types /done."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack
from functools import partial

from donewatch.config.settings import SWEEP_SECONDS
from donewatch.daemon.watcher import FILES_PER_SWEEP
from tests.bench.measure import (
    BARE_WATCHDOG,
    cpu_percent,
    cpu_seconds,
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

SWEEP_ON_A_SIGNAL = """import signal
from donewatch.daemon.runner import Inbox
real = Inbox.__init__
def init(inbox):
    real(inbox)
    signal.signal(signal.SIGUSR1, lambda *_: inbox.request_sweep())
Inbox.__init__ = init"""


def _old_history(home, files):
    paths = history(home, files)
    for path in paths:
        os.utime(path, (time.time() - 10 * 86400,) * 2)
    return paths


def _at_rest(home, files, most_megabytes):
    """Sweeps come too seldom for a short measurement to be fair, so one is timed alone and spread out."""
    _old_history(home, files)
    home.patch(SWEEP_ON_A_SIGNAL)
    home.start()
    pid = home.daemon.pid
    until_idle(pid)
    time.sleep(20)  # The last cursors are stored.
    between_sweeps = cpu_percent(pid, lambda: time.sleep(40))
    before = cpu_seconds(pid)
    for _ in range(3):
        home.daemon.send_signal(signal.SIGUSR1)
        until_idle(pid)
    one_sweep, period = (cpu_seconds(pid) - before) / 3, SWEEP_SECONDS * files / FILES_PER_SWEEP
    show(f"{between_sweeps:.3f}% between sweeps; a sweep takes {one_sweep:.2f} s, every {period:.0f} s")
    target("at rest, % of a core", between_sweeps + one_sweep / period * 100, 0.15)
    target("at rest, MB", megabytes(pid), most_megabytes)


def rest(home):
    """at rest with 10,000 old transcripts, after the first start"""
    _at_rest(home, 10_000, 45)


def long_rest(home):
    """the same with 100,000"""
    _at_rest(home, 100_000, 60)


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

    with home.client_holding(paths[1]):
        target("a live marker in an open session, s, the slowest of 5", max(map(marker_seconds, "12345")), 3)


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
