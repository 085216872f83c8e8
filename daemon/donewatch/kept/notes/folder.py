"""Finds a session's notes by their names and front matter, and tells whether the user has edited them."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.common.text import json_line
from donewatch.kept.notes.markdown import names
from donewatch.kept.notes.origin import NoteOrigin

CHECKSUM_KEY = b"checksum: "

_FRONT_MATTER_BYTES = 1 << 20
_USUAL_FRONT_MATTER_BYTES = 8 << 10
"""This much is read first, since the daemon would keep the memory of a larger read."""
# An editor may rewrite the front matter, with other quotes and line endings.
_SESSION_ID = re.compile(rb"^session_id: *(\S.*?)\r?$", re.MULTILINE)
_MADE_FROM = re.compile(rb"^made_from: *\W?(\d{1,18}):([0-9a-f]{32})\b", re.MULTILINE)
_LAST_ACTIVE_AT = re.compile(rb'^last_active_at: "([^"]+)"$', re.MULTILINE)
_CHECKSUM = re.compile(rb'^%b"([0-9a-f]+)"\n' % CHECKSUM_KEY, re.MULTILINE)


class Note(NamedTuple):
    number: int
    """1 for the first note, and 2 or more for a sibling."""
    stem: str
    path: Path
    front_matter: bytes

    @property
    def made_from(self) -> NoteOrigin | None:
        """None for a note of format 1, and for one whose front matter the user has removed."""
        found = _MADE_FROM.search(self.front_matter)
        return NoteOrigin(int(found[1]), found[2].decode()) if found else None

    @property
    def last_active_at(self) -> str | None:
        found = _LAST_ACTIVE_AT.search(self.front_matter)
        return found[1].decode() if found else None

    @property
    def checksum(self) -> str | None:
        found = _CHECKSUM.search(self.front_matter)
        return found[1].decode() if found else None

    def is_thrown_away(self, folder: Path) -> bool:
        """Whether all its text was cut off, or it lies in a hidden folder, such as Obsidian's `.trash`."""
        has_text = self.path.stat().st_size > len(self.front_matter + b"---\r\n\r\n")
        return not has_text or any(part.startswith(".") for part in self.path.relative_to(folder).parts)

    def is_edited(self) -> bool:
        if self.checksum is None or self.path.is_symlink():
            return True
        with self.path.open("rb") as file:
            return checksum(file) != self.checksum


def notes_of(folder: Path, session_id: str) -> list[Note]:
    """The session's notes, with the one that takes the updates last.

    Only a file whose name ends with the session's id is opened, so a large vault costs one listing.
    """
    own, anonymous = [], []
    for note in _named_after(folder, session_id):
        if not (written_id := _SESSION_ID.search(note.front_matter)):
            anonymous.append(note)  # The user has removed its front matter.
        elif _is_same_id(written_id[1].decode(errors="replace"), session_id):
            own.append(note)
    stems = {note.stem for note in own}
    return sorted(own + [note for note in anonymous if not own or note.stem in stems])


def notes_anywhere(folder: Path, session_id: str) -> list[Note]:
    """Also the notes that the user has renamed or moved. It opens every note, so it is slow."""
    found = {note.path: note for note in notes_of(folder, session_id)}
    for path in sorted(set(filter(Path.is_file, folder.rglob("*.md"))) - found.keys()):
        front_matter = _front_matter(path)
        written_id = _SESSION_ID.search(front_matter) if front_matter.startswith(b"---") else None
        if written_id and _is_same_id(written_id[1].decode(errors="replace"), session_id):
            found[path] = Note(1, path.stem, path, front_matter)
    return list(found.values())


def free_path(folder: Path, stem: str, first_number: int) -> Path:
    paths = (folder / names.name(stem, number) for number in itertools.count(first_number))
    return next(path for path in paths if not os.path.lexists(path))


def temporary_path(folder: Path, session_id: str) -> Path:
    """Where a note is written first. Every attempt uses the same path, and so removes what a crash left."""
    return folder / f".donewatch-{names.id_in_name(session_id)}.partial"


def continues(file: BinaryIO, note: Note) -> bool:
    """Whether the text of a new note, below its front matter, begins with all the text of this one."""
    with note.path.open("rb") as old:
        for each in (old, file):
            each.seek(0)
            each.seek(max(0, each.read(_FRONT_MATTER_BYTES).find(b"\n---")))
        return all(chunk == file.read(len(chunk)) for chunk in iter(partial(old.read, 1 << 20), b""))


def checksum(file: BinaryIO) -> str:
    """The hash of all of a note except the line that holds its checksum."""
    file.seek(0)
    digest = hashlib.sha256(_CHECKSUM.sub(b"", file.read(_FRONT_MATTER_BYTES), count=1))
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _named_after(folder: Path, session_id: str) -> Iterator[Note]:
    short_id = names.id_in_name(session_id)[: names.SHORT_ID]
    for name in os.listdir(folder) if folder.exists() else ():
        if short_id in name and (parsed := names.parse(name, session_id)) and (folder / name).is_file():
            stem, number = parsed
            yield Note(number, stem, folder / name, _front_matter(folder / name))


def _front_matter(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_USUAL_FRONT_MATTER_BYTES)
        if b"\n---" not in start:
            start += file.read(_FRONT_MATTER_BYTES - len(start))
    return start.partition(b"\n---")[0] + b"\n"


def _is_same_id(written: str, session_id: str) -> bool:
    return written.strip("\"' ") == session_id or written == json_line(session_id)
