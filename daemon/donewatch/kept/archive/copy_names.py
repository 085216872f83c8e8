"""The names of an archive's temporary files and earlier copies. `claude/names.py` tells whose a file is."""

import itertools
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from donewatch.claude.names import id_as_spelled, transcript_name

_NUMBER = re.compile(r"\.~\d+~\Z")
"""The ending of an earlier copy of any other file, as in `out.txt.~1~`."""
_LONGEST_STEM = 245
"""A name may have 255 bytes, and the number needs some of them."""


def temporary(transcript: str) -> str:
    """A session always uses the same temporary name, so its next copy removes what a crash left behind."""
    return f".{zlib.crc32(os.fsencode(transcript)):08x}.partial"


def without_number(name: str) -> str:
    """The name that a side file or an agent file had before it became an earlier copy."""
    return _NUMBER.sub("", name)


def numbered(path: Path, *, is_transcript: bool) -> Iterator[Path]:
    """The names for a file's earlier copies, in order and without end."""
    stem = os.fsdecode(os.fsencode(without_number(path.name))[:_LONGEST_STEM])
    for number in itertools.count(1):
        yield path.with_name(
            transcript_name(id_as_spelled(path), number) if is_transcript else f"{stem}.~{number}~"
        )
