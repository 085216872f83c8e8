"""Reads from a transcript's file what a document is made of. `show` and the notes both use it."""

from collections.abc import Iterator
from typing import BinaryIO

from donewatch.claude import parser, reading
from donewatch.claude.entries import Message, Title
from donewatch.kept.notes.markdown import front_matter
from donewatch.kept.notes.markdown.redaction import Redactor
from donewatch.sessions import conversation
from donewatch.sessions.event import SessionInfo


def messages(transcript: BinaryIO) -> Iterator[Message]:
    return conversation.messages(reading.entries(transcript, parser.MESSAGES))


def has_any(transcript: BinaryIO) -> bool:
    """False for a file that is no transcript."""
    entries = reading.entries(transcript, parser.MESSAGES + parser.TITLES)
    return any(entry.messages or isinstance(entry, Title) for entry in entries)


def redacted_info(info: SessionInfo, transcript: BinaryIO, redact: Redactor) -> SessionInfo:
    return front_matter.redacted(info, reading.entries(transcript, parser.TITLES + parser.COMMANDS), redact)
