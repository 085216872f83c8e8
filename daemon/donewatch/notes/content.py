"""Reads from a transcript's file what a document is made of. `show` and the notes both use it."""

import itertools
from typing import BinaryIO

from donewatch.claude import parser, reading
from donewatch.claude.entries import QueueChange, Title, UserInput
from donewatch.claude.remainders import Joined
from donewatch.notes import document
from donewatch.redact.redactor import Redactor
from donewatch.sessions import conversation
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.session import Command
from donewatch.text import clean, first_words

_LABEL_LENGTH = 60


def first_prompt(transcript: BinaryIO, marker_name: str | None) -> str:
    return clean(conversation.first_prompt(reading.entries(transcript, parser.MESSAGES), marker_name))


def label(info: SessionInfo, transcript: BinaryIO, redact: Redactor | None) -> str | None:
    """What a document is headed and a new note is named by: the title, or else the first prompt's start."""
    if info.title:
        return info.title
    prompt = first_prompt(transcript, info.command)
    start = first_words((redact(prompt) if redact else prompt).lstrip("# \t\r\n"), _LABEL_LENGTH)
    whole_words = start.rpartition(" ")[0] if start.endswith("…") else ""
    return f"{whole_words}…" if len(whole_words) > _LABEL_LENGTH / 2 else start or None


def edited_files(transcript: BinaryIO, redact: Redactor | None) -> list[str]:
    """In the order of their first edit."""
    calls = conversation.messages(reading.entries(transcript, parser.EDITS))
    paths = dict.fromkeys(clean(call.text) for call in calls if call.is_edit and call.text)
    return [redact(path) if redact else path for path in paths]


def last_answer(source: Joined, marker: Command | None) -> str:
    """Claude's last words before the marker, or of all. What it said to an earlier marker does not count."""
    entries = (
        entry for path in source.paths for entry in reading.entries_from_the_end(path, parser.MESSAGES)
    )
    answer = ""
    for entry in itertools.dropwhile(lambda entry: marker and entry.id != marker.id, entries):
        if isinstance(entry, UserInput) and marker and entry.command and entry.command.name == marker.name:
            answer = ""
        elif answer and isinstance(entry, UserInput):
            break
        answer = answer or next((m.text for m in reversed(entry.messages) if m.kind == "reply"), "")
    return clean(answer)


def has_any(transcript: BinaryIO) -> bool:
    """False for a file that is no transcript."""
    entries = reading.entries(transcript, parser.MESSAGES + parser.TITLES)
    return any(entry.messages or isinstance(entry, Title | QueueChange) for entry in entries)


def redacted_info(info: SessionInfo, transcript: BinaryIO, redact: Redactor) -> SessionInfo:
    return document.redacted_fields(
        info, reading.entries(transcript, parser.TITLES + parser.COMMANDS), redact
    )
