"""Files that `install` writes. Each carries a checksum of itself, which tells an unedited one from
a user's, wherever the state is and whichever version wrote it."""

import hashlib
import os
import re
from pathlib import Path
from typing import Literal

from donewatch.places import open_private

MARK = "donewatch-checksum:"
_SIGNED = re.compile(f"{MARK} [0-9a-f]{{16}}")

Action = Literal["write", "update", "unchanged", "keep"]


def signed(text: str) -> str:
    checksum = hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
    return text.replace(MARK, f"{MARK} {checksum}", 1)


def is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    text = os.fsdecode(path.read_bytes())
    return MARK in text and signed(_SIGNED.sub(MARK, text, count=1)) == text


def action_for(path: Path, text: str) -> Action:
    if not os.path.lexists(path):
        return "write"
    if not is_ours(path):
        return "keep"
    return "unchanged" if path.read_bytes() == os.fsencode(text) else "update"


def write(path: Path, text: str) -> None:
    """Whole or not at all: half a file would pass for the user's own, and be kept for ever."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.partial")
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(os.fsencode(text))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
