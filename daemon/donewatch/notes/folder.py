"""The notes in a folder: what they are named, which are a session's, and whether the user has edited them.

The names are safe on Linux, macOS and Windows disks, and in Obsidian's links.
"""

import hashlib
import itertools
import os
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.claude import reading
from donewatch.claude.remainders import Joined
from donewatch.disk import copying, icloud
from donewatch.text import json_line

CHECKSUM_KEY = b"checksum: "

_FRONT_MATTER_BYTES = 1 << 20
_USUAL_FRONT_MATTER_BYTES = 8 << 10
"""This much is read first, since the daemon would keep the memory of a larger read."""
# An editor may rewrite the front matter, with other quotes and line endings.
_SESSION_ID = re.compile(rb"^session_id: *(\S.*?)\r?$", re.MULTILINE)
_MADE_FROM = re.compile(rb"^made_from: *\W?(\d{1,18}):([0-9a-f]{32})\b", re.MULTILINE)
_LAST_ACTIVE_AT = re.compile(rb'^last_active_at: "([^"]+)"$', re.MULTILINE)
_CHECKSUM = re.compile(rb'^%b"([0-9a-f]+)"\n' % CHECKSUM_KEY, re.MULTILINE)
_SPEAKER = re.compile(rb"^## ", re.MULTILINE)

SHORT_ID = 8

# With the date, a whole id and a sibling's number, a name stays within 255 bytes, also once macOS has
# decomposed its accents.
_LABEL_BYTES = 120
_ID_LENGTH = 64
_RESERVED = frozenset('/\\:*?"<>|#^[]`')
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")
_NAME = re.compile(r"(?P<stem>\d{4}-\d\d-\d\d (?:.* )?(?P<id>[\w-]+))(?: \((?P<number>[1-9]\d{0,8})\))?\.md")


class NoteRequest(NamedTuple):
    """What the `markdown` hook asks of the process that writes its notes."""

    folder: bytes
    """All paths are in bytes, since they need not be UTF-8."""
    source: list[tuple[bytes, int]]
    """The file that stands for the session, and then the path and size of each of its heads."""
    transcript: bytes
    """The path that the note names."""
    session_id: str
    commands: tuple[str, ...]
    """Those that count as markers."""
    has_own_marker: bool
    """False if the event calls the session unmarked. Any markers in its file are then copies."""
    copied_markers: tuple[str, ...]
    """The ids of the earlier markers that the event calls copies."""
    further_patterns: tuple[str, ...] | None
    """None turns redaction off."""
    may_add: bool
    """False if it may only update a note that is there."""


class NoteOrigin(NamedTuple):
    """The bytes that a note was made from. Its front matter keeps this, as `made_from`."""

    size: int
    digest: str
    """A hash of the transcript's first `size` bytes."""

    def __str__(self) -> str:
        return f"{self.size}:{self.digest}"

    def is_in(self, transcript: BinaryIO, start: int) -> bool:
        return origin_of(transcript, start, start + self.size) == self


def origin_of(transcript: BinaryIO, start: int = 0, end: int = sys.maxsize) -> NoteOrigin:
    digest, size = hashlib.sha256(), 0
    for chunk in reading.chunks(transcript, start=start, end=end):
        digest.update(chunk)
        size += len(chunk)
    return NoteOrigin(size, digest.hexdigest()[:32])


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

    def is_behind(self, transcript: Joined) -> bool:
        """Whether the transcript has grown since the note was made. It reads neither."""
        if self.made_from:
            return self.made_from.size < transcript.size()
        return self.path.stat().st_mtime < os.stat(transcript.path).st_ctime

    def is_edited(self) -> bool:
        if self.checksum is None or self.path.is_symlink():
            return True
        with self.path.open("rb") as file:
            return checksum(file) != self.checksum


def notes_of(folder: Path, session_id: str, listing: dict[str, list[str]] | None = None) -> list[Note]:
    """The session's notes, with the one that takes the updates last.

    Only a file whose name ends with the session's id is opened, so a large vault costs one listing. Many
    questions can share one, from `names_by_short_id`.
    """
    if listing is not None:
        return _own_notes(folder, session_id, listing.get(id_in_name(session_id)[:SHORT_ID], []))
    return _own_notes(folder, session_id, os.listdir(folder) if folder.exists() else [])


def names_by_short_id(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in os.listdir(folder) if folder.exists() else ():
        if match := _NAME.fullmatch(name):
            found.setdefault(match["id"][:SHORT_ID], []).append(name)
    return found


def notes_anywhere(folder: Path, *session_ids: str) -> list[Note]:
    """Also the notes that the user has renamed or moved. It opens every note, so it is slow."""
    paths = sorted(filter(Path.is_file, folder.rglob("*.md")))
    listing = names_by_short_id(folder)
    found = {note.path: note for session_id in session_ids for note in notes_of(folder, session_id, listing)}
    spellings = {spelling for session_id in session_ids for spelling in _spellings(session_id)}
    for path in paths:
        front_matter = b"" if path in found else _front_matter(path)
        written_id = _SESSION_ID.search(front_matter) if front_matter.startswith(b"---") else None
        if written_id and _unquoted(written_id[1]) in spellings:
            found[path] = Note(1, path.stem, path, front_matter)
    return list(found.values())


def evicted(folder: Path, session_ids: Collection[str]) -> list[Path]:
    """iCloud's placeholders of what may be these sessions' notes: by their names, or as they were renamed."""
    found = {path: icloud.real_name(path.name) for path in icloud.placeholders(folder, "**/*.md")}
    return [
        path
        for path, name in found.items()
        if not _NAME.fullmatch(name) or any(_parse_name(name, session_id) for session_id in session_ids)
    ]


def free_path(folder: Path, stem: str, first_number: int) -> Path:
    paths = (folder / note_name(stem, number) for number in itertools.count(first_number))
    return next(path for path in paths if not copying.is_taken(path))


def temporary_path(folder: Path, session_id: str) -> Path:
    """Where a note is written first. Every attempt uses the same path, and so removes what a crash left."""
    return folder / f".donewatch-{id_in_name(session_id)}.partial"


def continues(file: BinaryIO, note: Note) -> bool:
    """Whether the conversation in a new note begins with all of the conversation in this one."""
    with note.path.open("rb") as old:
        for each in (old, file):
            each.seek(0)
            head = each.read(_FRONT_MATTER_BYTES)
            each.seek(first_speaker.start() if (first_speaker := _SPEAKER.search(head)) else 0)
        return all(chunk == file.read(len(chunk)) for chunk in iter(partial(old.read, 1 << 20), b""))


def checksum(file: BinaryIO) -> str:
    """The hash of all of a note except the line that holds its checksum."""
    file.seek(0)
    digest = hashlib.sha256(_CHECKSUM.sub(b"", file.read(_FRONT_MATTER_BYTES), count=1))
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _own_notes(folder: Path, session_id: str, names: list[str]) -> list[Note]:
    own, anonymous = [], []
    for note in _named_after(folder, session_id, names):
        if not (written_id := _SESSION_ID.search(note.front_matter)):
            anonymous.append(note)  # The user has removed its front matter.
        elif _unquoted(written_id[1]) in _spellings(session_id):
            own.append(note)
    stems = {note.stem for note in own}
    return sorted(own + [note for note in anonymous if not own or note.stem in stems])


def _named_after(folder: Path, session_id: str, names: list[str]) -> Iterator[Note]:
    short_id = id_in_name(session_id)[:SHORT_ID]
    for name in names:
        if short_id in name and (parsed := _parse_name(name, session_id)) and (folder / name).is_file():
            stem, number = parsed
            yield Note(number, stem, folder / name, _front_matter(folder / name))


def _front_matter(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_USUAL_FRONT_MATTER_BYTES)
        if b"\n---" not in start:
            start += file.read(_FRONT_MATTER_BYTES - len(start))
    return start.partition(b"\n---")[0] + b"\n"


def _spellings(session_id: str) -> tuple[str, str]:
    """An id as an editor may rewrite it in the front matter, and as donewatch writes it there."""
    return session_id, _unquoted(json_line(session_id).encode())


def _unquoted(written: bytes) -> str:
    return written.decode(errors="replace").strip("\"' ")


def id_in_name(session_id: str) -> str:
    return _NOT_IN_AN_ID.sub("_", session_id[:_ID_LENGTH]) or "_"


def note_stem(day: date, labels: list[str | None], id_part: str) -> str:
    """`<date> <label> <id>`, with the first of the labels that has something to show."""
    label = next(filter(None, (_safe(label) for label in labels if label)), "")
    return " ".join(filter(None, (day.isoformat(), label, id_part)))


def note_name(stem: str, number: int) -> str:
    """The first note has the number 1, and its sibling the number 2."""
    return f"{stem}.md" if number == 1 else f"{stem} ({number}).md"


def _parse_name(name: str, session_id: str) -> tuple[str, int] | None:
    """The stem and the number, if a note of this session could have this name."""
    whole_id = id_in_name(session_id)
    match = _NAME.fullmatch(name)
    if match and match["id"] in (whole_id, whole_id[:SHORT_ID]):
        return match["stem"], int(match["number"] or 1)
    return None


def _safe(label: str) -> str:
    # macOS refuses code points that are not assigned. They are in category C, with the controls.
    kept = (" " if c in _RESERVED or unicodedata.category(c)[0] == "C" else c for c in label)
    text = unicodedata.normalize("NFC", " ".join("".join(kept).split()))[:_LABEL_BYTES]
    while max(len(unicodedata.normalize(form, text).encode()) for form in ("NFC", "NFD")) > _LABEL_BYTES:
        text = text[:-1]
    return text.strip()
