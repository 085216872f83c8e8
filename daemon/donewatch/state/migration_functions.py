"""The functions that the steps in `migrations/` call, for what SQL alone cannot do."""

import json
import os
import sqlite3
from typing import Any

from donewatch.claude import names
from donewatch.sessions import describe


def register(db: sqlite3.Connection) -> None:
    for function in (with_workspace, all_directories, is_transcript):
        db.create_function(function.__name__, -1, function)


def with_workspace(text: str, began_in: str | None) -> str:
    if not (info := _decoded(text)) or "workspace" in info:
        return text
    state = "reopened" if info.get("event") == "reopened" else "done"
    return json.dumps(info | {"state": state, "workspace": describe.workspace(began_in or info.get("cwd"))})


def all_directories(body: str, began_in: str | None, stored: str | None) -> str:
    cwd = (_decoded(body) or {}).get("cwd")
    known = (began_in or cwd, cwd, *(_decoded(stored) or ()))
    return json.dumps(list(dict.fromkeys(directory or "" for directory in known)))


def is_transcript(path: bytes) -> bool:
    return names.is_transcript(os.path.basename(os.fsdecode(path)))


def _decoded(text: str | None) -> Any:
    """None for a garbled value. It is left as it is, so that reading it shows the damage as damage."""
    try:
        return json.loads(text or "null")
    except ValueError:
        return None
