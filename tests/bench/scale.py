"""Many bytes, many files, many markers."""

import json
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import closing

from donewatch.claude.roots import Roots
from donewatch.logs import Warnings
from donewatch.state.store import Store
from donewatch.watch.sweep import Sweep
from tests.bench.measure import grow, history, megabytes, show, target, timed, until_idle
from tests.support.home import Home, until
from tests.support.records import append, lines, marker, prompt, reply


def listing(home):
    """`list` of 2 GB in 2,000 transcripts, in the page cache; the median of 5"""
    history(home, 2000, 100)

    def seconds(*commands):
        def once(command):
            found = subprocess.run(command, env=home.env, capture_output=True, check=True).stdout.split()
            assert len(found) == 200, f"{command[0]} found {len(found)}"

        rounds = [[timed(lambda command=command: once(command)) for command in commands] for _ in range(5)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    needle, ours = "<command-name>/done</command-name>", [*home.command, "list", "--ids"]
    first, grep = seconds(ours, ["grep", "-rlF", needle, home.root])
    show(f"first list {first:.2f} s, grep {grep:.2f} s")
    # Python's own start is most of a `list`, so these targets only catch a step back.
    target("first list / grep", first / grep, 2)
    if shutil.which("rg"):
        home.once()
        later, ripgrep = seconds(ours, ["rg", "-lF", needle, home.root])
        show(f"list after the daemon {later:.2f} s, ripgrep {ripgrep:.2f} s")
        target("later list / ripgrep", later / ripgrep, 2)


def many(home):
    """100,000 transcripts against 10,000"""
    small, large = (_costs_of(home.path / str(files), files) for files in (10_000, 100_000))
    for name in small:
        show(f"{name}: {small[name]:.2f}, then {large[name]:.2f}")
        target(f"{name}, times", large[name] / small[name], 15)


def _costs_of(folder, files):
    with Home(folder) as home:
        history(home, files)
        costs = {"first start, s": min(_first_start_seconds(home) for _ in range(3))}
        until_idle(home.daemon.pid)
        home.stop()
        costs["restart and catch-up, s"] = timed(lambda: (home.start(), home.fence()))
        until_idle(home.daemon.pid)
        costs["memory, MB"] = megabytes(home.daemon.pid)
        costs["list, s"] = min(timed(lambda: home.cli("list", "--ids")) for _ in range(3))
        costs["a full sweep, s"] = _sweep_seconds(home)
    shutil.rmtree(folder)
    return costs


def _first_start_seconds(home):
    if home.daemon:
        home.kill()
        shutil.rmtree(home.state)
    return timed(home.start)


def _sweep_seconds(home):
    store = Store.read(home.state)
    sweep = Sweep(Roots([home.root]), store.cursors, Warnings())

    def once():
        sweep.request()
        while sweep.is_busy:
            sweep.step()

    with closing(store):
        return min(timed(once) for _ in range(3))


def huge(home):
    """a marker after a 1 GB line, and at the end of a 5 GB file"""
    home.start()
    for name, size, piece in (("1 GB line", 1 << 30, b"x" * 4096), ("5 GB file", 5 << 30, None)):
        path = grow(home.session(), size, *filter(None, [piece]))
        append(path, b"\n", marker(name))
        until(lambda name=name: name in home.notes(), 300)
        target(f"{name}, peak MB", megabytes(home.daemon.pid, "VmHWM"), 120)
        path.unlink()


def burst(home):
    """10,000 markers at once to a `log` hook, against 1,000; 100 sessions"""
    small, large = (_burst_seconds(home.path / str(markers), markers) for markers in (1000, 10_000))
    show(f"{small:.2f} s, then {large:.2f} s")
    target("burst, times", large / small, 12)


def _burst_seconds(folder, markers):
    with Home(folder) as home:
        home.config.write_text('[hooks.log]\ntype = "log"\npath = "out"\n')
        paths = [home.write(prompt()) for _ in range(100)]
        home.start()
        notes = [str(count) for count in range(markers // len(paths))]
        with home.frozen():
            for path in paths:
                append(path, lines(*map(marker, notes)))
        out = append(home.path / "out")
        with out.open("rb") as file:
            began, rows = time.perf_counter(), b""
            while (rows := rows + file.read()).count(b"\n") < markers:
                assert time.perf_counter() - began < 300
                time.sleep(markers / 50_000)
            took = time.perf_counter() - began
        by_session = defaultdict(list)
        for event in map(json.loads, rows.splitlines()):
            by_session[event["session_id"]].append(event["note"])
        assert by_session == {path.stem: notes for path in paths}
    return took


def archive(home):
    """a 2 GB transcript is archived, and another hook does not wait for it"""
    log = '[hooks.seen]\ntype = "log"\npath = "seen"'  # A script would first have the 2 GB held.
    home.config.write_text(f'settle_seconds = 0\n{log}\n[hooks.keep]\ntype = "archive"\npath = "kept"')
    home.start()
    path = append(grow(home.session(), 2 << 30), marker(), reply())
    until(lambda: list(home.path.glob("kept/projects/.*.partial")), 300)
    began = time.perf_counter()
    home.write(marker("meanwhile"))
    until(lambda: "meanwhile" in home.notes())
    show(f"a marker during the copy fired in {(time.perf_counter() - began) * 1000:.0f} ms, polled every 10")
    copy = home.path / "kept" / path.relative_to(home.claude)
    until(copy.exists, 600)
    assert copy.stat().st_size == path.stat().st_size
    target("archive, peak MB", megabytes(home.daemon.pid, "VmHWM"), 100)
