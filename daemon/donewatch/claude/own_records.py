"""The lines that `mark`, `reopen` and `browse` append to a transcript.

Claude Code ignores a record that has an unknown `type` and no `uuid`, so these have an `id` instead. All
have the key `command-name`, so the byte search that finds typed commands finds them too.
"""

import json
import uuid

from donewatch.text import iso_time

MARK = "donewatch-mark"
QUIET_MARK = "donewatch-quiet-mark"
NEW_NOTE = "donewatch-note"
REOPEN = "donewatch-reopen"


def line(
    kind: str,
    command: str,
    note: str,
    time: float,
    cwd: str | None,
    git_branch: str | None,
    done_at: float | None = None,
) -> bytes:
    """For a `REOPEN` or a `NEW_NOTE`, `command` is the marker's. Only a `QUIET_MARK` has `done_at`."""
    record = {"type": kind, "id": str(uuid.uuid4()), "command-name": command, "note": note}
    more = {
        "timestamp": iso_time(time),
        "doneAt": done_at and iso_time(done_at),
        "cwd": cwd,
        "gitBranch": git_branch,
    }
    return json.dumps(record | {key: value for key, value in more.items() if value}).encode() + b"\n"
