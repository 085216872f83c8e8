"""Looks for a typed `/done` that was not read as a marker, which means that the format has changed."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from donewatch.claude.raw import records
from donewatch.claude.raw.decode import Record, decode
from donewatch.claude.roots import Roots
from donewatch.commands.catalog import scan
from donewatch.commands.doctor.finding import Finding, ok, problem
from donewatch.common import files
from donewatch.common.places import tilde
from donewatch.common.text import count
from donewatch.config import Config

_RECENT_SECONDS = 14 * 86400
_MOST_FILES = 100
_END_BYTES = 2 << 20
# Records of these types only quote a command. It may never have run, or may have a marker of its own.
_QUOTING = ("api-request", "assistant", "attachment", "progress", "queue-operation", "summary", "last-prompt")
# Text that begins like this is output or context, and was not typed.
_OUTPUT = ("<local-command-", "<bash-", "<task-notification>", "<system-reminder>", "<ide_")


class Recent(NamedTuple):
    """A recently written transcript."""

    path: str
    modified_at: float

    def last_records(self, needle: re.Pattern[bytes]) -> Iterator[Record]:
        """The records near the end of the file whose line matches `needle`."""
        with suppress(OSError), open(files.open_regular(self.path)[0], "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _END_BYTES))
            for line in filter(needle.search, file.read(_END_BYTES).split(b"\n")):
                yield from decode(line)[0]


def recent_transcripts(config: Config) -> list[Recent]:
    found = scan.find((), config.roots, lambda _: None)
    newest = sorted((Recent(path, s.st_mtime) for path, s in found.items()), key=lambda r: -r.modified_at)
    return [recent for recent in newest[:_MOST_FILES] if recent.modified_at > time.time() - _RECENT_SECONDS]


def directories(recent: Iterable[Recent]) -> set[Path]:
    """The directories in which the user has recently worked."""
    needle = re.compile(b'"cwd"')
    found = (
        next(filter(None, (records.field(r, "cwd") for r in t.last_records(needle))), None) for t in recent
    )
    return {Path(cwd) for cwd in found if cwd and os.path.isabs(cwd)}


def latest_version(recent: list[Recent]) -> str | None:
    """The version of the client that last wrote to a transcript."""
    for transcript in recent:
        found = [records.field(r, "version") for r in transcript.last_records(re.compile(b'"version"'))]
        if version := next(filter(None, reversed(found)), None):
            return version
    return None


def check(config: Config, recent: list[Recent]) -> Iterator[Finding]:
    roots = Roots(config.roots)
    for name in config.commands:
        for transcript in recent:
            root = roots.holding(transcript.path)
            file = root.command_file(name) if root else None
            installed_at = file.stat().st_mtime if file and file.exists() else 0
            if root and root.missing_commands([name]):
                installed_at = float("inf")  # The `command` check reports this.
            if shape := _missed(transcript, name, installed_at):
                yield problem(
                    "format",
                    f"format drift: a /{name} in {tilde(transcript.path)} was not read as a marker ({shape})",
                    "Claude Code may have changed how it writes commands: upgrade donewatch.",
                )
                return
    yield ok("format", f"no missed marker in {count(len(recent), 'recent transcript')}")


def _missed(transcript: Recent, name: str, installed_at: float) -> str | None:
    """Describes how the command is written if it appears after the file's last marker, or returns None."""
    plain = re.compile(rf"/{re.escape(name)}(\s|$)")
    shape, has_own_record = None, False
    needle = re.compile(
        b"|".join(re.escape(word) for word in (name.encode(), json.dumps(name)[1:-1].encode()))
    )
    for record in transcript.last_records(needle):
        typed_at = records.timestamp(record) or transcript.modified_at
        blocks = records.user_blocks(record)
        if typed := records.typed_command(blocks):
            if typed.name == name:
                shape, has_own_record = None, True
        elif any(map(plain.match, records.texts(blocks))):
            has_own_record = True
            # The client writes a command as plain text until its file is installed.
            if typed_at >= max(installed_at, time.time() - _RECENT_SECONDS):
                shape = "it is plain text"
        elif _has_unknown_shape(record, name) and typed_at > time.time() - _RECENT_SECONDS:
            shape = "its record has an unknown shape"
        elif (
            plain.match(records.field(record, "lastPrompt") or "")
            and not has_own_record
            and typed_at >= installed_at
        ):
            shape = shape or "only `last-prompt` shows it"
    return shape


def _has_unknown_shape(record: Record, name: str) -> bool:
    if (
        str(record.get("type")).startswith(_QUOTING)
        or record.get("isSidechain")
        or record.get("isCompactSummary")
    ):
        return False
    # Look for a text that consists of tags, where one tag or attribute holds only the command's name.
    named = re.compile(rf"""[>"]/?{re.escape(name)}[<" ]""")
    return record.get("isMeta") is not True and any(
        text.startswith("<") and text.endswith(">") and not text.startswith(_OUTPUT) and named.search(text)
        for text in map(str.strip, _texts(record))
    )


def _texts(value: object, depth: int = 4) -> Iterator[str]:
    """The strings of a record, wherever a new format might put them, apart from tools' output."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list):
        for item in value:
            yield from _texts(item, depth - 1)
    elif depth and isinstance(value, dict) and value.get("type") != "tool_result":
        for key in value.keys() - {"toolUseResult"}:
            yield from _texts(value[key], depth - 1)
