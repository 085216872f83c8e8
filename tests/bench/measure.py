"""What the benchmarks share: transcripts to read, figures from /proc, and targets."""

import os
import pty
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests.support.records import append, lines, marker, prompt, reply, tool_result

_SOURCE = Path(random.__file__).read_text()
TURN = lines(prompt(), reply(_SOURCE[:900]), tool_result(_SOURCE[:8000]))
"""About 10 KB of what transcripts mostly hold: source code."""

BARE_WATCHDOG = [sys.executable, str(Path(__file__).with_name("bare.py"))]

_MEASURING = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
with open(sys.argv[1], "w") as file:
    print(usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""
"""A small process starts the command, since a child's peak begins at the size of its parent."""

missed = []


def show(text):
    print(f"  {text}", flush=True)


def target(name, value, most):
    show(f"{name}: {value:.3g} (at most {most})")
    if value > most:
        missed.append(f"{name} {value:.2f} > {most}")


def history(home, files, turns=1):
    """Sessions in 200 projects. One in ten is done."""
    paths = [home.session(f"-project-{number % 200}") for number in range(files)]
    for number, path in enumerate(paths):
        append(path, TURN * turns, *([marker(), reply()] if number % 10 == 0 else []))
    os.sync()
    return paths


def grow(path, size, piece=TURN):
    block = piece * ((8 << 20) // len(piece))
    for _ in range(-(-size // len(block))):
        append(path, block)
    return path


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def peak_and_seconds(home, *arguments, on_terminal=False):
    """The peak MB and the processor time of a command, with the processes that it has started."""
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    command = [sys.executable, "-S", "-c", _MEASURING, home.path / "usage", *home.command, *arguments]
    child = subprocess.Popen(command, env=home.env | {"PAGER": "cat"}, stdin=theirs, stdout=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as output, suppress(OSError):  # Linux ends a terminal with EIO.
        while output.read(1 << 20):
            pass
    assert child.wait() == 0
    return tuple(map(float, home.text("usage").split()))


def number(pid, file, key):
    """A field of /proc/PID/status or /proc/PID/io."""
    rows = (row.split() for row in Path(f"/proc/{pid}/{file}").read_text().splitlines())
    return next(int(row[1]) for row in rows if row[0] == f"{key}:")


def megabytes(pid, key="VmRSS"):
    return number(pid, "status", key) / 1024


def cpu_seconds(pid):
    return time.clock_gettime((~pid << 3) | 2)  # This is Linux's CPU clock for that process.


def cpu_percent(pid, action):
    before = cpu_seconds(pid)
    seconds = timed(action)
    return (cpu_seconds(pid) - before) / seconds * 100


def until_idle(pid):
    while cpu_percent(pid, lambda: time.sleep(0.5)) > 2:
        pass
