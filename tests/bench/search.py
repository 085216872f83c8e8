"""`search` beside grep and ripgrep."""

import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path

from tests.bench.measure import show, target, timed
from tests.support.library import cache_of, until_steady
from tests.support.records import append, prompt, reply, tool_result


def search(home):
    """2 GB in 2,000 sessions, of which 2% is conversation, in the page cache; then 20 GB of hard links"""
    paths = _sessions(home)
    ours = [*home.command, "search", "--ids"]
    grep, ripgrep = ([*program, "zebrafish", home.root] for program in (["grep", "-rilF"], ["rg", "-ilF"]))

    def seconds(command, matches, runs=3):
        def once():
            found = subprocess.run(command, env=home.env, capture_output=True, check=True).stdout.split()
            assert len(found) == matches, f"{command} found {len(found)}"

        return statistics.median(timed(once) for _ in range(runs))

    def compare(name, took, peer, most):
        show(f"{took:.2f} s against {peer:.2f} s")
        target(name, took / peer, most)

    compare("first search / grep -i", seconds([*ours, "zebrafish"], 20, runs=1), seconds(grep, 20), 12)
    show(f"the index has {sum(file.stat().st_size for file in cache_of(home).iterdir()) / 1e6:.0f} MB")
    if not shutil.which("rg"):
        return
    peer = seconds(ripgrep, 20)
    compare("later search / ripgrep -i", seconds([*ours, "zebrafish"], 20), peer, 1.5)
    compare(
        "a word in every session / ripgrep -i for a rare one", seconds([*ours, "importer"], 2000), peer, 2.5
    )

    for path in paths * 9:
        os.link(path, home.session(path.parent.name))
    until_steady(home)
    show(f"first search of 20 GB: {seconds([*ours, 'zebrafish'], 200, runs=1):.0f} s")
    compare(
        "later search / ripgrep -i, at 20 GB", seconds([*ours, "zebrafish"], 200), seconds(ripgrep, 200), 0.7
    )
    target("its peak MB", _peak_megabytes(home, "search", "--ids", "zebrafish"), 100)


def _sessions(home):
    """Every record has an id of its own, since the conversation leaves out one that comes again."""
    source, chance = Path(random.__file__).read_text(), random.Random(0)
    words = source.split()
    paths = [home.session(f"-project-{number % 200}") for number in range(2000)]
    for number, path in enumerate(paths):
        texts = (" ".join(chance.choices(words, k=30)) for _ in range(100))
        turns = (
            row for text in texts for row in (prompt(text[:60]), reply(text), tool_result(source[:8500]))
        )
        append(path, *turns, prompt("the Zebrafish importer" if number % 100 == 0 else "the importer"))
    os.sync()
    until_steady(home)
    return paths


def _peak_megabytes(home, *arguments):
    """The command reports it, since the figure that `wait4` gives begins at the size of this process."""
    home.patch(
        "import atexit, os\natexit.register(lambda: os.system(f'grep VmHWM /proc/{os.getpid()}/status'))"
    )
    return int(home.cli(*arguments).stdout.split("VmHWM:")[1].split()[0]) / 1024
