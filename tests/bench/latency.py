"""From the write of a marker to the first byte from its hook."""

import os
import select
import shlex
import shutil
import signal
import statistics
import subprocess
import time

from tests.bench.measure import BARE_WATCHDOG, grow, history, number, show, target, until_idle
from tests.support.home import shell_hook
from tests.support.records import append, line, marker, prompt


class Stopwatch:
    def __init__(self, home):
        os.mkfifo(home.path / "fifo")
        self._fifo = os.open(home.path / "fifo", os.O_RDWR)
        self.hook = f"echo > {home.path}/fifo"
        home.config.write_text(shell_hook("ping", self.hook))

    def milliseconds(self, path):
        data, began = line(marker()), time.perf_counter()
        append(path, data)
        assert select.select([self._fifo], [], [], 10)[0], f"{path} never fired"
        took = time.perf_counter() - began
        time.sleep(0.03)
        os.read(self._fifo, 4096)
        return took * 1000


def percentiles(name, samples):
    p50, p95 = statistics.median(samples), statistics.quantiles(samples, n=20)[-1]
    show(f"{name}: p50 {p50:.1f} ms, p95 {p95:.1f} ms, {len(samples)} markers")
    return p50, p95


def latency(home):
    """write to hook, with 5,000 transcripts watched"""
    watch = Stopwatch(home)
    files = {"donewatch": history(home, 5000)[0]}
    home.start()
    loop = f"while read -r _; do sh -c '{watch.hook}'; done"
    peers = {"tail": f"tail -n0 -F s.jsonl | grep --line-buffered /done | {loop}"}
    peers["bare watchdog"] = shlex.join([*BARE_WATCHDOG, ".", watch.hook])
    if shutil.which("watchexec"):
        check = f"tail -n1 s.jsonl | grep -q /done && {watch.hook}"
        peers["watchexec"] = f"watchexec -q -p --debounce 0ms --shell sh -w . -- '{check}'"
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    running = []
    for name, command in peers.items():
        files[name] = append(home.path / name / "s.jsonl", prompt())
        keys = {"cwd": files[name].parent, "env": home.env, "start_new_session": True, **quiet}
        running.append(subprocess.Popen(command, shell=True, **keys))
    try:
        for process in (home.daemon, *running):
            until_idle(process.pid)
        rounds = [[watch.milliseconds(path) for path in files.values()] for _ in range(300)]
    finally:
        for process in running:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()
    took = {name: percentiles(name, row) for name, row in zip(files, zip(*rounds, strict=True), strict=True)}
    # The peers record nothing before they start the command, so these targets only catch a step back.
    target("p50 / tail pipeline", took["donewatch"][0] / took["tail"][0], 3.5)
    target("p95 / tail pipeline", took["donewatch"][1] / took["tail"][1], 3.5)
    if "watchexec" in took:
        target("p50 / watchexec", took["donewatch"][0] / took["watchexec"][0], 1.5)


def read_backlog(home):
    """the same, while a 1 GB backlog is being read"""
    watch = Stopwatch(home)
    live = history(home, 5000)[0]
    big = grow(home.path / "big.jsonl", 1 << 30)
    os.sync()
    home.start()
    until_idle(home.daemon.pid)
    samples = []
    for _ in range(5):
        read_before = number(home.daemon.pid, "io", "rchar")
        os.link(big, home.session("-project-1"))
        os.utime(big)
        while number(home.daemon.pid, "io", "rchar") - read_before < 1 << 30:
            samples.append(watch.milliseconds(live))
        until_idle(home.daemon.pid)
        for link in home.root.glob("-project-1/*"):
            if link.samefile(big):
                link.unlink()
    target("p95, ms", percentiles("donewatch", samples)[1], 100)
