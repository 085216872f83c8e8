"""Structs as JSON text, for the columns that hold them."""

import json
import sqlite3
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")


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
