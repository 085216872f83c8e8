"""Structs as JSON text, for the columns that hold them."""

import json
import sqlite3
from contextlib import suppress
from typing import TypeVar

import msgspec

from donewatch.sessions import describe
from donewatch.sessions.event import Event, SessionInfo

T = TypeVar("T")
Info = TypeVar("Info", bound=SessionInfo)

INFO_COLUMNS: dict[tuple[str, str], type[SessionInfo]] = {
    ("events", "body"): Event,
    ("markers", "about"): SessionInfo,
    ("skips", "about"): SessionInfo,
}
"""The tables and columns that hold a description of a session."""


def pack(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # Only the slower `json` can spell a path whose bytes are not UTF-8.
        return json.dumps(msgspec.to_builtins(value))


def unpack(text: str, kind: type[T]) -> T:
    with suppress(TypeError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(text, type=kind)
    try:
        return msgspec.convert(json.loads(text), kind)
    except (TypeError, ValueError, msgspec.DecodeError) as error:
        raise sqlite3.DatabaseError(f"a stored {kind.__name__} is unreadable") from error


def unpack_info(text: str, kind: type[Info], began_in: str | None = None) -> Info:
    """Fills in the fields that format 1 did not store, as far as they follow from the rest."""
    info = unpack(text, kind)
    if info.workspace is not None or '"workspace":' in text:
        return info
    state = "reopened" if getattr(info, "event", None) == "reopened" else "done"
    return msgspec.structs.replace(info, state=state, workspace=describe.workspace(began_in or info.cwd))
