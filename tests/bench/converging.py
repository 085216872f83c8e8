"""What the standing order costs: catching up, starting again, and resting."""

import os
import statistics
import subprocess
import time

from tests.bench.latency import Stopwatch
from tests.bench.measure import TURN, cpu_percent, history, megabytes, show, target, timed, until_idle
from tests.support.home import Home
from tests.support.records import append

KEEP_ALL = '[hooks.keep]\ntype = "archive"\npath = "~/kept"\nstates = ["done", "reopened", "unmarked"]\n'
NOTE_OPENED = """
import os, sys
log = os.open(os.environ["HOME"] + "/opened", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
def note(name, arguments):
    if name == "open" and str(arguments[0]).endswith(".jsonl"):
        os.write(log, b"x")
sys.addaudithook(note)
"""


def converging(home):
    """catching up on 10,000 uncopied sessions, a start with all of them archived, and rest"""
    with Home(home.path / "few") as few:
        few_seconds, few_peak, _ = _catch_up(few, 1000)
    seconds, peak, slowest = _catch_up(home, 10_000)
    show(f"1,000 in {few_seconds:.1f} s and {few_peak:.0f} MB; 10,000 in {seconds:.1f} s and {peak:.0f} MB")
    target("catching up on 10,000 / on 1,000", seconds / few_seconds, 12)
    target("its peak memory, 10,000 / 1,000", peak / few_peak, 1.2)
    target("the slowest live marker meanwhile, s", slowest, 1)

    with_archive, plain = home.config.read_text(), home.command
    home.patch(NOTE_OPENED)
    home.once()
    target("transcripts and copies that a start opens", len(home.text("opened")), 0)
    home.command = plain
    cpu, memory = _at_rest(home, with_archive)
    cpu_without, memory_without = _at_rest(home, with_archive.replace(KEEP_ALL, ""))
    show(f"at rest {cpu:.3f}% and {memory:.0f} MB, without {cpu_without:.3f}% and {memory_without:.0f} MB")
    target("CPU at rest, with an archive / without", cpu / cpu_without, 1.2)
    target("memory at rest, with an archive / without", memory / memory_without, 1.2)


def archive_latency(home):
    """write to a shell hook, with an archive hook and without, for a session of 1 MB and of 100 MB"""
    with Home(home.path / "other") as other:
        watches = {machine: Stopwatch(machine) for machine in (home, other)}
        home.config.write_text(home.config.read_text() + KEEP_ALL)
        for machine in watches:
            machine.start()
        for size, rounds in ((1, 30), (100, 7)):
            samples = [_marker_in_a_new_session(watches, size << 20) for _ in range(rounds)]
            with_archive, without, copying = map(statistics.median, zip(*samples, strict=True))
            show(f"{size} MB: {with_archive:.1f} ms with, {without:.1f} without; cp and sync {copying:.1f}")
            target(f"what holding {size} MB adds / cp and sync", (with_archive - without) / copying, 2)


def _marker_in_a_new_session(watches, size):
    """Milliseconds on each machine, and for `cp` and `sync` of the same file."""
    took = []
    for machine, watch in watches.items():
        path = append(machine.session(), TURN * (size // len(TURN)))
        os.sync()
        until_idle(machine.daemon.pid)
        took.append(watch.milliseconds(path))
        until_idle(machine.daemon.pid)
    os.sync()
    command = ["sh", "-c", 'cp "$0" "$0.copy" && sync "$0.copy"', path]
    return *took, timed(lambda: subprocess.run(command, check=True)) * 1000


def _catch_up(home, sessions):
    """From the start of a daemon that has read them all, until the archive has them."""
    watch, paths = Stopwatch(home), history(home, sessions)
    home.once()
    home.config.write_text(home.config.read_text() + KEEP_ALL)
    waits = []

    def catch_up():
        home.start()
        while _copies(home) < sessions:
            waits.append(watch.milliseconds(paths[-1 - len(waits)]))
            time.sleep(0.25)

    seconds, peak = timed(catch_up), megabytes(home.daemon.pid, "VmHWM")
    time.sleep(4)  # The last live markers settle.
    until_idle(home.daemon.pid)
    home.stop()
    return seconds, peak, max(waits) / 1000


def _copies(home):
    return sum(len(os.listdir(project)) for project in home.path.glob("kept/projects/-*"))


def _at_rest(home, config):
    home.config.write_text(config)
    home.start()
    until_idle(home.daemon.pid)
    time.sleep(5)
    figures = cpu_percent(home.daemon.pid, lambda: time.sleep(120)), megabytes(home.daemon.pid)
    home.stop()
    return figures
