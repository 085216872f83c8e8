"""Looks for a typed `/done` that was not read as a marker, which means that the format has changed."""

import json
import re
from collections.abc import Iterator

from donewatch.claude import reading
from donewatch.claude.raw import fields, user_input
from donewatch.claude.raw.decode import Record, decode

_END_BYTES = 2 << 20
# Records of these types only quote a command. It may never have run, or may have a marker of its own.
_QUOTING = ("api-request", "assistant", "attachment", "progress", "queue-operation", "summary", "last-prompt")
# Text that begins like this is output or context, and was not typed.
_OUTPUT = ("<local-command-", "<bash-", "<task-notification>", "<system-reminder>", "<ide_")


def missed_command(
    path: str, name: str, *, modified_at: float, since: float, installed_at: float
) -> str | None:
    """Describes how the command is written if it appears after the file's last marker, or returns None.

    Only what was typed after `since` counts. `installed_at` is when the command's file was written.
    """
    plain = re.compile(rf"/{re.escape(name)}(\s|$)")
    shape, has_own_record = None, False
    for record in _last_records(path, name):
        typed_at, submitted = fields.timestamp(record) or modified_at, user_input.user_blocks(record)
        typed = user_input.read(record, submitted)
        if typed and typed.command:
            if typed.command.name == name:
                shape, has_own_record = None, True
        elif any(map(plain.match, fields.texts(submitted))):
            has_own_record = True
            # The client writes a command as plain text until its file is installed.
            if typed_at >= max(installed_at, since):
                shape = "it is plain text"
        elif _has_unknown_shape(record, name) and typed_at > since:
            shape = "its record has an unknown shape"
        elif (
            plain.match(fields.whole_text(record, "lastPrompt"))
            and not has_own_record
            and typed_at >= installed_at
        ):
            shape = shape or "only `last-prompt` shows it"
    return shape


def _last_records(path: str, word: str) -> Iterator[Record]:
    """The records near the end of the file that hold the word, in the file's order."""
    spellings = (word.encode(), json.dumps(word)[1:-1].encode())
    for line in reversed(list(reading.lines_from_the_end(path, spellings, _END_BYTES))):
        yield from decode(line.data or b"")[0]


def _has_unknown_shape(record: Record, name: str) -> bool:
    if (
        str(record.get("type")).startswith(_QUOTING)
        or record.get("isSidechain")
        or record.get("isCompactSummary")
    ):
        return False
    # Look for a text that consists of tags, where one tag or attribute holds only the command's name.
    named = re.compile(rf"""[>"]/?{re.escape(name)}[<" ]""")
    return record.get("isMeta") is not True and any(
        text.startswith("<") and text.endswith(">") and not text.startswith(_OUTPUT) and named.search(text)
        for text in map(str.strip, _texts(record))
    )


def _texts(value: object, depth: int = 4) -> Iterator[str]:
    """The strings of a record, wherever a new format might put them, apart from tools' output."""
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list):
        for item in value:
            yield from _texts(item, depth - 1)
    elif depth and isinstance(value, dict) and value.get("type") != "tool_result":
        for key in value.keys() - {"toolUseResult"}:
            yield from _texts(value[key], depth - 1)
