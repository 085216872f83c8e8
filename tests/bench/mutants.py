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

from tests.bench.index_mutants import OF_THE_INDEX
from tests.support.needs import PROJECT

MODEL_OF_COPIES = "kept/archive/test_copies_are_there.py"
# What is broken: the file, its text, the text put in its place, and the tests that must notice.
MUTANTS = {
    "an edited note is overwritten": (
        "kept/notes/writer.py",
        "if latest.is_edited():",
        "if False:",
        "kept/notes",
    ),
    "a stub replaces a note": (
        "kept/notes/writer.py",
        "note.made_from.is_start_of(transcript)",
        "True",
        "kept/notes",
    ),
    "a fence outlives its message": (
        "kept/notes/markdown/blocks.py",
        "if self._fence:",
        "if False:",
        "kept/notes",
    ),
    "a half line is dropped": ("claude/lines.py", "self._partial += piece", "pass", "claude/test_lines.py"),
    "a subagent's words count": (
        "claude/raw/records.py",
        'record.get("isSidechain")',
        "False",
        "claude/test_messages.py",
    ),
    "tags count mid-text": (
        "claude/raw/user_input.py",
        "if command := _COMMAND.fullmatch",
        "if command := _COMMAND.search",
        "sessions/test_markers.py",
    ),
    "a rewrite goes unnoticed": (
        "pipeline/stage2_reading/reader.py",
        "zlib.crc32(buffer[:overlap]) != self._anchor",
        "False",
        "pipeline/stage2_reading",
    ),
    "old markers fire": (
        "sessions/age.py",
        "if typed.id in baseline_ids:",
        "if False:",
        "pipeline/stage2_reading",
    ),
    "a fork's marker fires": (
        "sessions/ownership.py",
        "if claim.is_forked:",
        "if False:",
        "pipeline/stage2_reading",
    ),
    "a parent's claim is forgotten": (
        "pipeline/stage4_lifecycle/markers.py",
        "reason: SkipReason) -> None:\n        self._owners.keep_claim(reading, marker)",
        "reason: SkipReason) -> None:",
        "sessions/test_ownership.py",
    ),
    "a visit closes before its parent is read": (
        "pipeline/stage4_lifecycle/timers.py",
        "if has_unread_files and",
        "if False and",
        "sessions/test_ownership.py",
    ),
    "a prompt's directory excludes nothing": (
        "sessions/transcript.py",
        "session.add_directory(entry.cwd)\n        yield",
        "yield",
        "sessions/test_exclusion.py",
    ),
    "a waiting copy takes in excluded work": (
        "pipeline/stage5_delivery/guard.py",
        "if not exclude:",
        "if True:",
        "sessions/test_exclusion.py",
    ),
    "a fork can beat its parent": (
        "pipeline/stage3_forks/resolver.py",
        "if len(rivals) > 1:",
        "if False:",
        "pipeline/stage2_reading",
    ),
    "a cut-off hook is forgotten": (
        "pipeline/stage5_delivery/deliverer.py",
        "if delivery_id not in under_way:",
        "if False:",
        "pipeline/stage5_delivery/test_delivery.py",
    ),
    "a retry is overtaken": (
        "kept/store/deliveries.py",
        "AND event < ? ",
        "AND -1 > ? ",
        "pipeline/stage5_delivery/test_delivery.py",
    ),
    "a closed script waits for no copy": (
        "pipeline/stage5_delivery/closed_scripts.py",
        "if other_hook.keeps_copy:",
        "if False:",
        "pipeline/stage5_delivery/test_chains.py",
    ),
    "a live session counts as closed": (
        "sessions/closing.py",
        "if client.session_id in evidence.session_ids",
        "if False",
        "pipeline/stage4_lifecycle/test_markers.py",
    ),
    "a vanished entry frees its session": (
        "pipeline/stage4_lifecycle/clients.py",
        "if process.pid not in with_entry and",
        "if False and",
        "pipeline/stage4_lifecycle/test_closing.py",
    ),
    "a prompt is new again when it is read again": (
        "kept/store/ledger.py",
        "INSERT OR IGNORE INTO prompts",
        "REPLACE INTO prompts",
        "pipeline/stage4_lifecycle/test_model.py",
    ),
    "a chain does not wait": (
        "pipeline/stage5_delivery/guard.py",
        "for name in hook.after or ():",
        "for name in ():",
        "pipeline/stage5_delivery/test_chains.py",
    ),
    "a starting daemon reads the state without a lock": (
        "kept/store/database.py",
        'mode = "mode=rw"',
        'mode = "immutable=1"',
        "kept/store/test_sharing.py",
    ),
    "one report of damage is believed": (
        "pipeline/runtime/runner.py",
        "if not damage.is_confirmed(self.state):",
        "if False:",
        "kept/store/test_sharing.py",
    ),
    "forget leaves its text in free pages": (
        "commands/forget.py",
        "if not erasing.erase_remains(store.db):",
        "if False:",
        "commands/test_forget.py",
    ),
    "a differing copy is overwritten": (
        "kept/archive/folder.py",
        "not self._extends(copy, size, target)",
        "False",
        "kept/archive",
    ),
    "an unplugged archive is made anew in the middle of a copy": (
        "kept/archive/folder.py",
        "self._require_same_disk()\n        folder = self._projects",
        "folder = self._projects\n        folder.mkdir(exist_ok=True)",
        "kept/archive/test_failures.py",
    ),
    "an archive that was used is made anew": (
        "hooks/copies.py",
        "if problem := self.why_it_is_gone():",
        "if problem := self.flag.unlink(missing_ok=True):",
        "kept/archive/test_failures.py",
    ),
    "a copy may end on another disk than it began on": (
        "kept/archive/folder.py",
        "not os.path.samestat(self._identity, self._projects.stat())",
        "False",
        "kept/archive/test_failures.py",
    ),
    "a short copy counts as whole": (
        "kept/archive/comparing.py",
        "size = copying.size_of(file)",
        "size = copying.size_of(file) // 2",
        MODEL_OF_COPIES,
    ),
    "a copy of the right size is believed": (
        "kept/archive/comparing.py",
        "return copying.begin_alike(source, copy, size, abort)",
        "return True",
        MODEL_OF_COPIES,
    ),
    "the guard overlooks side files": (
        "kept/archive/comparing.py",
        "name, path) for name, path in source.files)",
        "name, path) for name, path in source.files[:1])",
        MODEL_OF_COPIES,
    ),
    "a link counts as a copy": (
        "kept/archive/comparing.py",
        "not copying.is_same(c, path) and ",
        "",
        MODEL_OF_COPIES,
    ),
    "a copy that was never delivered is not required": (
        "pipeline/stage5_delivery/required_copies.py",
        "if not (is_discarded or waits_for_script):",
        "if copy and not (is_discarded or waits_for_script):",
        MODEL_OF_COPIES,
    ),
    "a hook that does not run on closed needs no copy": (
        "pipeline/stage5_delivery/required_copies.py",
        "self._config.copies_for(script.event).items()",
        "[(n, h) for n, h in self._config.hooks_for(script.event).items() if h.keeps_copy]",
        MODEL_OF_COPIES,
    ),
    "a disk that cannot be read counts as a copy": (
        "pipeline/stage5_delivery/disk_checks.py",
        "return False  # The hook then",
        "return True  # The hook then",
        MODEL_OF_COPIES,
    ),
    "any note counts as a copy": (
        "hooks/markdown.py",
        "note.made_from == whole",
        "True",
        MODEL_OF_COPIES,
    ),
    "a session may grow while its copies are checked": (
        "pipeline/stage5_delivery/disk_checks.py",
        " or hook.fingerprint(self.transcript) != self._fingerprints[name]",
        "",
        "pipeline/stage5_delivery/test_required_copies.py",
    ),
    "a late side file goes unnoticed": (
        "claude/session_files.py",
        "digest.update(",
        "bytes(",
        "kept/archive/test_contents.py",
    ),
    "a twin is removed without its side files": (
        "kept/archive/writer.py",
        "for path, target in targets.items():",
        "for path, target in list(targets.items())[-1:]:",
        "kept/archive/test_nothing_is_lost.py",
    ),
    "exclude is ignored on a retry": (
        "pipeline/stage5_delivery/guard.py",
        "verdict := self._check_exclusion(delivery)",
        "verdict := None",
        "commands/test_requests.py",
    ),
    "a failed commit keeps its cursors": (
        "pipeline/runtime/daemon.py",
        'again."""\n        self._pipeline = None',
        'again."""',
        "e2e/test_faults.py",
    ),
} | OF_THE_INDEX


def first_failure(file, old, new, tests):
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copytree(PROJECT / "daemon/donewatch", Path(folder, "donewatch")) / file
        assert source.read_text().count(old) == 1, f"{file} no longer holds {old!r} once"
        source.write_text(source.read_text().replace(old, new))
        command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", f"tests/{tests}"]
        environment = os.environ | {"PYTHONPATH": folder}
        said = subprocess.run(command, env=environment, cwd=PROJECT, capture_output=True, text=True).stdout
    return next(iter(re.findall(r"(?m)^FAILED ([^\s[]+)", said)), None)


if __name__ == "__main__":
    failures = []
    for name in [name for name in MUTANTS if " ".join(sys.argv[1:]) in name]:
        failures.append(first_failure(*MUTANTS[name]))
        print(f"{name}: {failures[-1] or 'NO TEST FAILED'}", flush=True)
    sys.exit(not all(failures))
