"""Writes or updates one session's note. It runs in a process of its own, which calls `carry_out`."""

import itertools
import os
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO

from donewatch.claude import parser, reading
from donewatch.claude.entries import Message
from donewatch.claude.remainders import Head, Joined
from donewatch.disk import copying
from donewatch.notes import content, document, merging
from donewatch.notes import folder as notes
from donewatch.notes.folder import NoteRequest
from donewatch.notes.inline import without_marks
from donewatch.redact.redactor import Redactor
from donewatch.sessions.describe import as_kept, session_info, time_text
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.transcript import outline_of
from donewatch.text import clean


def carry_out(request: NoteRequest) -> str:
    """Writes the note of the session as it is now. Its event may have waited for days, as for a disk."""
    (path, _), *heads = (Head(os.fsdecode(path), size) for path, size in request.source)
    source = Joined(path, tuple(heads))
    redact = None if request.further_patterns is None else Redactor(request.further_patterns)
    with source.opened() as file:
        session = outline_of(
            request.session_id, request.commands, reading.chunks(file), has_record=source.has_record
        )
        marker = session.marker if request.has_own_marker else None
        marker = marker and marker.with_copies_marked(lambda id_: id_ not in request.copied_markers)
        shown_path = clean(os.fsdecode(request.transcript))
        info = as_kept(session_info(request.session_id, shown_path, session, marker, source.last_active_at()))
        redacted = redact or str
        info = content.redacted_info(info, file, redact) if redact else info
        overview = document.overview(
            info,
            content.edited_files(file, redact),
            list(map(redacted, session.pull_requests)),
            without_marks(content.last_answer(source, marker), redacted),
        )
        label = content.label(info, file, redact)
        return _write(
            request,
            info,
            label,
            partial(_render, source, file, info, label, overview, redact),
            partial(_still_holds, source, file),
        )


def _write(
    request: NoteRequest,
    info: SessionInfo,
    label: str | None,
    render: Callable[[BinaryIO], None],
    still_holds: Callable[[notes.Note], bool],
) -> str:
    """Returns what it did. It never creates the folder, whose disk may just have been unplugged."""
    folder = Path(os.fsdecode(request.folder))
    temporary = notes.temporary_path(folder, info.session_id)
    with copying.locked(folder), copying.temporary_file(temporary) as file:
        render(file)
        # This comes after the slow part, so that an edit made meanwhile is seen.
        target, outcome = _choose_target(folder, info, label, file, still_holds)
        if target and not (request.may_add or target.exists()):
            return "the note must stay as it is, and no new one is made for an update"
        if target:
            temporary.rename(target)
        copying.sync_folder(folder)
    return outcome


def _render(
    source: Joined,
    transcript: BinaryIO,
    info: SessionInfo,
    label: str | None,
    overview: list[document.Part],
    redact: Redactor | None,
    file: BinaryIO,
) -> None:
    """The front matter has room kept for the number of messages and the checksum, which come last."""
    count, made_from = 0, notes.origin_of(transcript)

    def counted(message: Message) -> Message:
        nonlocal count
        count += 1
        return message

    def write_front_matter(checksum: str) -> None:
        file.seek(0)
        lines = f'messages: {count:>8}\nmade_from: "{made_from}"\n'
        lines += f'{notes.CHECKSUM_KEY.decode()}"{checksum:0<32}"\n'
        file.write(document.front_matter(document.fields_for_a_vault(info), lines).encode())

    write_front_matter("")
    parts = document.parts(info, map(counted, merging.messages(source)), redact, label)
    parts = itertools.chain([next(parts)], overview, parts)  # The title comes first.
    file.writelines(map(str.encode, document.render(parts, partial(document.as_markdown, for_a_vault=True))))
    write_front_matter("")  # The checksum covers the number of messages.
    write_front_matter(notes.checksum(file))
    file.flush()
    copying.sync(file.fileno())


def _choose_target(
    folder: Path,
    info: SessionInfo,
    label: str | None,
    new: BinaryIO,
    still_holds: Callable[[notes.Note], bool],
) -> tuple[Path | None, str]:
    """Where the new text goes, and what to tell the user. It goes nowhere if the note is up to date."""
    existing = notes.notes_of(folder, info.session_id)
    if not existing:
        target = _first_path(folder, info, label)
        return target, f"wrote {target.name}"
    latest = existing[-1]
    if latest.is_edited():
        reason = "was edited"
    elif latest.checksum == notes.checksum(new):
        return None, f"{latest.path.name} is up to date"
    elif still_holds(latest) or notes.continues(new, latest):
        return latest.path, f"updated {latest.path.name}"
    else:
        reason = "has more than the transcript has now"  # The client sometimes cuts a transcript to a stub.
    target = notes.free_path(folder, latest.stem, latest.number + 1)
    return target, f"wrote {target.name}, because the earlier note {reason}"


def _still_holds(source: Joined, transcript: BinaryIO, note: notes.Note) -> bool:
    """Whether the transcript holds all that the note was made from."""
    if note.made_from:
        # It may have been made from a remainder alone, while the beginning could not be reached.
        joins = itertools.accumulate((head.size for head in reversed(source.heads)), initial=0)
        return any(note.made_from.is_in(transcript, join) for join in joins)
    # A note of format 1 tells only when its last prompt or reply was.
    times = (time_text(entry.time) for entry in reading.entries(transcript, parser.MESSAGES))
    return note.last_active_at is not None and note.last_active_at in times


def _first_path(folder: Path, info: SessionInfo, label: str | None) -> Path:
    """The name has the whole id if the short one is taken, as by another session's note."""
    time = info.done_at or info.last_active_at
    day = (datetime.fromisoformat(time) if time else datetime.now()).astimezone().date()  # noqa: DTZ005
    labels, whole_id = [label and label.removesuffix("…"), info.workspace], notes.id_in_name(info.session_id)
    path = folder / notes.note_name(notes.note_stem(day, labels, whole_id[: notes.SHORT_ID]), 1)
    if copying.is_taken(path):
        return notes.free_path(folder, notes.note_stem(day, labels, whole_id), 1)
    return path
