"""The made-up sessions that the manual's picture and examples show."""

import os
from datetime import datetime, timedelta

from tests.support.records import append, marker, prompt, record, reply, title


def _edit(path):
    return record(
        "assistant", [{"type": "tool_use", "id": "t1", "name": "Edit", "input": {"file_path": path}}]
    )


_BETWEEN_RECORDS = timedelta(minutes=7)
_LOGIN = [
    title("Fix the login redirect"),
    prompt("Login sends me back to the login page. Why?"),
    _edit("/home/me/shop/auth/session.py"),
    reply("The session cookie was `SameSite=Strict`, so the redirect lost it. It is now `Lax`."),
    prompt("Is that safe?"),
    reply("Yes. A `Lax` cookie is still kept out of cross-site POSTs."),
]
_SESSIONS = {
    "3821dc0d 2026-12-21T16:40 shop": _LOGIN,
    "a47f90c2 2026-12-18T09:15 blog": [
        prompt("Why does the consent banner come back?"),
        reply("Its cookie is set for `/posts` only."),
    ],
    "5b1f0c3e 2026-12-15T14:02 shop": [
        title("Round invoice totals"),
        {
            "type": "pr-link",
            "prUrl": "https://github.com/me/shop/pull/41",
            "timestamp": "2026-12-15T13:50:00Z",
        },
        prompt("Totals are a cent off."),
        reply("Round each line, not the sum."),
        marker("#billing"),
    ],
    "c09e77d4 2026-12-09T11:30 shop": [
        title("Keep the cart for guests"),
        prompt("A cookie or Redis for the cart?"),
        marker(),
        prompt("One more thing: how long is it kept?"),
    ],
    "9d4e6a10 2026-12-01T10:05 blog": [prompt("Try a serif font."), reply("Done.")],
    "e6d2b815 2026-04-20T17:55 api archived": [
        title("Rate limit by user"),
        prompt("Take the user from the cookie."),
        marker(),
    ],
}


def write_sessions(home):
    """Gives the paths. The first is the session that the guide marks as done."""
    return [_write(home, description, rows) for description, rows in _SESSIONS.items()]


def _write(home, description, rows):
    start, time, workspace, *is_archived = description.split()
    root = home.default_archive / "projects" if is_archived else home.root
    path = root / f"-home-me-{workspace}/{start}-5b7e-4c1a-9f60-2d84a7c1e9b3.jsonl"
    end = datetime.fromisoformat(f"{time}Z")
    for position, row in enumerate(rows, 1):
        moment = end - (len(rows) - position) * _BETWEEN_RECORDS
        fields = {"timestamp": f"{moment:%Y-%m-%dT%H:%M}:00.000Z", "cwd": f"/home/me/{workspace}"}
        append(path, row | fields if "uuid" in row else row)
    os.utime(path, (end.timestamp(),) * 2)
    return path
