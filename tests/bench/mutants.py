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

from tests.bench.catalog_mutants import OF_THE_CATALOG
from tests.bench.index_mutants import OF_THE_INDEX
from tests.bench.update_mutants import OF_THE_UPDATES
from tests.support.needs import PROJECT

MODEL_OF_COPIES = "archive/test_copies_are_there.py"
# What is broken: the file, its text, the text put in its place, and the tests that must notice.
MUTANTS = {
    "an edited note is overwritten": (
        "notes/writer.py",
        "if latest.is_edited():",
        "if False:",
        "notes",
    ),
    "a stub replaces a note": (
        "notes/writer.py",
        "note.made_from.is_in(transcript, join)",
        "True",
        "notes",
    ),
    "a fence outlives its message": (
        "notes/blocks.py",
        "if self._fence:",
        "if False:",
        "notes",
    ),
    "a half line is dropped": (
        "claude/lines.py",
        "self._partial += piece",
        "pass",
        "claude/test_lines.py",
    ),
    "a subagent's words count": (
        "claude/raw/records.py",
        "record.is_sidechain:\n        return Entry",
        "False:\n        return Entry",
        "claude/test_messages.py",
    ),
    "tags count mid-text": (
        "claude/raw/user_input.py",
        "if command := _COMMAND.fullmatch",
        "if command := _COMMAND.search",
        "sessions/test_markers.py",
    ),
    "a rewrite goes unnoticed": (
        "watch/reader.py",
        "zlib.crc32(buffer[:overlap]) != self._anchor",
        "False",
        "watch",
    ),
    "old markers fire": (
        "sessions/age.py",
        "if typed.id in baseline_ids:",
        "if False:",
        "watch",
    ),
    "a fork's marker fires": (
        "sessions/ownership.py",
        "if claim.is_forked:",
        "if False:",
        "watch",
    ),
    "a parent's claim is forgotten": (
        "events/markers.py",
        "reason: SkipReason) -> None:\n        self._owners.keep_claim(reading, marker)",
        "reason: SkipReason) -> None:",
        "sessions/test_ownership.py",
    ),
    "a visit closes before its parent is read": (
        "daemon/looks.py",
        "if has_unread_files and",
        "if False and",
        "sessions/test_ownership.py",
    ),
    "a prompt's directory excludes nothing": (
        "sessions/transcript.py",
        "session.add_directory(entry.cwd)\n        if entry.git_branch",
        "if entry.git_branch",
        "sessions/test_exclusion.py",
    ),
    "a waiting copy takes in excluded work": (
        "delivery/guard.py",
        "if not exclude:",
        "if True:",
        "sessions/test_exclusion.py",
    ),
    "a fork can beat its parent": (
        "watch/forks.py",
        "if len(rivals) > 1:",
        "if False:",
        "watch",
    ),
    "a cut-off hook is forgotten": (
        "delivery/deliverer.py",
        "if delivery_id not in under_way:",
        "if False:",
        "delivery/test_delivery.py",
    ),
    "a retry is overtaken": (
        "state/deliveries.py",
        "AND event < ? ",
        "AND -1 > ? ",
        "delivery/test_delivery.py",
    ),
    "a closed script waits for no copy": (
        "delivery/guard.py",
        "if other_hook.keeps_copy:",
        "if False:",
        "delivery/test_chains.py",
    ),
    "a live session counts as closed": (
        "sessions/closing.py",
        "if client.session_id in evidence.session_ids",
        "if False",
        "events/test_markers.py",
    ),
    "a vanished entry frees its session": (
        "events/clients.py",
        "if process.pid not in with_entry and",
        "if False and",
        "events/test_closing.py",
    ),
    "a prompt is new again when it is read again": (
        "state/ledger.py",
        "INSERT OR IGNORE INTO prompts",
        "REPLACE INTO prompts",
        "events/test_model.py",
    ),
    "a chain does not wait": (
        "delivery/guard.py",
        "for name in hook.after or ():",
        "for name in ():",
        "delivery/test_chains.py",
    ),
    "a starting daemon reads the state without a lock": (
        "state/database.py",
        'mode = "mode=rw"',
        'mode = "immutable=1"',
        "state/test_sharing.py",
    ),
    "one report of damage is believed": (
        "daemon/runner.py",
        "if not damage.is_confirmed(self.state):",
        "if False:",
        "state/test_sharing.py",
    ),
    "forget leaves its text in free pages": (
        "actions/forget.py",
        "if not erasing.erase_remains(store.db):",
        "if False:",
        "actions/test_forget.py",
    ),
    "a differing copy is overwritten": (
        "archive/writer.py",
        "not self.extends(copy, size, target)",
        "False",
        "archive",
    ),
    "an unplugged archive is made anew in the middle of a copy": (
        "archive/writer.py",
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
        "archive/writer.py",
        "not os.path.samestat(self._identity, self._projects.stat())",
        "False",
        "archive/test_failures.py",
    ),
    "a short copy counts as whole": (
        "archive/comparing.py",
        "if status.st_size < file.status.st_size:\n        return False",
        "if status.st_size < file.status.st_size:\n        return True",
        MODEL_OF_COPIES,
    ),
    "a copy of the right size is believed": (
        "archive/comparing.py",
        "if copying.begin_alike(source, copy, size, heartbeat):",
        "if True:",
        MODEL_OF_COPIES,
    ),
    "the guard overlooks side files": (
        "archive/comparing.py",
        "source) for file in source.files())",
        "source) for file in source.files()[:1])",
        MODEL_OF_COPIES,
    ),
    "a link counts as a copy": (
        "archive/comparing.py",
        "return not is_live",
        "return True",
        MODEL_OF_COPIES,
    ),
    "a copy that was never delivered is not required": (
        "delivery/required_copies.py",
        "if not (is_discarded or waits_for_script):",
        "if copy and not (is_discarded or waits_for_script):",
        MODEL_OF_COPIES,
    ),
    "a hook that does not run on closed needs no copy": (
        "delivery/required_copies.py",
        "self._config.copies_for(script.event).items()",
        "[(n, h) for n, h in self._config.hooks_for(script.event).items() if h.keeps_copy]",
        MODEL_OF_COPIES,
    ),
    "a disk that cannot be read counts as a copy": (
        "delivery/required_copies.py",
        "missing, live_stamps = list(hooks),",
        "missing, live_stamps = [name for name in hooks if hooks[name].writes_to().exists()],",
        MODEL_OF_COPIES,
    ),
    "any note counts as a copy": (
        "hooks/markdown.py",
        "note.made_from == whole",
        "True",
        MODEL_OF_COPIES,
    ),
    "a session may grow while its copies are checked": (
        "delivery/required_copies.py",
        " or live_stamps != _live_stamps(transcript)",
        "",
        "delivery/test_required_copies.py",
    ),
    "a late side file goes unnoticed": (
        "claude/session_files.py",
        "for file in self.files()]",
        "for file in self.files()[:1]]",
        "archive/test_contents.py",
    ),
    "a twin is removed without its side files": (
        "archive/writer.py",
        "for path, target in targets.items():",
        "for path, target in list(targets.items())[-1:]:",
        "archive/test_nothing_is_lost.py",
    ),
    "exclude is ignored on a retry": (
        "delivery/guard.py",
        "verdict := self._check_exclusion(delivery)",
        "verdict := None",
        "actions/test_requests.py",
    ),
    "a failed commit keeps its cursors": (
        "daemon/main_loop.py",
        'again."""\n        self._pipeline = None',
        'again."""',
        "e2e/test_faults.py",
    ),
}
MUTANTS |= OF_THE_CATALOG | OF_THE_INDEX | OF_THE_UPDATES


def misfits():
    """The mutants whose text the source no longer holds exactly once, or whose tests have moved."""
    return [
        name
        for name, (file, old, _, tests) in MUTANTS.items()
        if (PROJECT / "daemon/donewatch" / file).read_text().count(old) != 1
        or not (PROJECT / "tests" / tests).exists()
    ]


def first_failure(file, old, new, tests):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(PROJECT / "daemon/donewatch", Path(folder, "donewatch")) / file
        source.write_text(source.read_text().replace(old, new))
        command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", f"tests/{tests}"]
        command.append("--hypothesis-profile=first-failure")
        environment = os.environ | {"PYTHONPATH": folder}
        said = subprocess.run(command, env=environment, cwd=PROJECT, capture_output=True, text=True).stdout
    return next(iter(re.findall(r"(?m)^FAILED ([^\s[]+)", said)), None)


if __name__ == "__main__":
    if stale := misfits():
        sys.exit(f"These mutants no longer fit the source. Bring them up to date: {'; '.join(stale)}")
    failures = []
    for name in [name for name in MUTANTS if " ".join(sys.argv[1:]) in name]:
        failures.append(first_failure(*MUTANTS[name]))
        print(f"{name}: {failures[-1] or 'NO TEST FAILED'}", flush=True)
    sys.exit(not all(failures))
