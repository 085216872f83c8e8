"""Turns a line into JSON records, and takes values out of them.

msgspec is quick, but only the standard `json` accepts the lone surrogate escapes that transcripts hold. The
whole records at either end of a damaged line are salvaged. The format changes, so a missing or odd value is
no error.
"""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from donewatch.text import clean

Record = dict[str, Any]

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

LONGEST = 4096
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def decode(line: bytes) -> tuple[list[Record], bool]:
    """The line's whole records, and whether any of it was unreadable."""
    try:
        return [_USUAL_LINE.decode(line)], False
    except (ValueError, RecursionError):
        text = line.decode(errors="replace")
    records: list[Record] = []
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


def _trailing(text: str, torn_end: int) -> Iterator[Record]:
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


def short_text(record: Record, key: str, length: int = LONGEST) -> str | None:
    """A name, an id or a path: cleaned, and cut to a length that is safe to store."""
    value = record.get(key)
    return (clean(value[:length]) or None) if isinstance(value, str) else None


def whole_text(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def nested(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def timestamp(record: Record, key: str = "timestamp") -> float | None:
    try:
        time = datetime.fromisoformat(record[key])
    except (KeyError, TypeError, ValueError):
        return None
    seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return seconds if 0 <= seconds < _LAST_TIME else None


def blocks(content: object) -> list[Record]:
    """A message's content, which is either a string or a list of blocks."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def texts(content: list[Record]) -> list[str]:
    return [b["text"] for b in content if b.get("type") == "text" and isinstance(b.get("text"), str)]


def first_text(content: list[Record]) -> str:
    return next(iter(texts(content)), "") if content else ""
