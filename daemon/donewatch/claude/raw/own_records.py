"""The records that `donewatch mark` and `donewatch reopen` append to a transcript.

Claude Code ignores a record that has an unknown `type` and no `uuid`, so these have an `id` instead. Both
have the key `command-name`, so the byte search that finds typed commands finds them too.
"""

import json
from typing import Literal, NamedTuple

from donewatch.claude.raw import records
from donewatch.claude.raw.decode import Record

Action = Literal["mark", "reopen"]

_ACTIONS: dict[str, Action] = {"donewatch-mark": "mark", "donewatch-reopen": "reopen"}


class OwnRecord(NamedTuple):
    action: Action
    id: str
    command: str
    """The command to mark the session with, or the one that is taken back."""
    note: str = ""


def read(record: Record) -> OwnRecord | None:
    action = _ACTIONS.get(records.field(record, "type") or "")
    if action is None:
        return None
    record_id, command = records.field(record, "id"), records.field(record, "command-name")
    note = records.cut_note(records.field(record, "note", records.NOTE_BYTES) or "")
    return OwnRecord(action, record_id, command, note) if record_id and command else None


def line(own: OwnRecord, timestamp: str, cwd: str | None, git_branch: str | None) -> bytes:
    record = {"type": f"donewatch-{own.action}", "id": own.id, "command-name": own.command, "note": own.note}
    place = {"timestamp": timestamp, "cwd": cwd, "gitBranch": git_branch}
    return json.dumps(record | {key: value for key, value in place.items() if value}).encode() + b"\n"
