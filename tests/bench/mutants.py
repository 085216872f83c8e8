"""Breaks a copy of the product in places that carry the promise. A test must fail each time.

Usage: python -m tests.bench.mutants [WORDS OF A NAME]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.needs import PROJECT

# What is broken: the file, its text, the text put in its place, and the tests that must notice.
MUTANTS = {
    "an edited note is overwritten": ("notes/writer.py", "if latest.is_edited():", "if False:", "markdown"),
    "a stub replaces a note": ("notes/writer.py", "latest.messages > messages", "False", "markdown"),
    "a fence outlives its message": ("markdown/blocks.py", "if self._fence:", "if False:", "markdown"),
    "search misses an escaped word": ("catalog/word.py", "return int(at)", "pass", "catalog"),
    "search misses a ligature": ("catalog/word.py", "if is_odd else", "if False else", "catalog"),
    "a half line is dropped": ("transcript/lines.py", "self._partial += piece", "pass", "transcript"),
    "a subagent's prompt counts": ("transcript/records.py", '"isSidechain", ', "", "transcript"),
    "tags count mid-text": ("transcript/records.py", "_COMMAND.fullmatch", "_COMMAND.search", "transcript"),
    "a rewrite goes unnoticed": (
        "reading/reader.py",
        "zlib.crc32(buffer[:overlap]) != self._anchor",
        "False",
        "reading",
    ),
    "old markers fire": ("lifecycle/markers.py", 'return "pre-existing"', "pass", "reading"),
    "a fork's marker fires": ("lifecycle/markers.py", "if marker.forked or ", "if ", "reading"),
    "a fork can beat its parent": ("forks/resolver.py", "if len(rivals) > 1:", "if False:", "reading"),
    "a cut-off hook is forgotten": (
        "delivery/deliverer.py",
        "if delivery_id not in in_hand:",
        "if False:",
        "delivery/test_delivery.py",
    ),
    "a retry is overtaken": (
        "store/deliveries.py",
        "AND event < ? ",
        "AND -1 > ? ",
        "delivery/test_delivery.py",
    ),
    "a closed script waits for no copy": (
        "delivery/closed_scripts.py",
        "if other_hook.keeps_copy:",
        "if False:",
        "delivery/test_chains.py",
    ),
    "a live session counts as closed": (
        "lifecycle/closing.py",
        "if client.session_id in evidence.session_ids",
        "if False",
        "lifecycle/test_markers.py",
    ),
    "a vanished entry frees its session": (
        "lifecycle/clients.py",
        "if process.pid not in with_entry and",
        "if False and",
        "lifecycle/test_closing.py",
    ),
    "a prompt is new again when it is read again": (
        "store/ledger.py",
        "INSERT OR IGNORE INTO prompts",
        "REPLACE INTO prompts",
        "lifecycle/test_model.py",
    ),
    "a chain does not wait": (
        "delivery/guard.py",
        "for name in hook.after or ():",
        "for name in ():",
        "delivery/test_chains.py",
    ),
    "a starting daemon reads the state without a lock": (
        "store/database.py",
        'mode = "mode=rw"',
        'mode = "immutable=1"',
        "store/test_sharing.py",
    ),
    "one report of damage is believed": (
        "runtime/runner.py",
        "if not damage.is_confirmed(self.state):",
        "if False:",
        "store/test_sharing.py",
    ),
    "forget leaves its text in free pages": (
        "commands/forget.py",
        "if not erasing.erase_remains(store.db):",
        "if False:",
        "cli/test_forget.py",
    ),
    "a differing copy is overwritten": (
        "archive/folder.py",
        "not self._extends(copy, size, target)",
        "False",
        "archive",
    ),
    "an unplugged archive is made anew in the middle of a copy": (
        "archive/folder.py",
        "self._require_same_disk()\n        folder = self._projects",
        "folder = self._projects\n        folder.mkdir(exist_ok=True)",
        "archive/test_failures.py",
    ),
    "an archive that was used is made anew": (
        "hooks/copies.py",
        "if problem := self.why_it_is_gone():",
        "if problem := self.flag.unlink(missing_ok=True):",
        "archive/test_failures.py",
    ),
    "a copy may end on another disk than it began on": (
        "archive/folder.py",
        "not os.path.samestat(self._identity, self._projects.stat())",
        "False",
        "archive/test_failures.py",
    ),
    "a copy without its last record counts as whole": (
        "archive/writer.py",
        "is_whole=size == whole_size",
        "is_whole=True",
        "archive/test_nothing_is_lost.py",
    ),
    "a closed script starts on a copy that is out of date": (
        "delivery/closed_scripts.py",
        " or copy.fingerprint != hook.fingerprint(Path(seen.path))",
        "",
        "archive/test_nothing_is_lost.py",
    ),
    "a late side file goes unnoticed": (
        "archive/source.py",
        "digest.update(",
        "bytes(",
        "archive/test_nothing_is_lost.py",
    ),
    "a twin is removed without its side files": (
        "archive/writer.py",
        "for path, target in targets.items():",
        "for path, target in list(targets.items())[-1:]:",
        "archive/test_nothing_is_lost.py",
    ),
    "exclude is ignored on a retry": (
        "delivery/guard.py",
        "self._config.excludes(event.cwd, origin.began_in, *origin.directories)",
        "False",
        "cli/test_requests.py",
    ),
    "a failed commit keeps its cursors": (
        "runtime/daemon.py",
        'again."""\n        self._pipeline = None',
        'again."""',
        "e2e/test_faults.py",
    ),
}


def first_failure(file, old, new, tests):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(PROJECT / "daemon/donewatch", Path(folder, "donewatch")) / file
        assert source.read_text().count(old) == 1, f"{file} no longer holds {old!r} once"
        source.write_text(source.read_text().replace(old, new))
        command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", f"tests/{tests}"]
        environment = os.environ | {"PYTHONPATH": folder}
        said = subprocess.run(command, env=environment, cwd=PROJECT, capture_output=True, text=True).stdout
    return next(iter(re.findall(r"(?m)^FAILED ([^\s[]+)", said)), None)


failures = []
for name in [name for name in MUTANTS if " ".join(sys.argv[1:]) in name]:
    failures.append(first_failure(*MUTANTS[name]))
    print(f"{name}: {failures[-1] or 'NO TEST FAILED'}", flush=True)
sys.exit(not all(failures))
