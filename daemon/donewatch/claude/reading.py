"""The three ways to read a transcript's file: forward, backward from the end, and by a look for some bytes.

The daemon reads forward from a cursor, and feeds the same `LineSplitter` that `lines` uses here.
"""

import itertools
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from donewatch.claude import needles, parser
from donewatch.claude.entries import LEFT_OUT, Entry, Reply, UserInput, flat_map
from donewatch.claude.lines import LINE_LIMIT, Line, LineSplitter, Selection
from donewatch.disk import files

READ_BYTES = 128 << 10
"""A piece of this size stays in the processor's cache while it is searched. Larger ones are much slower."""
_FIRST_BACKWARD_BYTES = 16 << 10
_MOST_BACKWARD_BYTES = 32 << 20
"""No session ends with this much bookkeeping."""
_SIGNS_OF_A_TRANSCRIPT = (b'"parentUuid"', *parser.COMMANDS)
_HEAD_BYTES = 1 << 20

Advance = Callable[[int], None]
"""Takes the number of bytes that have just been read, so that progress shows inside a large file."""

_LONGEST_STRING = 1 << 20
"""In a line over the limit, a longer string is left out. It is nearly always an image or a tool's output."""
_LEFT_OUT = f"(%d {LEFT_OUT})".encode()
_PIECE_BYTES = 1 << 18
_STRING_CONTENT = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def chunks(
    file: BinaryIO, advance: Advance = lambda _: None, start: int = 0, end: int = sys.maxsize
) -> Iterator[bytes]:
    """The file, or a stretch of it, in pieces."""
    file.seek(start)
    while chunk := file.read(min(READ_BYTES, end - file.tell())):
        yield chunk
        advance(len(chunk))


def lines(file: BinaryIO, wanted: Selection, start: int = 0, end: int = sys.maxsize) -> Iterator[Line]:
    """The lines, in order. One over the limit loses its long strings, and the last needs no newline."""

    def readable(line: Line) -> Line:
        return Line(line.offset, _shortened_line(file, line.offset), True) if line.data is None else line

    splitter, pieces = LineSplitter(start), itertools.chain(chunks(file, start=start, end=end), [b"\n"])
    return map(readable, flat_map(lambda piece: splitter.feed(piece, lambda: wanted), pieces))


def entries(file: BinaryIO, wanted: Selection) -> Iterator[Entry]:
    return entries_of(lines(file, wanted))


def entries_of(picked: Iterable[Line]) -> Iterator[Entry]:
    """The entries in these lines. What cannot be read is left out."""
    return flat_map(lambda line: [e for e in parser.entries_in(line) if isinstance(e, Entry)], picked)


def lines_from_the_end(
    path: str | os.PathLike[str], wanted: Selection, most_bytes: int = _MOST_BACKWARD_BYTES
) -> Iterator[Line]:
    """The lines in the last `most_bytes`, last first. A file that cannot be read has none."""
    with suppress(OSError), files.opened(path) as file:
        end, size = os.fstat(file.fileno()).st_size, _FIRST_BACKWARD_BYTES
        floor = max(0, end - most_bytes)
        while end > floor:
            start = max(floor, end - size)
            block = os.pread(file.fileno(), end - start, start)
            # The first line may begin further back, so it is left to the next read.
            whole, end = block.split(b"\n")[1 if start else 0 :], start + len(block)
            for data in reversed(whole):
                end -= len(data) + 1
                if any(needle in data for needle in wanted):
                    yield Line(end + 1, data)
            if start == floor:
                return
            size = min(size * 2, READ_BYTES) if whole else size * 2


def entries_from_the_end(path: str | os.PathLike[str], wanted: Selection) -> Iterator[Entry]:
    return flat_map(lambda line: list(entries_of([line]))[::-1], lines_from_the_end(path, wanted))


def last_activity(path: str | os.PathLike[str]) -> Entry | None:
    """The last prompt or reply that has a time."""
    for entry in entries_from_the_end(path, parser.PROMPTS + parser.REPLIES):
        is_activity = isinstance(entry, Reply) or (isinstance(entry, UserInput) and entry.is_prompt)
        if is_activity and entry.time is not None:
            return entry
    return None


def last_active_at(path: str | os.PathLike[str]) -> float | None:
    return entry.time if (entry := last_activity(path)) else None


def whole_lines_size(file: BinaryIO, size: int) -> int:
    """How many of the first `size` bytes are whole lines."""
    end = size
    while end:
        start = max(0, end - READ_BYTES)
        file.seek(start)
        if (newline := file.read(end - start).rfind(b"\n")) >= 0:
            return start + newline + 1
        end = start
    return 0


def may_hold(path: str, wanted: Selection, most_bytes: float = math.inf) -> bool:
    """Whether the selection would pick any line. This is the fastest look, as it cuts no lines."""
    descriptor, offset = files.open_regular(path)[0], 0
    overlap = max(map(len, wanted)) - 1
    try:
        while offset < most_bytes:
            chunk = os.pread(descriptor, READ_BYTES, offset)
            if any(needles.holds(chunk, needle) for needle in wanted):
                return True
            if len(chunk) <= overlap:
                break
            offset += len(chunk) - overlap
        return False
    finally:
        os.close(descriptor)


def has_record(path: str | os.PathLike[str], record_id: str) -> bool:
    """Whether a record of the file has this id. A file that cannot be read has none."""
    with suppress(OSError):
        return may_hold(os.fspath(path), tuple(f'"uuid":{gap}"{record_id}"'.encode() for gap in ("", " ")))
    return False


def seems_a_prefix_of(part: str | os.PathLike[str], whole: str | os.PathLike[str]) -> bool:
    """Whether `part` ends with bytes that `whole` has at the same place. False if either cannot be read.

    Those bytes include a record's unique id, so the two files have one history. That is enough to choose
    between them, and is quick. It is not enough to replace one of them.
    """
    with suppress(OSError), files.opened(part) as file, files.opened(whole) as other:
        if start := max(0, os.fstat(file.fileno()).st_size - _FIRST_BACKWARD_BYTES):
            start = min(start, next((line.offset for line in lines_from_the_end(part, parser.WITH_ID)), 0))
        other.seek(start)
        return all(chunk == other.read(len(chunk)) for chunk in chunks(file, start=start))
    return False


def without_earlier_stages(largest_first: Iterable[str]) -> list[str]:
    """Leaves out each file that is only the beginning of one before it."""
    kept: list[str] = []
    for path in largest_first:
        if not any(seems_a_prefix_of(path, longer) for longer in kept):
            kept.append(path)
    return kept


def looks_like_a_transcript(path: str) -> bool:
    """Tells one of the client's files from any other file of JSON lines, by its beginning."""
    with suppress(OSError):
        return may_hold(path, _SIGNS_OF_A_TRANSCRIPT, _HEAD_BYTES)
    return False


def _shortened_line(transcript: BinaryIO, offset: int) -> bytes:
    """The overlong line at `offset`, without its long strings. The file's position stays as it was."""
    position = transcript.tell()
    transcript.seek(offset)
    line = _without_long_strings(_pieces_of_line(transcript))
    transcript.seek(position)
    return line.removesuffix(b"\n")


def _pieces_of_line(transcript: BinaryIO) -> Iterator[bytes]:
    """No piece ends between a backslash and the character that it escapes."""
    while piece := transcript.readline(_PIECE_BYTES):
        if (len(piece) - len(piece.rstrip(b"\\"))) % 2:
            piece += transcript.read(1)
        yield piece
        if piece.endswith(b"\n"):
            return


def _without_long_strings(pieces: Iterable[bytes]) -> bytes:
    """A line of JSON with a short notice for each long string. Empty if it is still over the limit."""
    kept = bytearray()
    in_string, string_start, string_length = False, 0, 0
    for piece in pieces:
        at = 0
        while at < len(piece) and len(kept) < LINE_LIMIT:
            if in_string:
                content = _STRING_CONTENT.match(piece, at)
                end = content.end() if content else at
                string_length += end - at
            else:
                end = quote if (quote := piece.find(b'"', at)) >= 0 else len(piece)
            if string_length <= _LONGEST_STRING:
                kept += piece[at:end]
            else:
                kept[string_start:] = _LEFT_OUT % round(string_length / 1e6)
            if end < len(piece):
                kept += b'"'
                in_string, string_start, string_length = not in_string, len(kept), 0
            at = end + 1
    return bytes(kept) if len(kept) < LINE_LIMIT else b""
