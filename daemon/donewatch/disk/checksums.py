"""Tells a file that is as `install` wrote it from one that the user wrote or edited.

Each file holds a checksum of its own text. That needs no record in the state, and works whichever
version of donewatch wrote the file.
"""

import hashlib
import os
import re
from pathlib import Path
from typing import Literal

CHECKSUM_LABEL = "donewatch-checksum:"
_LABEL_AND_CHECKSUM = re.compile(f"{CHECKSUM_LABEL} [0-9a-f]{{16}}")

FileAction = Literal["write", "update", "unchanged", "keep"]


def with_checksum(text: str) -> str:
    """Puts the checksum of `text` after the label that `text` already holds."""
    checksum = hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
    return text.replace(CHECKSUM_LABEL, f"{CHECKSUM_LABEL} {checksum}", 1)


def is_unedited(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    text = os.fsdecode(path.read_bytes())
    return (
        CHECKSUM_LABEL in text
        and with_checksum(_LABEL_AND_CHECKSUM.sub(CHECKSUM_LABEL, text, count=1)) == text
    )


def action_for(path: Path, text: str) -> FileAction:
    """What `install` should do if it wants `text` at `path`."""
    if not os.path.lexists(path):
        return "write"
    if not is_unedited(path):
        return "keep"
    return "unchanged" if path.read_bytes() == os.fsencode(text) else "update"
