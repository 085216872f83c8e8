"""Shortens a line that is too long to hold in memory, so that its other texts can still be read."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from donewatch.claude.entries import LEFT_OUT
from donewatch.claude.lines import LINE_LIMIT

_LONGEST_STRING = 1 << 20
"""In a line over the limit, a longer string is left out. It is nearly always an image or a tool's output."""
_LEFT_OUT = f"(%d {LEFT_OUT})".encode()
_PIECE_BYTES = 1 << 18
_STRING_CONTENT = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def shortened(transcript: BinaryIO, offset: int) -> bytes:
    """The line that begins at `offset`. The file's position stays as it was."""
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
