"""Checks that changes under each root reach the daemon at once."""

import os
from collections.abc import Iterator
from pathlib import Path

from donewatch.claude.folders import is_named_as_a_root
from donewatch.claude.roots import Roots
from donewatch.commands.doctor.finding import Finding, note, ok, problem
from donewatch.common import mounts
from donewatch.common.places import tilde
from donewatch.config import SWEEP_SECONDS, Config
from donewatch.kept.store.lock import DaemonInfo

_LIMITS = (Path("/proc/sys/fs/inotify/max_user_watches"), Path("/proc/sys/user/max_inotify_watches"))
_QUICK_SWEEP_SECONDS = 5


def roots(config: Config, running: DaemonInfo | None) -> Iterator[Finding]:
    folders = [root.folder for root in Roots(config.roots).distinct]
    for folder in folders:
        yield _root(folder, config.sweep_seconds or SWEEP_SECONDS)
    if running and (trouble := running.problems.get("watch")):
        yield problem("inotify", "the daemon gets no file events, so hooks may come late", f"{trouble}.")
    elif limit := _watch_limit():
        needed = sum(1 for folder in folders for _ in os.walk(folder))
        text = f"the roots need {needed:,} of {limit:,} inotify watches"
        fix = f"Run `sudo sysctl fs.inotify.max_user_watches={max(needed * 4, 524288)}`."
        yield problem("inotify", text, fix) if needed > limit * 0.9 else ok("inotify", text)


def _root(folder: str, sweep_seconds: float) -> Finding:
    if not os.path.isdir(folder):
        if os.path.isdir(os.path.dirname(folder)) and is_named_as_a_root(folder):
            return note("root", f"{tilde(folder)} will appear with Claude Code's first session")
        return problem(
            "root",
            f"{tilde(folder)} is missing",
            "Start Claude Code once, correct `roots`, or mount its disk.",
        )
    if not os.access(folder, os.R_OK | os.X_OK):
        return problem("root", f"{tilde(folder)} cannot be read", "Correct its owner or its mode.")
    kind = mounts.silent_file_system(folder)
    if kind and sweep_seconds > _QUICK_SWEEP_SECONDS:
        delay = f"hooks come up to {sweep_seconds:g} s late"
        text = f"{tilde(folder)} is on {kind}, which sends no file events, so {delay}"
        return problem("root", text, "Set `sweep_seconds = 2` in the config.")
    return ok("root", tilde(folder))


def _watch_limit() -> int | None:
    return min((int(path.read_text()) for path in _LIMITS if path.exists()), default=None)
