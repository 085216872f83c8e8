"""Finds the sessions whose prompts, replies, title or notes hold every one of some words."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import stringzilla

from donewatch.claude.lines import LINE_LIMIT
from donewatch.claude.raw.decode import decode
from donewatch.claude.raw.messages import messages
from donewatch.commands.catalog import finder, scan, threads
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.threads import Advance, Progress
from donewatch.commands.catalog.word import Word
from donewatch.common import files
from donewatch.config import Config

_TITLE_RECORDS = ("custom-title", "ai-title")
_CONTEXT_BEFORE = 30
_CONTEXT_AFTER = 120


class Match(NamedTuple):
    is_live: bool
    context: str
    """One of the words with the text around it, on one line."""


def search(
    config: Config, words: Sequence[Word], complain: Complain, progress: Progress, *, archived_only: bool
) -> dict[str, Match]:
    """The words may be in different messages of a session, and in different copies of it.

    Each match is under the path that stands for its session: the live one, else the best archived copy.
    """
    # A long word is likely to be rare, and a session that lacks one word is not read for the others.
    longest_first = sorted(words, key=lambda word: len(word.folded), reverse=True)
    live: Found = {} if archived_only else finder.live(config, complain)
    archived = finder.archived(config, complain)
    copies = {session_id: finder.newest_first(group) for session_id, group in finder.by_session(live).items()}
    for session_id, group in finder.by_session(archived).items():
        copies.setdefault(session_id, []).extend(finder.best_first(group))
    found = live | archived
    sizes = {paths[0]: sum(found[path].st_size for path in paths) for paths in copies.values()}

    def read(first: str, buffer: memoryview, advance: Advance) -> str | None:
        paths = copies[finder.session_id(first)]
        return _SessionSearch(paths, buffer, advance, complain).context(longest_first)

    contexts = threads.read_each(sizes, read, complain, progress)
    matches = {}
    for first, context in contexts.items():
        path = next((path for path in copies[finder.session_id(first)] if os.access(path, os.R_OK)), first)
        matches[path] = Match(path in live, context)
    return matches


class _SessionSearch(NamedTuple):
    paths: list[str]
    buffer: memoryview
    advance: Advance
    complain: Complain

    def context(self, words: list[Word]) -> str | None:
        """The context of the first word, or None if the session lacks any of them."""
        contexts = []
        while words:
            if (text := self._text_with(words[0])) is None:
                return None
            contexts.append(_around(words[0], text))
            words = [word for word in words if not word.is_in(text)]
        return contexts[0]

    def _text_with(self, word: Word) -> str | None:
        for path in self.paths:
            try:
                if text := self._text_in_file(path, word):
                    return text
            except FileNotFoundError:
                continue  # It was moved or deleted since the listing.
            except OSError as error:
                self.complain(f"{path}: {error.strerror or error}")
        return None

    def _text_in_file(self, path: str, word: Word) -> str | None:
        """The first message that holds the word, else the title if that does."""
        may_be_in_title = False
        for line in self._lines(path, word):
            for record in [] if _is_tool_output(line) else decode(line)[0]:
                may_be_in_title |= record.get("type") in _TITLE_RECORDS
                for message in messages(record):
                    if message.is_searched and word.is_in(message.text):
                        return message.text
        # A later record can replace a title, so only the whole file tells which one counts.
        title = may_be_in_title and scan.read_session(path, (), self.buffer).title
        return title if title and word.is_in(title) else None

    def _lines(self, path: str, word: Word) -> Iterator[bytes]:
        """The lines that may hold the word. Each is read again, as the search has changed the block."""
        descriptor = files.open_regular(path)[0]
        try:
            for offset, block in _blocks(descriptor, self.buffer):
                self.advance(len(block))
                for start, end in word.lines(block):
                    if end - start <= LINE_LIMIT:
                        yield os.pread(descriptor, end - start, offset + start)
                    else:
                        self.complain(f"{path}: a line that may match is longer than 16 MiB, and was skipped")
        finally:
            os.close(descriptor)


def _blocks(descriptor: int, buffer: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The file in blocks of whole lines, each with its offset. Only a line that is over the limit is cut."""
    offset, room = 0, buffer
    while size := os.preadv(descriptor, [room], offset):
        end = stringzilla.rfind(room[:size], b"\n") + 1
        if not end and size == len(room) <= LINE_LIMIT:
            room = memoryview(bytearray(min(4 * size, LINE_LIMIT + 1)))
            continue
        yield offset, room[: end or size]
        offset, room = offset + (end or size), buffer


class _Block(msgspec.Struct):
    type: str


class _Content(msgspec.Struct):
    content: list[_Block]


class _Outline(msgspec.Struct):
    """The types in a record, without its text."""

    type: str
    message: _Content


_OUTLINE = msgspec.json.Decoder(_Outline)


def _is_tool_output(line: bytes) -> bool:
    """Most bytes of a transcript are tool output, and this rules it out far faster than a full parse."""
    try:
        record = _OUTLINE.decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False
    return record.type == "user" and any(block.type == "tool_result" for block in record.message.content)


def _around(word: Word, text: str) -> str:
    start, end = next(word.spans(text))
    first, last = max(0, start - _CONTEXT_BEFORE), end + _CONTEXT_AFTER
    before, after = text[first:start], text[end:last]
    if first:  # Begin at a whole word, in scripts that have spaces.
        before = "…" + before.split(" ", 1)[-1]
    return " ".join(f"{before}{text[start:end]}{after}{'…' if last < len(text) else ''}".split())
