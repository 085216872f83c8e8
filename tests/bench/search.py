"""`search` beside grep and ripgrep."""

import asyncio
import os
import random
import shutil
import statistics
import string
import subprocess
import time
from functools import partial
from pathlib import Path
from unittest import mock

from tests.bench.measure import peak_and_seconds, show, target, timed
from tests.support.browser import opened
from tests.support.library import cache_of, until_steady
from tests.support.records import ago, append, prompt, reply, tool_result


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

    compare("first search / grep -i", seconds([*ours, "zebrafish"], 20, runs=1), seconds(grep, 20), 10)
    show(f"the index has {sum(file.stat().st_size for file in cache_of(home).iterdir()) / 1e6:.0f} MB")
    if not shutil.which("rg"):
        return
    peer = seconds(ripgrep, 20)
    later = seconds([*ours, "zebrafish"], 20)
    compare("later search / ripgrep -i", later, peer, 1.5)
    compare("with --fuzzy and a typo", seconds([*ours, "--fuzzy", "zebrafsih"], 20), peer, 1.5)
    compare(
        "a word in every session / ripgrep -i for a rare one", seconds([*ours, "importer"], 2000), peer, 2.5
    )

    tokens = (
        "".join(random.Random(0).choices(string.ascii_letters + string.digits, k=n)) for n in (20_000, 2000)
    )
    compare(
        "--fuzzy with a pasted token of 20,000 characters / of 2,000",
        *(timed(partial(home.cli, "search", "--ids", "--fuzzy", token)) for token in tokens),
        12,
    )

    large = home.session("-large")
    for _ in range(3):
        append(large, *_turns(random.Random(1), 10_000))
    assert large.stat().st_size > 300e6
    until_steady(home)
    seconds([*ours, "zebrafish"], 20, runs=1)

    def after_a_prompt():
        append(large, prompt("one more thing"))
        return seconds([*ours, "zebrafish"], 20, runs=1)

    took = statistics.median(after_a_prompt() for _ in range(3))
    compare("a search after a prompt was added to 300 MB / a later search", took, later, 1.5)
    large.unlink()

    for path in paths * 9:
        os.link(path, home.session(path.parent.name))
    until_steady(home)
    show(f"first search of 20 GB: {seconds([*ours, 'zebrafish'], 200, runs=1):.0f} s")
    later = seconds([*ours, "zebrafish"], 200)
    compare("later search / ripgrep -i, at 20 GB", later, seconds(ripgrep, 200), 0.5)
    with mock.patch.dict(os.environ, home.env):
        waits = asyncio.run(_waits_in_browse(home, "zebrafish importer"))
    show(f"the slowest key in browse took {max(waits):.2f} s")
    compare("from a key to new rows in browse / a later search", statistics.median(waits), later, 0.5)
    assert 17 <= len(home.json("report")) <= 20  # The oldest of the twenty are before the first whole day.
    took = statistics.median(timed(partial(home.cli, "report", "--csv")) for _ in range(3))
    compare("a week's report over 20,000 sessions / a later search", took, later, 2)
    for word, matches in (("date:2000-01..today", 200), ("file:cart.py", 0)):
        took = seconds([*ours, "--fuzzy", "zebrafish", word], matches)
        compare(f"a search with {word} / a later search", took, later, 2)
    target("the peak MB of that search", peak_and_seconds(home, "search", "--ids", "zebrafish")[0], 100)


def _sessions(home):
    chance = random.Random(0)
    paths = [home.session(f"-project-{number % 200}") for number in range(2000)]
    for number, path in enumerate(paths):
        last = prompt("the Zebrafish importer" if number % 100 == 0 else "the importer")
        day = {
            "timestamp": ago((number + 0.5) * 86400 * 7 / 20)
        }  # Twenty a week. Their links count as forks.
        append(path, *(row | day for row in (*_turns(chance, 100), last)))
    os.sync()
    until_steady(home)
    return paths


def _turns(chance, count):
    """Every record has an id of its own, since the conversation leaves out one that comes again."""
    source = Path(random.__file__).read_text()
    words = source.split()
    for text in (" ".join(chance.choices(words, k=30)) for _ in range(count)):
        yield from (prompt(text[:60]), reply(text), tool_result(source[:8500]))


async def _waits_in_browse(home, query):
    """The seconds from each key until the list has its rows and their passages."""
    async with opened(home.config, home.state) as screen:
        box, waits = screen.app.query_one("Input"), []
        for key in query:
            began = time.perf_counter()
            box.insert_text_at_cursor(key)
            while screen.app._searched.query != box.value:
                await asyncio.sleep(0.005)
            waits.append(time.perf_counter() - began)
            await screen.settle()
    return waits
