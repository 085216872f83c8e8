"""An archive: a folder of plain copies of sessions, in Claude Code's own layout.

A copy is replaced only by one that extends it. Otherwise it is kept under a numbered name.
"""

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
_WRITE_LOCKS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class Archive(NamedTuple):
    folder: Path

    @property
    def projects(self) -> Path:
        return self.folder / "projects"

    def transcripts(self) -> Iterator[tuple[str, Path]]:
        """The session id and path of every archived transcript, including the numbered earlier copies."""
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
        """Copies a transcript and its side folder. Returns a summary, or None if the transcript is gone."""
        # A session always uses the same temporary name, so its next copy removes what a crash left behind.
        temporary = self.projects / f".{zlib.crc32(os.fsencode(transcript.name)):08x}.partial"
        project = self.projects / transcript.parent.name
        with _WRITE_LOCKS[self.folder]:
            temporary.unlink(missing_ok=True)
            if (source := copying.open_source(transcript, follow=True)) is None:
                return None
            with source:
                outcome = self._copy_file(source, project / transcript.name, temporary, abort)
            for path in copying.files_below(transcript.with_suffix("")):
                if side := copying.open_source(path):
                    with side:
                        self._copy_file(side, project / path.relative_to(transcript.parent), temporary, abort)
        return outcome

    def remove_sample(self, transcript: Path) -> None:
        """Removes the copy that `donewatch test` made. A sample has a project folder to itself."""
        shutil.rmtree(self.projects / transcript.parent.name)

    def _copy_file(self, source: BinaryIO, target: Path, temporary: Path, abort: threading.Event) -> str:
        size = copying.whole_lines_size(source) if target.suffix == ".jsonl" else copying.size_of(source)
        if target.exists() and target.stat().st_size == size and copying.starts_with(source, target):
            return "already archived"
        outcome = f"copied {size:,} bytes"
        make_private_folder(target.parent)
        with copying.temporary_copy(source, size, temporary, abort) as copy:
            status = os.fstat(source.fileno())
            os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            if target.exists() and not copying.starts_with(copy, target):
                kept = target.rename(self._next_numbered_name(target))
                outcome += f"; the earlier copy differs, and is kept as {kept.name}"
            temporary.rename(target)
        copying.sync_folders(target.parent, self.folder)
        return outcome

    def _next_numbered_name(self, target: Path) -> Path:
        is_transcript = target.parent.parent == self.projects
        names = (
            target.with_name(f"{target.stem}.{n}.jsonl" if is_transcript else f"{target.name}.~{n}~")
            for n in itertools.count(1)
        )
        return next(name for name in names if not name.exists())
