"""Takes values out of a record. The format changes, so a missing or odd value is no error."""

from datetime import UTC, datetime

from donewatch.claude.raw.decode import Record
from donewatch.common.text import clean

LONGEST = 4096
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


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
