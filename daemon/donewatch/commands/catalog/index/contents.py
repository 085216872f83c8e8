"""What the index keeps of one file, and how that is read. It is made of the same messages as `show`."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import msgspec

from donewatch.claude import reading
from donewatch.claude.entries import LEFT_OUT
from donewatch.commands.catalog import scan
from donewatch.commands.catalog.stored import Summary
from donewatch.common.text import clean, first_words
from donewatch.kept.notes import content
from donewatch.kept.notes.markdown.document import tool_line
from donewatch.sessions import conversation
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.session import Outline

SEPARATOR = "\0"
"""It stands between messages. No word on a command line can hold it, so no match spans two."""
_PIECE_CHARACTERS = 1 << 18
_PROMPT_LENGTH = 120


class Piece(msgspec.Struct, array_like=True):
    """Some whole messages. A large conversation has several pieces, so that a search needs little memory."""

    is_tool_calls: bool
    text: bytes


class Contents(msgspec.Struct, array_like=True):
    summary: Summary
    pieces: list[Piece]
    is_excluded: bool
    lacks_text: bool
    """A message was too long to read."""


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def read(path: str, commands: Sequence[str], exclude: Sequence[str]) -> Contents:
    problems: list[str] = []
    outline = scan.read_outline(path, commands, complain=problems.append)
    is_private = bool(exclude) and is_excluded(exclude, scan.read_session(path, commands))
    with reading.opened(path) as file:
        pieces = list(_pieces(file, outline.title))
        prompt = (
            "" if outline.title else conversation.first_prompt(content.messages(file), _marker_name(outline))
        )
    problems = [clean(problem) for problem in problems]
    summary = Summary(
        outline, reading.last_active_at(path), clean(first_words(prompt, _PROMPT_LENGTH)), problems
    )
    lacks_text = any(LEFT_OUT.encode() in piece.text for piece in pieces) and bool(problems)
    return Contents(summary, pieces, is_private, lacks_text)


def _marker_name(outline: Outline) -> str | None:
    return outline.marker.name if outline.marker else None


def _pieces(file: BinaryIO, title: str | None) -> Iterator[Piece]:
    texts: dict[bool, list[str]] = {False: [], True: []}
    lengths = dict.fromkeys(texts, 0)
    for message in content.messages(file):
        if (is_call := message.kind in ("tool", "shell")) or message.is_searched:
            texts[is_call].append(tool_line(message) if is_call else message.text)
            lengths[is_call] += len(texts[is_call][-1])
            if lengths[is_call] > _PIECE_CHARACTERS:
                yield Piece(is_call, encode(SEPARATOR.join(texts[is_call])))
                texts[is_call], lengths[is_call] = [], 0
    texts[False] += [title] if title else []
    yield from (Piece(is_call, encode(SEPARATOR.join(rest))) for is_call, rest in texts.items() if rest)
