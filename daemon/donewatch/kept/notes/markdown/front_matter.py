"""The YAML at the top of a document: the session's fields, as events have them."""

import re
from collections.abc import Iterable

import msgspec

from donewatch.claude.entries import Entry, Title
from donewatch.common.text import clean, json_line
from donewatch.kept.notes.markdown import vault
from donewatch.kept.notes.markdown.redaction import Redactor
from donewatch.sessions import describe, limits
from donewatch.sessions.event import SessionInfo

# YAML refuses the first three. A viewer that knows no front matter would find HTML or an image in the rest.
_UNSAFE = re.compile(r"[\ufeff\ufffe\uffff<]|(?<=!)\[")
# The ids are left alone whatever the user's patterns match, because a note is found again by them.
_REDACTED_FIELDS = ("transcript", "cwd", "project", "workspace", "git_branch", "command")


def render(info: SessionInfo, further_lines: str = "") -> str:
    """Each value is written as JSON, which is also YAML, and never turns a title into a number or a date."""
    lines = "".join(f"{name}: {json_line(getattr(info, name))}\n" for name in SessionInfo.__struct_fields__)
    lines = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    return f"---\n{lines}{further_lines}---\n"


def for_a_vault(info: SessionInfo) -> SessionInfo:
    texts = {name: getattr(info, name) for name in (*_REDACTED_FIELDS, "title", "note")}
    return msgspec.structs.replace(
        info, **{name: vault.harmless_value(text) for name, text in texts.items() if text}
    )


def redacted(info: SessionInfo, entries: Iterable[Entry], redact: Redactor) -> SessionInfo:
    """The title and the note were shortened when they were read, perhaps in the middle of a secret.

    So they are looked up again whole, redacted, and only then shortened. The `entries` must include all
    titles and commands.
    """
    title, note = info.title or "", info.note
    for entry in entries:
        if isinstance(entry, Title) and info.title and limits.cut_title(entry.text) == info.title:
            title = clean(entry.text)
        for message in entry.messages:
            if message.kind == "command" and limits.cut_note(message.text) == info.note:
                note = clean(message.text)
    note = limits.cut_note(redact(note))
    return msgspec.structs.replace(
        info,
        **{name: redact(value) for name in _REDACTED_FIELDS if (value := getattr(info, name))},
        title=limits.cut_title(redact(title)),
        note=note,
        tags=describe.tags(note),
    )
