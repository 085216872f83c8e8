"""What the standing order costs: catching up, starting again, and resting."""

import os
import statistics
import time

from tests.bench.latency import Stopwatch
from tests.bench.measure import cpu_percent, history, megabytes, show, target, timed, until_idle
from tests.support.home import Home, until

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
    """write to hook, with an archive hook and without"""
    with Home(home.path / "other") as other:
        watches = {machine: Stopwatch(machine) for machine in (home, other)}
        home.config.write_text(home.config.read_text() + KEEP_ALL)
        paths = {machine: history(machine, 1000)[0] for machine in watches}
        for machine in watches:
            machine.start()
        until(lambda: _copies(home) == 1000)
        until_idle(home.daemon.pid)
        rounds = [
            [watch.milliseconds(paths[machine]) for machine, watch in watches.items()] for _ in range(300)
        ]
    with_archive, without = map(statistics.median, zip(*rounds, strict=True))
    show(f"p50 {with_archive:.1f} ms with an archive, and {without:.1f} ms without")
    target("p50 with an archive / without", with_archive / without, 1.2)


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
