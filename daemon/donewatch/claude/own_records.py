"""The lines that `donewatch mark` and `donewatch reopen` append to a transcript.

Claude Code ignores a record that has an unknown `type` and no `uuid`, so these have an `id` instead. Both
have the key `command-name`, so the byte search that finds typed commands finds them too.
"""

import json
import uuid

from donewatch.common.text import iso_time

MARK = "donewatch-mark"
REOPEN = "donewatch-reopen"


def line(kind: str, command: str, note: str, time: float, cwd: str | None, git_branch: str | None) -> bytes:
    """`kind` is `MARK` or `REOPEN`. For the latter, `command` is the one that is taken back."""
    record = {"type": kind, "id": str(uuid.uuid4()), "command-name": command, "note": note}
    place = {"timestamp": iso_time(time), "cwd": cwd, "gitBranch": git_branch}
    return json.dumps(record | {key: value for key, value in place.items() if value}).encode() + b"\n"
