"""Cuts a stream of bytes into whole lines, and picks out the few that are worth parsing."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from donewatch.claude.needles import find

LINE_LIMIT = 16 << 20

Selection = tuple[bytes, ...]
"""Picks the lines that hold one of these needles. `parser.py` has the selections."""
EVERY_LINE: Selection = (b"",)


class Line(NamedTuple):
    offset: int
    data: bytes | None
    """Without its newline. None for a line over the limit, which is never held in memory."""
    is_shortened: bool = False
    """It is over the limit, and has lost its long strings."""


class LineSplitter:
    """Buffers a half-written line until its newline arrives. Only byte 0x0A ends a line."""

    def __init__(self, offset: int = 0, limit: int = LINE_LIMIT) -> None:
        self.offset = offset
        """Where the first unfinished line starts: the only safe place to resume from."""
        self.position = offset
        """Where the next byte is expected."""
        self._limit = limit
        self._partial = bytearray()

    @property
    def unfinished(self) -> Line:
        return Line(self.offset, None if self._is_too_long else bytes(self._partial))

    def feed(self, chunk: bytes, wanted: Callable[[], Selection]) -> Iterator[Line]:
        """Yields the lines that `chunk` completes and that hold a needle, or are over the limit.

        `wanted` is asked again after each line, as one record can change what matters in the next.
        A chunk must not be longer than the limit.
        """
        base = self.position
        end = chunk.rfind(b"\n") + 1
        start = 0
        if end and self.offset < base:
            start = chunk.find(b"\n") + 1
            self._buffer(chunk[: start - 1])
            if self._is_too_long or any(needle in self._partial for needle in wanted()):
                yield self._take_buffered_line()
            self._partial.clear()
        if end:
            for first, last in _matching_lines(chunk, start, end, wanted):
                yield Line(base + first, chunk[first:last])
            self.offset = self.position = base + end
        self._buffer(chunk[end:])

    @property
    def _is_too_long(self) -> bool:
        return self.position - self.offset > self._limit

    def _take_buffered_line(self) -> Line:
        """A line may have 16 MiB, so no second copy of it is kept while the caller parses it."""
        line = self.unfinished
        self._partial.clear()
        return line

    def _buffer(self, piece: bytes) -> None:
        self.position += len(piece)
        if self._is_too_long:
            self._partial.clear()
        else:
            self._partial += piece


def _matching_lines(
    chunk: bytes, start: int, end: int, wanted: Callable[[], Selection]
) -> Iterator[tuple[int, int]]:
    """The bounds of each line that holds a needle. Each needle's next place is kept, nearest first."""
    selection: Selection = ()
    places: list[tuple[int, bytes]] = []
    while start < end:
        if (needles := wanted()) is EVERY_LINE:
            first, start = start, chunk.find(b"\n", start) + 1
            yield first, start - 1
            continue
        if needles != selection:
            selection, places = needles, sorted((-1, needle) for needle in needles)
        while places and places[0][0] < start:
            needle = places[0][1]
            found = find(chunk, needle, start)
            heapq.heapreplace(places, (end if found < 0 else found, needle))
        if not places or (nearest := places[0][0]) >= end:
            return
        first = max(start, chunk.rfind(b"\n", start, nearest) + 1)
        start = chunk.find(b"\n", nearest, end) + 1
        yield first, start - 1
