"""Kills the daemon at random moments under load, runs it steadily, and feeds it many sessions. Linux only.

Usage: python -m tests.bench.soak [KILLS [MINUTES [THOUSANDS_OF_SESSIONS]]]
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from contextlib import contextmanager
from pathlib import Path

from tests.bench.measure import megabytes, number, show, until_idle
from tests.support.home import Home, until
from tests.support.records import append, line, look_alikes, marker, new_id, prompt, reply

SETTINGS = "settle_seconds = 0.1\nsettle_timeout_seconds = 1"
MORE_HOOKS = """
# A chain, written against the file's order: `tell` must never come before the copy, nor before `log`.
[hooks.tell]
type = "shell"
on = "settled"
after = ["keep", "log"]
run = '''
is_kept() { grep -qsF "$DONEWATCH_MARKER_ID" kept/projects/*/"$DONEWATCH_SESSION_ID".*jsonl; }
is_kept || is_kept || echo "$DONEWATCH_ID" >> early  # Twice, as a copy may be moving to another folder.
grep -qF "$DONEWATCH_MARKER_ID" logged || echo "$DONEWATCH_ID" >> early
echo "$DONEWATCH_MARKER_ID" >> told
'''

[hooks.log]
type = "log"
path = "logged"

"""
KEEP = """
[hooks.keep]
type = "archive"
path = "kept"
states = ["done", "reopened", "unmarked"]
"""
ON = ["done", "settled"]


class Writer:
    """Works in 20 sessions at a time, and remembers which markers must fire, and where."""

    def __init__(self, home):
        self.home, self.random = home, random.Random(1)
        self.sessions = [home.write(prompt()) for _ in range(20)]
        self.markers = {}
        self.done = Counter()

    @contextmanager
    def writing(self):
        stop = threading.Event()

        def work():
            while not stop.wait(self.random.uniform(0, 0.05)):
                self.step()

        thread = threading.Thread(target=work)
        thread.start()
        try:
            yield
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()

    def step(self):
        slot = self.random.randrange(len(self.sessions))
        path = self.sessions[slot]
        (action,) = self.random.choices(
            ["marker", "look-alike", "turn", "fork", "move", "new"], [6, 6, 6, 1, 1, 1]
        )
        self.done[action] += 1
        if action == "marker":
            row = marker("café ✅", sessionId=path.stem)
            self.markers[row["uuid"]] = path.stem
            data = line(row)
            cut = self.random.randrange(len(data))
            append(path, data[:cut])
            time.sleep(self.random.uniform(0, 0.01))
            append(path, data[cut:], reply())
        elif action == "look-alike":
            append(path, self.random.choice(list(look_alikes().values())))
        elif action == "turn":
            append(path, prompt(), reply())
        elif action == "fork":
            self.sessions[slot] = self.home.write(path.read_bytes())
        elif action == "move":
            folder = self.home.root / f"-project-{self.random.randrange(5)}"
            folder.mkdir(exist_ok=True)
            self.sessions[slot] = path.rename(folder / path.name)
        else:
            self.sessions[slot] = append(path.with_stem(new_id()), prompt())


def verify(home, writer):
    """Nothing lost, nothing false, and a repeat only of an attempt that was cut off."""
    expected = {(kind, marker_id, session) for marker_id, session in writer.markers.items() for kind in ON}
    began, backlog = time.monotonic(), len(home.status()["waiting"])
    until(lambda: time.sleep(1) or len({event["id"] for event in home.events()}) >= len(expected), 600)
    show(
        f"{backlog} deliveries were waiting, and every event had come after {time.monotonic() - began:.0f} s"
    )
    home.fence()
    until(lambda: len({event["id"] for event in home.events()}) >= len(expected) + 2, 600)
    until(lambda: not home.status()["waiting"], 600)
    assert not (failed := home.status()["failed"]), failed
    events = [event for event in home.events() if event["note"] != "fence"]
    fired = {(event["event"], event["marker_id"], event["session_id"]) for event in events}
    assert fired == expected, f"lost: {expected - fired}\nfalse: {fired - expected}"
    runs = Counter(event["id"] for event in events)
    assert len(runs) == len(expected), "an event came under two ids"
    for entry in home.json("history"):
        if runs[entry.get("id")] > 1:
            *cut_off, last = entry["deliveries"][0]["attempts"]
            assert {attempt["result"] for attempt in cut_off} == {"interrupted"}, entry
            assert runs[entry["id"]] <= last["number"], entry
    assert all(marker_id in home.text("logged") for marker_id in list(writer.markers)[::50])
    assert set(writer.markers) <= set(home.text("told").split()), "a chained hook missed a marker"
    assert not home.text("early"), "a chained hook ran too early"
    assert not list(home.path.glob("kept/projects/.*.partial"))
    show(f"wrote {dict(writer.done)}")
    show(f"{len(expected)} events, none lost or false; {len(events) - len(runs)} repeats, each after a cut")


def kills(home, count):
    home.once()
    writer, chance, were_ready = Writer(home), random.Random(2), 0
    with writer.writing():
        for _ in range(count):
            with (home.path / "log").open("wb") as log:
                home.daemon = subprocess.Popen([*home.command, "run"], env=home.env, stdout=log, stderr=log)
            if chance.random() < 0.8:  # the rest die while they start
                until(lambda: "daemon.ready" in home.text("log"))
            time.sleep(chance.uniform(0, 0.4))
            assert home.daemon.poll() is None, home.text("log")
            home.kill()
            assert "Traceback" not in home.text("log"), home.text("log")
            were_ready += "daemon.ready" in home.text("log")
    show(f"{count} kills, {were_ready} of them after daemon.ready")
    home.start()
    verify(home, writer)


def steady(home, minutes):
    home.start()
    writer, pid, samples = Writer(home), home.daemon.pid, []
    with writer.writing():
        for _ in range(round(minutes * 60)):
            time.sleep(1)
            descriptors = len(os.listdir(f"/proc/{pid}/fd"))
            # `VmRSS` also counts the libraries' pages, which come and go, and can hide a leak or feign one.
            samples.append((megabytes(pid, "RssAnon"), descriptors, number(pid, "status", "Threads")))
    verify(home, writer)
    third = len(samples) // 3
    early, late = (list(map(min, zip(*part, strict=True))) for part in (samples[third:-third], samples[-30:]))
    show(f"MB, descriptors and threads: {early} after a third of the time, {late} at the end")
    assert late[0] - early[0] < 2
    assert late[1:] == early[1:]
    until(lambda: not any(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")))
    show("no child is left, so no zombie")


def many_sessions(home, thousands):
    """Each session is marked, archived and closed, and is deleted later, as by the client's clean-up."""
    home.config.write_text(f'{SETTINGS}\n{KEEP}[hooks.log]\ntype = "log"\non = "closed"\npath = "closed"\n')
    home.start()
    live, samples = deque(), []
    for written in range(250, thousands * 1000 + 1, 250):
        live += (
            append(home.session(f"-p{n % 50}"), prompt(), reply(), marker(), reply()) for n in range(250)
        )
        until(lambda written=written: time.sleep(0.5) or home.text("closed").count("\n") >= written, 600)
        while len(live) > 2000:
            live.popleft().unlink()
        if written % 1000 == 0:
            until_idle(home.daemon.pid)
            samples.append(round(megabytes(home.daemon.pid, "RssAnon"), 1))
            show(f"{written} sessions: {samples[-1]} MB")
    assert len(list(home.path.glob("kept/projects/*/*.jsonl"))) == written
    quarter = len(samples) // 4
    assert max(samples[-quarter:]) - max(samples[: 2 * quarter]) < 1, "the second half took further memory"


def main(count=1000, minutes=15, thousands=24):
    for phase, amount in ((kills, int(count)), (steady, float(minutes)), (many_sessions, int(thousands))):
        if not amount:
            continue
        print(phase.__name__, flush=True)
        with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
            home.configure(SETTINGS, MORE_HOOKS + KEEP, on=ON)
            phase(home, amount)
    print("the soak held")


main(*sys.argv[1:])
