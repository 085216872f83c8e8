"""A folder of plain copies in Claude Code's own layout. It never loses an earlier copy."""

import itertools
import os
import re
import shutil
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.archive import copying
from donewatch.places import make_private_folder

_TRANSCRIPT = re.compile(r"([^.]+)(?:\.\d+)?\.jsonl")
_KEPT_SIDE_FILE = re.compile(r".*\.~\d+~")
_WRITERS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class Archive(NamedTuple):
    folder: Path

    @property
    def projects(self) -> Path:
        return self.folder / "projects"

    def transcripts(self) -> Iterator[tuple[str, Path]]:
        """Every copy with its session's id, kept earlier ones too."""
        for path in self.projects.glob("*/*.jsonl"):
            if (match := _TRANSCRIPT.fullmatch(path.name)) and path.is_file():
                yield match[1], path

    def copies(self, session_id: str) -> list[Path]:
        return [path for found, path in self.transcripts() if found == session_id]

    @staticmethod
    def side_files(folder: Path) -> Iterator[Path]:
        """The current copy of each file in an archived side folder."""
        return (path for path in copying.files_below(folder) if not _KEPT_SIDE_FILE.fullmatch(path.name))

    def add(self, transcript: Path, abort: threading.Event) -> str | None:
        """Copies a transcript and its side folder, and says what it did. None if the source is gone."""
        # One name for each session, so that the next attempt removes what a crash left behind.
        temporary = self.projects / f".{zlib.crc32(os.fsencode(transcript.name)):08x}.partial"
        home = self.projects / transcript.parent.name
        with _WRITERS[self.folder]:
            temporary.unlink(missing_ok=True)
            if (source := copying.open_source(transcript, follow=True)) is None:
                return None
            with source:
                outcome = self._put(source, home / transcript.name, temporary, abort)
            for path in copying.files_below(transcript.with_suffix("")):
                if side := copying.open_source(path):
                    with side:
                        self._put(side, home / path.relative_to(transcript.parent), temporary, abort)
        return outcome

    def remove_sample(self, transcript: Path) -> None:
        """Takes back the copy of a test event's transcript, whose project folder is its own."""
        shutil.rmtree(self.projects / transcript.parent.name)

    def _put(self, source: BinaryIO, target: Path, temporary: Path, abort: threading.Event) -> str:
        size = copying.whole_lines_size(source) if target.suffix == ".jsonl" else copying.size_of(source)
        if target.exists() and target.stat().st_size == size and copying.starts_with(source, target):
            return "already archived"
        outcome = f"copied {size:,} bytes"
        make_private_folder(target.parent)
        with copying.staged(source, size, temporary, abort) as copy:
            status = os.fstat(source.fileno())
            os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            if target.exists() and not copying.starts_with(copy, target):
                kept = target.rename(self._name_to_keep(target))
                outcome += f"; the earlier copy differs, and is kept as {kept.name}"
            temporary.rename(target)
        copying.sync_folders(target.parent, self.folder)
        return outcome

    def _name_to_keep(self, target: Path) -> Path:
        is_transcript = target.parent.parent == self.projects
        names = (
            target.with_name(f"{target.stem}.{n}.jsonl" if is_transcript else f"{target.name}.~{n}~")
            for n in itertools.count(1)
        )
        return next(name for name in names if not name.exists())
