"""The file names of notes. They are safe on Linux, macOS and Windows disks, and in Obsidian's links."""

import re
import unicodedata
from datetime import date

SHORT_ID = 8

# With the date, a whole id and a sibling's number, a name stays within 255 bytes, also once macOS has
# decomposed its accents.
_LABEL_BYTES = 120
_ID_LENGTH = 64
_RESERVED = frozenset('/\\:*?"<>|#^[]`')
_NOT_IN_AN_ID = re.compile(r"[^A-Za-z0-9_-]")
_NAME = re.compile(r"(?P<stem>\d{4}-\d\d-\d\d (?:.* )?(?P<id>[\w-]+))(?: \((?P<number>[1-9]\d{0,8})\))?\.md")


def id_in_name(session_id: str) -> str:
    return _NOT_IN_AN_ID.sub("_", session_id[:_ID_LENGTH]) or "_"


def stem(day: date, labels: list[str | None], id_part: str) -> str:
    """`<date> <label> <id>`, with the first of the labels that has something to show."""
    label = next(filter(None, (_safe(label) for label in labels if label)), "")
    return " ".join(filter(None, (day.isoformat(), label, id_part)))


def name(stem: str, number: int) -> str:
    """The first note has the number 1, and its sibling the number 2."""
    return f"{stem}.md" if number == 1 else f"{stem} ({number}).md"


def parse(name: str, session_id: str) -> tuple[str, int] | None:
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
