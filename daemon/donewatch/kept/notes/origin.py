"""Says which bytes a note was made from. Its front matter keeps that, as `made_from`."""

import hashlib
import sys
from typing import BinaryIO, NamedTuple

from donewatch.claude import reading


class NoteOrigin(NamedTuple):
    size: int
    digest: str
    """A hash of the transcript's first `size` bytes."""

    def __str__(self) -> str:
        return f"{self.size}:{self.digest}"

    def is_start_of(self, transcript: BinaryIO) -> bool:
        return of(transcript, self.size) == self


def of(transcript: BinaryIO, most_bytes: int = sys.maxsize) -> NoteOrigin:
    digest, size = hashlib.sha256(), 0
    for chunk in reading.chunks(transcript):
        if not (wanted := chunk[: most_bytes - size]):
            break
        digest.update(wanted)
        size += len(wanted)
    return NoteOrigin(size, digest.hexdigest()[:32])
