"""Keeps text from a transcript harmless, and writes times one way."""

import itertools
import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

_Item = TypeVar("_Item")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_SURROGATE = re.compile("[\ud800-\udfff]")
# What a terminal or a line-oriented reader would act on: controls, line separators, direction overrides.
_ACTIVE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_WORD = re.compile(r"\S+")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:(?:[\\/]|$)|\\\\")


def clean(text: str) -> str:
    """Text that UTF-8, SQLite and the environment can all carry."""
    return text if text.isprintable() else _SURROGATE.sub("\ufffd", text.replace("\0", ""))


def one_line(text: str) -> str:
    """Inert text on a single line: control characters are spelled out, as in `\\n` and `\\x1b`."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), clean(text))


def inert(text: str) -> str:
    """Like `one_line`, but keeps the line breaks."""
    return "\n".join(map(one_line, text.split("\n")))


def is_windows_path(path: str) -> bool:
    """True for a path with a drive letter, and for a network share."""
    return _WINDOWS_PATH.match(path) is not None


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def first_words(text: str, most: int) -> str:
    """The beginning of a text of any size, on one line of at most `most` characters."""
    words = (word[0][: most + 1] for word in itertools.islice(_WORD.finditer(text), most))
    return shorten(" ".join(words), most)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def at_most(most: int, items: Sequence[_Item], describe: Callable[[_Item], str]) -> list[str]:
    """Describes the first items, and then says how many more there are."""
    return [*map(describe, items[:most]), *([f"and {len(items) - most} more"] if items[most:] else [])]


def json_line(value: object) -> str:
    """JSON that is one inert line, with other scripts left readable."""
    text = _ENCODER.encode(value)
    return text if text.isprintable() else _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", clean(text))


def iso_time(seconds: float) -> str:
    """A time as Claude Code writes it: `2026-12-25T16:58:14.287Z`."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_time(time: str | float) -> str:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time)  # noqa: DTZ006
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def joined(*parts: str | None) -> str:
    return "  ".join(filter(None, parts))
