"""`search` beside grep and ripgrep."""

import shutil
import statistics
import subprocess

from tests.bench.measure import history, show, target, timed
from tests.support.records import append, prompt


def search(home):
    """`search` of 2 GB in 2,000 transcripts, in the page cache; the median of 3"""
    for path in history(home, 2000, 100)[::100]:
        append(path, prompt("the Zebrafish importer is Flaky"))

    def seconds(command, matches):
        def once():
            found = subprocess.run(command, env=home.env, capture_output=True, check=True).stdout.split()
            assert len(found) == matches, f"{command} found {len(found)}"

        return statistics.median(timed(once) for _ in range(3))

    def ours(word, matches):
        took = seconds([*home.command, "search", word, "--ids"], matches)
        show(f"{word}, in {matches} sessions: {took:.2f} s")
        return took

    rare = ours("zebrafish", 20)
    target("a rare word / grep -i", rare / seconds(["grep", "-rilF", "zebrafish", home.root], 20), 1)
    if shutil.which("rg"):
        target("a rare word / ripgrep -i", rare / seconds(["rg", "-ilF", "zebrafish", home.root], 20), 3)
    # Searches that ignore case are often slow on letters that Unicode joins, as in "fl".
    target("a rare word with a ligature's letters / a rare word", ours("flaky", 20) / rare, 1.5)
    target("a word in every prompt / a rare word", ours("login", 2000) / rare, 5)
    target("a word in every tool output and nowhere else / a rare word", ours("getrandbits", 0) / rare, 10)
