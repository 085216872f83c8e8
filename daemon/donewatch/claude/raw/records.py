"""What one record means. The format is Claude Code's own and changes, so little of it is required."""

import re
import unicodedata
from datetime import UTC, datetime
from itertools import takewhile
from typing import NamedTuple

from donewatch.claude.raw.decode import Record
from donewatch.common.text import clean

NOTE_BYTES = 16 << 10
TITLE_LENGTH = 200
FIELD_LENGTH = 4096

_MESSAGE = r"(?:<command-message>[^<]*</command-message>\s*)?"
_COMMAND = re.compile(
    rf"{_MESSAGE}<command-name>/(?P<name>[^<]+)</command-name>\s*{_MESSAGE}"
    rf"(?:<command-args>(?P<args>.*)</command-args>\s*{_MESSAGE})?",
    re.DOTALL,
)
_STOPPED_BY_HOOK = "Operation stopped by hook"
# The client writes these texts itself, in records that look like the user's.
_NOT_PROMPTS = (
    "<command-name>",  # Built-in commands put the name first.
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "[Request interrupted",
    "[Your previous response had no visible output",
    "Stop hook feedback:",
    _STOPPED_BY_HOOK,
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
    return _blocks(_message(record).get("content"))


def prompt_blocks(record: Record) -> list[Record]:
    """The content of a prompt, as blocks. Empty for every other record."""
    blocks = user_blocks(record) or _queued_blocks(record)
    has_file = any(block.get("type") in ("image", "document") for block in blocks)
    has_text = any(text and not text.startswith(_NOT_PROMPTS) for text in texts(blocks))
    return blocks if has_file or has_text else []


def _queued_blocks(record: Record) -> list[Record]:
    """A prompt that is typed while the model works can arrive as an attachment, with no `user` record."""
    queued = record.get("attachment")
    if record.get("type") != "attachment" or record.get("isSidechain") or not isinstance(queued, dict):
        return []
    is_prompt = (queued.get("type"), queued.get("commandMode")) == ("queued_command", "prompt")
    return _blocks(queued.get("prompt")) if is_prompt and not queued.get("isMeta") else []


def _blocks(content: object) -> list[Record]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return [] if any(block.get("type") == "tool_result" for block in blocks) else blocks


def texts(blocks: list[Record]) -> list[str]:
    return [b["text"] for b in blocks if b.get("type") == "text" and isinstance(b.get("text"), str)]


def typed_command(blocks: list[Record]) -> Typed | None:
    for text in texts(blocks):
        if match := _COMMAND.fullmatch(text):
            return Typed(clean(match["name"][:FIELD_LENGTH]), cut_note(match["args"] or ""))
    return None


def cut_note(note: str) -> str:
    return clean(note).encode()[:NOTE_BYTES].decode(errors="ignore")


def is_headless(record: Record) -> bool | None:
    """Whether `claude -p` or the SDK wrote it. None if it does not say."""
    entrypoint = field(record, "entrypoint")
    return None if entrypoint is None else entrypoint.startswith("sdk")


def is_idle_after(record: Record, was_idle: bool) -> bool:
    """Whether the model waits for the user after this record."""
    text = _first_text(record)
    if text.startswith(("<task-notification>", "Stop hook feedback:")):
        return False  # These set the model to work without a prompt.
    return was_idle or text.startswith("[Request interrupted")


def is_turn_end(record: Record) -> bool:
    if record.get("isSidechain"):
        return False
    if record.get("type") == "assistant":
        return _message(record).get("stop_reason") == "end_turn"
    is_timing = record.get("type") == "system" and record.get("subtype") == "turn_duration"
    return is_timing or is_stopped_by_hook(record)


def is_stopped_by_hook(record: Record) -> bool:
    """Whether it says that one of the client's own hooks has ended the turn."""
    if record.get("type") == "system":
        return record.get("preventContinuation") is True
    return _first_text(record).startswith(_STOPPED_BY_HOOK)


def _first_text(record: Record) -> str:
    return next(iter(texts(user_blocks(record))), "") if record.get("type") == "user" else ""


def tags(note: str) -> tuple[str, ...]:
    words = ("".join(takewhile(_fits_a_tag, word)).rstrip("-/.") for word in _TAG.findall(note))
    return tuple(dict.fromkeys(word for word in words if word))


def _fits_a_tag(character: str) -> bool:
    # `\w` would cut words in scripts that are written with combining marks.
    return character in "_-/." or unicodedata.category(character)[0] in "LMN"


def _message(record: Record) -> Record:
    message = record.get("message")
    return message if isinstance(message, dict) else {}
