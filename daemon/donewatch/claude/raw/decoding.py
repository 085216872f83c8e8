"""Turns a line into records.

msgspec is quick, but only the standard `json` accepts the lone surrogate escapes that transcripts hold. The
whole records at either end of a damaged line are salvaged.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from donewatch.claude.raw.schema import Record, fitted

_USUAL_LINE = msgspec.json.Decoder(Record)
_DECODER = json.JSONDecoder()
_FILLER = re.compile("[\0\ufeff \t\r]*")
# In reversed text: a brace, or a quote that no backslash escapes.
_REVERSED_TOKEN = re.compile(r'[{}]|"(?:\\\\)*+(?!\\)')
_KEY_BEFORE = re.compile(r'"([\w-]+)"\s*:\s*$')
# These never hold an object, so one that follows them begins a new record.
_SCALAR_KEY = re.compile(
    r"cwd|effort|entrypoint|gitBranch|id|model|name|role|signature|slug|text|thinking|timestamp|uuid|version"
    r"|(?:sub)?type|is[A-Z_]\w+|stop_\w+|\w+(?:Id|ID|Mode|Ms|Source|Title|Type|UUID|Uuid|_id|_tier|_tokens)"
)


def decode(line: bytes) -> tuple[list[Record], bool]:
    """The line's whole records, and whether any of it was unreadable."""
    try:
        return [_USUAL_LINE.decode(line)], False
    except (ValueError, RecursionError):
        objects, is_damaged = json_objects(line)
    with suppress(RecursionError):
        return [fitted(values, Record) for values in objects], is_damaged
    return [], True


def json_objects(line: bytes) -> tuple[list[dict[str, Any]], bool]:
    """Like `decode`, but each record has all of its fields, as they are."""
    text = line.decode(errors="replace")
    records: list[dict[str, Any]] = []
    at = _skip_filler(text, 0)
    while at < len(text):
        try:
            value, at = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            return records + list(_trailing(text[at:], error.pos - at))[::-1], True
        except (ValueError, RecursionError):
            return records + list(_trailing(text[at:], 0))[::-1], True
        if isinstance(value, dict):
            records.append(value)
        at = _skip_filler(text, at)
    return records, False


def _skip_filler(text: str, at: int) -> int:
    match = _FILLER.match(text, at)
    return match.end() if match else at


def _trailing(text: str, torn_end: int) -> Iterator[dict[str, Any]]:
    """Whole records after a torn one, last first. The torn one is valid JSON up to `torn_end`."""
    backwards = text[::-1]
    at = _skip_filler(backwards, 0)
    while backwards.startswith("}", at) and (opening := _opening_brace(backwards, at)):
        start, end = len(text) - opening, len(text) - at
        key = _KEY_BEFORE.search(text, max(0, start - 100), start)
        nested = not _SCALAR_KEY.fullmatch(key[1]) if key else end <= torn_end
        if nested:
            return
        try:
            yield json.loads(text[start:end])
        except (ValueError, RecursionError):
            return
        at = _skip_filler(backwards, opening)


def _opening_brace(backwards: str, at: int) -> int | None:
    depth, in_string = 0, False
    for token in _REVERSED_TOKEN.finditer(backwards, at):
        if token[0].startswith('"'):
            in_string = not in_string
        elif not in_string:
            depth += 1 if token[0] == "}" else -1
            if depth == 0:
                return token.end()
    return None
