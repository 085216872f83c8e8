"""Checks the recent transcripts for signs that the client's format has changed."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import drift, parser, reading
from donewatch.claude.roots import Roots
from donewatch.commands.catalog import finder, scan
from donewatch.commands.doctor.finding import Finding, ok, problem
from donewatch.common.places import tilde
from donewatch.common.text import count
from donewatch.config import Config

_RECENT_SECONDS = 14 * 86400
_MOST_FILES = 100


class Recent(NamedTuple):
    """A recently written transcript."""

    path: str
    modified_at: float


def recent_transcripts(config: Config) -> list[Recent]:
    found = scan.in_roots(config.roots, finder.ignore)
    newest = sorted((Recent(path, s.st_mtime) for path, s in found.items()), key=lambda r: -r.modified_at)
    return [recent for recent in newest[:_MOST_FILES] if recent.modified_at > time.time() - _RECENT_SECONDS]


def directories(recent: Iterable[Recent]) -> set[Path]:
    """The directories in which the user has recently worked."""
    found = []
    for transcript in recent:
        with suppress(OSError), reading.opened(transcript.path) as file:
            found.append(next((e.cwd for e in reading.entries(file, parser.WITH_DIRECTORY) if e.cwd), None))
        if last := reading.last_activity(transcript.path):
            found.append(last.cwd)
    return {Path(cwd) for cwd in found if cwd and os.path.isabs(cwd)}


def latest_version(recent: list[Recent]) -> str | None:
    """The version of the client that last wrote to a transcript."""
    entries = (entry for t in recent for entry in reading.entries_from_the_end(t.path, parser.WITH_VERSION))
    return next((entry.client_version for entry in entries if entry.client_version), None)


def check(config: Config, recent: list[Recent]) -> Iterator[Finding]:
    roots, since = Roots(config.roots), time.time() - _RECENT_SECONDS
    for name in config.commands:
        for transcript in recent:
            root = roots.holding(transcript.path)
            file = root.command_file(name) if root else None
            installed_at = file.stat().st_mtime if file and file.exists() else 0
            if root and root.missing_commands([name]):
                installed_at = float("inf")  # The `command` check reports this.
            if shape := drift.missed_command(
                transcript.path,
                name,
                modified_at=transcript.modified_at,
                since=since,
                installed_at=installed_at,
            ):
                yield problem(
                    "format",
                    f"format drift: a /{name} in {tilde(transcript.path)} was not read as a marker ({shape})",
                    "Claude Code may have changed how it writes commands: upgrade donewatch.",
                )
                return
    for transcript in recent:
        if shape := drift.missed_words(transcript.path, modified_at=transcript.modified_at, since=since):
            yield problem(
                "format",
                f"format drift: {shape} in {tilde(transcript.path)} has an unknown shape",
                "`show`, `search` and the notes may miss what you typed there: upgrade donewatch.",
            )
            return
    yield ok("format", f"no missed marker in {count(len(recent), 'recent transcript')}")
