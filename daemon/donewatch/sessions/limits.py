"""How much of a title and of a marker's note is kept. Both go into every event, and into the store."""

from donewatch.common.text import clean

NOTE_BYTES = 16 << 10
TITLE_LENGTH = 200


def cut_note(note: str) -> str:
    return clean(note).encode()[:NOTE_BYTES].decode(errors="ignore")


def cut_title(title: str) -> str | None:
    return clean(title[:TITLE_LENGTH]) or None
