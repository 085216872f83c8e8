"""`mark` and `reopen`. Each appends one record to the transcript, which the daemon reads like any other."""

import os
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from donewatch.claude.ending import read_ending
from donewatch.claude.raw import own_records
from donewatch.claude.raw.own_records import OwnRecord
from donewatch.commands import catalog
from donewatch.commands.catalog import finder
from donewatch.common.errors import UserError
from donewatch.common.text import iso_time
from donewatch.config import Config
from donewatch.kept.store import Store


def find_transcripts(config: Config, sessions: Sequence[str]) -> list[Path]:
    """It finds all of them before any is changed, so a wrong id marks nothing."""
    return list(dict.fromkeys(_live_transcript(config, given) for given in sessions))


def chosen_command(config: Config, name: str | None) -> str:
    if name is None:
        return "done" if "done" in config.commands else config.commands[0]
    if (name := name.removeprefix("/")) not in config.commands:
        raise UserError(
            f'"{name}" is not in `commands`, so it would mark nothing. Choose one of: '
            f"{', '.join(config.commands)}; or add it to `commands` in {config.file}."
        )
    return name


def mark(config: Config, state: Path, transcript: Path, command: str, note: str) -> None:
    ending = read_ending(transcript)
    cwd, branch = ending.cwd, ending.git_branch
    if cwd is None:
        session = catalog.describe_file(config, state, transcript, lambda _: None).session
        cwd, branch = session.began_in, session.first_branch
    record = OwnRecord("mark", str(uuid.uuid4()), command, note)
    _append(transcript, own_records.line(record, iso_time(time.time()), cwd, branch))


def reopen(config: Config, state: Path, transcript: Path) -> bool:
    """Returns False if the session was reopened already."""
    row = catalog.describe_file(config, state, transcript, lambda _: None)
    if row.marker is None:
        raise UserError(f"{row.info.session_id} is not marked, so there is nothing to take back.")
    if row.state == "done":
        # A record that is dated before the marker would be taken for an old one that was appended again.
        at = iso_time(max(time.time(), (row.marker.time or 0) + 0.002))
        record = OwnRecord("reopen", str(uuid.uuid4()), row.marker.name)
        _append(transcript, own_records.line(record, at, row.marker.cwd, row.marker.git_branch))
    return row.state == "done"


def has_ever_watched(state: Path) -> bool:
    """Before the daemon's first run, a mark is an old marker, and fires nothing."""
    with Store.reading(state) as store:
        return bool(store.cursors.watched_since())


def _live_transcript(config: Config, given: str) -> Path:
    try:
        found = finder.find_session(config, given, "roots")
    except UserError:
        found = finder.find_session(config, given, "both")  # This raises too, unless it is archived.
    if found.named and found.named.resolve() in map(Path.resolve, found.live):
        return found.named
    if found.live and not found.named:
        return found.live[0]
    advice = (
        f" Run `donewatch restore {found.session_id[:8]}` first." if found.archived and not found.live else ""
    )
    raise UserError(f"{given} is not a transcript in the roots.{advice}")


def _append(transcript: Path, line: bytes) -> None:
    """It is one write, so the line cannot be mixed up with one that the client appends at the same time."""
    with open(os.open(transcript, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        data = b"\n" + line if size and os.pread(file.fileno(), 1, size - 1) != b"\n" else line
        if file.write(data) < len(data):
            raise UserError(
                f"{transcript} could not be written to, as its disk is full. Make room and try again."
            )
