"""A job for calling a hook directly."""

import threading

from donewatch.hooks.base import Job
from donewatch.sessions.event import Event, SessionInfo

HOSTILE = "$(touch ran) `touch ran` '; touch ran; ' {cwd} %s <b>&amp; \x1b[2J\x9b\u2028\nsecond line"


def job(folder, kind="done", attempt=1, **fields):
    about = {"marker_id": "m", "session_id": "s", "transcript": "/t/s.jsonl", "command": "done"} | fields
    return Job(
        Event.of(SessionInfo(**about), kind, "2026-12-25T17:05:00.000Z"),
        attempt,
        folder,
        folder / "state",
        threading.Event(),
    )
