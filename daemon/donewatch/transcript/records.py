"""What one record means. The format is Claude Code's own and changes, so little of it is required."""

import re
import unicodedata
from datetime import UTC, datetime
from itertools import takewhile
from typing import NamedTuple

from donewatch.text import clean
from donewatch.transcript.decode import Record

NOTE_BYTES = 16 << 10
TITLE_LENGTH = 200
FIELD_LENGTH = 4096

_MESSAGE = r"(?:<command-message>[^<]*</command-message>\s*)?"
_COMMAND = re.compile(
    rf"{_MESSAGE}<command-name>/(?P<name>[^<]+)</command-name>\s*{_MESSAGE}"
    rf"(?:<command-args>(?P<args>.*)</command-args>\s*{_MESSAGE})?",
    re.DOTALL,
)
_NOT_FOR_THE_MODEL = (
    "<command-name>",  # built-in commands put the name first
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "[Request interrupted",
)
_TAG = re.compile(r"(?<![\w#&/])#([^\s#]+)")
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Typed(NamedTuple):
    """A slash command as the user typed it."""

    name: str
    note: str


def field(record: Record, key: str, length: int = FIELD_LENGTH) -> str | None:
    value = record.get(key)
    return (clean(value[:length]) or None) if isinstance(value, str) else None


def timestamp(record: Record) -> float | None:
    try:
        time = datetime.fromisoformat(record["timestamp"])
    except (KeyError, TypeError, ValueError):
        return None
    seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return seconds if 0 <= seconds < _LAST_TIME else None


def user_blocks(record: Record) -> list[Record]:
    """The content of a record that the user wrote, as blocks. Empty for every other record."""
    if record.get("type") != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return []
    content = _message(record).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return [] if any(block.get("type") == "tool_result" for block in blocks) else blocks


def texts(blocks: list[Record]) -> list[str]:
    return [b["text"] for b in blocks if b.get("type") == "text" and isinstance(b.get("text"), str)]


def typed_command(blocks: list[Record]) -> Typed | None:
    for text in texts(blocks):
        if match := _COMMAND.fullmatch(text):
            note = clean(match["args"] or "").encode()[:NOTE_BYTES].decode(errors="ignore")
            return Typed(clean(match["name"][:FIELD_LENGTH]), note)
    return None


def is_prompt(blocks: list[Record]) -> bool:
    return any(block.get("type") in ("image", "document") for block in blocks) or any(
        text and not text.startswith(_NOT_FOR_THE_MODEL) for text in texts(blocks)
    )


def is_idle_after(record: Record, blocks: list[Record], before: bool) -> bool:
    """Whether the model waits for the user. A task's notification sets it to work unasked."""
    first = next(iter(texts(blocks)), "")
    if first.startswith("<task-notification>"):
        return False
    return before or is_turn_end(record) or first.startswith("[Request interrupted")


def is_turn_end(record: Record) -> bool:
    if record.get("isSidechain"):
        return False
    if record.get("type") == "assistant":
        return _message(record).get("stop_reason") == "end_turn"
    return record.get("type") == "system" and record.get("subtype") == "turn_duration"


def tags(note: str) -> tuple[str, ...]:
    words = ("".join(takewhile(_fits_a_tag, word)).rstrip("-/.") for word in _TAG.findall(note))
    return tuple(dict.fromkeys(word for word in words if word))


def _fits_a_tag(character: str) -> bool:
    # `\w` would cut words in scripts that are written with combining marks.
    return character in "_-/." or unicodedata.category(character)[0] in "LMN"


def _message(record: Record) -> Record:
    message = record.get("message")
    return message if isinstance(message, dict) else {}
