"""What the index keeps of one file, and how that is read. It is made of the same messages as `show`."""

import itertools
import os
import time
from collections.abc import Iterator

import msgspec

from donewatch.catalog import outlines, standing
from donewatch.catalog.outlines import Summary
from donewatch.claude import reading
from donewatch.claude.entries import LEFT_OUT, Message
from donewatch.disk import files
from donewatch.notes import content
from donewatch.notes.document import tool_line
from donewatch.sessions import conversation
from donewatch.sessions.session import Outline
from donewatch.text import clean, first_words

SEPARATOR = "\0"
"""It stands between messages. No word on a command line can hold it, so no match spans two."""
_CHUNK_CHARACTERS = 1 << 18
_PROMPT_LENGTH = 120
_COARSEST_GRAIN = 2.0
"""Some file systems keep times in whole seconds, and FAT in even ones."""


class TextChunk(msgspec.Struct, array_like=True):
    """Some whole messages. A large conversation has several chunks, so that a search needs little memory."""

    is_tool_calls: bool
    text: bytes


class FileFacts(msgspec.Struct, array_like=True):
    """What every search needs to know of every file."""

    stamp: int | None
    """None if the file could have changed, and still have the stamp with which it was found."""
    directories: tuple[str, ...]
    """For the rule of exclusion. They are read only if the config excludes anything."""
    lacks_text: bool
    """A message was too long to read."""


class Contents(msgspec.Struct, array_like=True):
    facts: FileFacts
    summary: Summary
    chunks: list[TextChunk]


class ReadRequest(msgspec.Struct):
    """Which file to read, and how. The path is in bytes, since it need not be UTF-8."""

    path: bytes
    stamp: int
    commands: tuple[str, ...]
    needs_directories: bool


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def read(request: ReadRequest) -> Contents:
    path = os.fsdecode(request.path)
    is_steady = _is_steady(os.stat(path))
    problems: list[str] = []
    outline = outlines.read_outline(path, request.commands, complain=problems.append)
    with reading.opened(path) as file:
        prompt, messages = _with_first_prompt(content.messages(file), outline)
        chunks = list(_chunks(messages, outline.title))
    directories = (
        outlines.read_session(path, request.commands).directories if request.needs_directories else ()
    )
    summary = Summary(
        outline,
        standing.read_recency(path, request.commands),
        reading.last_active_at(path),
        prompt,
        [*map(clean, problems)],
    )
    lacks_text = bool(problems) and any(LEFT_OUT.encode() in chunk.text for chunk in chunks)
    stamp = request.stamp if is_steady and files.stamp_of(path) == request.stamp else None
    return Contents(FileFacts(stamp, tuple(directories), lacks_text), summary, chunks)


def _is_steady(status: os.stat_result) -> bool:
    """Whether a change from now on must give another stamp. One within the same tick of the clock may not."""
    grain = files.CLOCK_GRAIN if status.st_ctime_ns % 10**9 else _COARSEST_GRAIN
    return abs(time.time() - status.st_ctime) > grain + files.CLOCK_GRAIN


def _with_first_prompt(messages: Iterator[Message], outline: Outline) -> tuple[str, Iterator[Message]]:
    """The start of the first prompt, unless there is a title, and all the messages. None is parsed twice."""
    if outline.title:
        return "", messages
    ahead, messages = itertools.tee(messages)
    prompt = conversation.first_prompt(ahead, outline.marker.name if outline.marker else None)
    return clean(first_words(prompt, _PROMPT_LENGTH)), messages


def _chunks(messages: Iterator[Message], title: str | None) -> Iterator[TextChunk]:
    texts: dict[bool, list[str]] = {False: [], True: []}
    lengths = dict.fromkeys(texts, 0)
    for message in messages:
        if (is_call := message.kind in ("tool", "shell")) or message.is_searched:
            texts[is_call].append(tool_line(message) if is_call else message.text)
            lengths[is_call] += len(texts[is_call][-1])
            if lengths[is_call] > _CHUNK_CHARACTERS:
                yield TextChunk(is_call, encode(SEPARATOR.join(texts[is_call])))
                texts[is_call], lengths[is_call] = [], 0
    texts[False] += [title] if title else []
    yield from (TextChunk(is_call, encode(SEPARATOR.join(rest))) for is_call, rest in texts.items() if rest)
