"""The `markdown` hook: keeps one note for each session in a folder, such as an Obsidian vault."""

import os
import re
import zlib
from collections.abc import Set
from functools import cache, partial
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Annotated

from msgspec import Meta, structs

from donewatch.archive.comparing import SessionSources
from donewatch.claude import names
from donewatch.claude.remainders import Joined
from donewatch.disk import places
from donewatch.disk.background import Heartbeat
from donewatch.errors import explain
from donewatch.hooks import copies, keys
from donewatch.hooks.base import NEVER_GIVE_UP, Comparer, CopyState, Hook, Job, KeptFiles, Result
from donewatch.notes import folder as notes
from donewatch.notes.folder import origin_of
from donewatch.text import one_line

_Folder = Annotated[keys.PlaceText, Meta(description='a folder in quotes, such as "~/vault/sessions"')]
_Redact = Annotated[
    bool | tuple[keys.Text, ...],
    Meta(description="true, false, or a list of regular expressions, such as ['ACME-\\d+']"),
]

# Only a hung disk, or a `redact` pattern that backtracks without end, should ever reach the time limit.
_LEAST_SECONDS = 300
_SLOWEST_BYTES_PER_SECOND = 100_000


class MarkdownHook(Hook, frozen=True, kw_only=True):
    type = "markdown"
    keeps_copy = True
    default_states = ("done", "reopened")

    path: _Folder
    redact: _Redact = True
    on: keys.Events = ("settled", "closed")
    retries: keys.Retries = NEVER_GIVE_UP

    def __post_init__(self) -> None:
        for pattern in self.further_patterns:
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(
                    f"redact holds '{pattern}', which is not a regular expression: {error}. "
                    "To match a sign such as ( or * itself, put a backslash before it."
                ) from None

    @property
    def further_patterns(self) -> tuple[str, ...]:
        return () if isinstance(self.redact, bool) else self.redact

    def writes_to(self) -> Path:
        return Path(self.path)

    def comparer(self, state: Path, heartbeat: Heartbeat, *, every_byte: bool) -> Comparer:
        """Only a session that has a live transcript is compared with its note."""
        self._destination(state).require_if_used()
        folder = Path(self.path)
        listing = cache(partial(notes.names_by_short_id, folder))

        def compare(session: SessionSources) -> CopyState:
            if not session.live:
                return CopyState.MISSING
            if every_byte:
                return CopyState.WHOLE if self._has_note_of_all(session.standing()) else CopyState.MISSING
            if not (found := notes.notes_of(folder, names.session_id(session.live[0].transcript), listing())):
                return CopyState.MISSING
            if not ((transcript := session.standing()) and found[-1].is_behind(transcript)):
                return CopyState.WHOLE
            # A note that the user has edited is never brought up to date.
            return CopyState.MISSING if found[-1].is_edited() else CopyState.BEHIND

        return compare

    def _has_note_of_all(self, transcript: Joined | None) -> bool:
        """A note that the user has edited, renamed or moved within the folder counts too."""
        if transcript is None:
            return False
        with transcript.opened() as file:
            whole = origin_of(file)
        folder, session_id = Path(self.path), names.session_id(transcript.path)
        return any(
            note.made_from == whole and not note.is_thrown_away(folder)
            for find in (notes.notes_of, notes.notes_anywhere)
            for note in find(folder, session_id)
        )

    def kept_files(self, session_ids: Set[str], state: Path) -> KeptFiles:
        folder, kept = Path(self.path), KeptFiles([], [], notes.evicted(Path(self.path), session_ids))
        self._destination(state).require_if_used()
        for note in notes.notes_anywhere(folder, *session_ids):
            (kept.edited if note.is_edited() else kept.removable).append(note.path)
        left_by_a_crash = (notes.temporary_path(folder, session_id) for session_id in session_ids)
        kept.removable.extend(filter(Path.exists, left_by_a_crash))
        return kept

    def run(self, job: Job) -> Result:
        folder = Path(self.path)
        destination = self._destination(job.state)
        destination.require_if_used()
        if job.event.trigger == "update" and not notes.notes_of(folder, job.event.session_id):
            return copies.NOTHING_TO_UPDATE
        if (transcript := job.sources.standing()) is None:
            has_note = bool(notes.notes_of(folder, job.event.session_id))
            return copies.result_for_missing_transcript(job, folder, has_copy=has_note)
        try:
            destination.create_at_first_use()
        except OSError as error:
            return Result("failed", f"cannot create the folder for notes: {explain(error)}")
        result = self._write_note(job, transcript)
        if result.verdict == "failed":
            destination.require_if_used()  # An unplugged disk is the cause that the user needs to hear of.
        elif result.verdict == "ok" and job.event.trigger == "test":
            for sample in notes.notes_of(folder, job.event.session_id):
                sample.path.unlink()
            return Result("ok", f"wrote a note in {folder}, and removed it again")
        return result

    def _destination(self, state: Path) -> copies.Destination:
        flag = state / "note-folders" / f"{zlib.crc32(os.fsencode(self.path)):08x}"
        return copies.Destination(Path(self.path), flag, self.path)

    def _write_note(self, job: Job, transcript: Joined) -> Result:
        """Another process does it. The daemon so keeps its size, and can stop a slow pattern at any time."""
        from donewatch import worker

        seconds = _LEAST_SECONDS + transcript.size() // _SLOWEST_BYTES_PER_SECOND
        request = notes.NoteRequest(
            os.fsencode(self.path),
            [(os.fsencode(path), size) for path, size in ((transcript.path, 0), *transcript.heads)],
            os.fsencode(job.sources.live[0].transcript if job.sources.live else transcript.path),
            job.event.session_id,
            job.commands,
            has_own_marker=job.event.marker_id is not None,
            copied_markers=tuple(marker.id for marker in job.event.earlier if marker.is_copy),
            further_patterns=None if self.redact is False else self.further_patterns,
            may_add=job.event.trigger != "update",
        )
        try:
            done = worker.POOL.call(
                "donewatch.notes.writer:carry_out", request, seconds=seconds, heartbeat=job.heartbeat
            )
            return Result("ok", one_line(done))
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped while it wrote the note")
        except TimeoutExpired:
            cause = OSError(f"it took over {seconds} s. Is the disk hung, or a `redact` pattern too slow?")
        except OSError as error:
            cause = error
        return copies.failure(f"cannot write a note in {self.path}: {one_line(explain(cause))}", cause)


def with_shared_patterns(hooks: dict[str, Hook]) -> dict[str, Hook]:
    """Hooks on one folder write the same notes, so each must redact all that the others do."""
    own = {name: hook for name, hook in hooks.items() if isinstance(hook, MarkdownHook)}
    folders = {name: places.real_path(hook.path) for name, hook in own.items()}
    shared = dict(hooks)
    for name, hook in own.items():
        redacting = [h for n, h in own.items() if folders[n] == folders[name] and h.redact is not False]
        if redacting and redacting != [hook]:
            patterns = dict.fromkeys(pattern for other in redacting for pattern in other.further_patterns)
            shared[name] = structs.replace(hook, redact=tuple(patterns))
    return shared
