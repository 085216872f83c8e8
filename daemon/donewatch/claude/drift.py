"""Looks for signs that the format has changed: a `/done` that is no marker, or words that were not read."""

import json
import re
from collections.abc import Iterator
from typing import Any

from donewatch.claude import parser, reading
from donewatch.claude.entries import QUESTION_TOOL, Entry, QueueChange, ToolResult, UserInput
from donewatch.claude.lines import Selection
from donewatch.claude.raw import records, schema, tool_results, user_input
from donewatch.claude.raw.decoding import json_objects
from donewatch.claude.raw.schema import Attachment, Block, Record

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
    for record, values in _last_records(path, (name.encode(), json.dumps(name)[1:-1].encode())):
        typed_at, entry = schema.seconds(record.timestamp) or modified_at, records.entry_of(record, 0)
        if isinstance(entry, UserInput) and entry.command:
            if entry.command.name == name:
                shape, has_own_record = None, True
        elif any(map(plain.match, _typed_at_the_prompt(record))):
            has_own_record = True
            # The client writes a command as plain text until its file is installed.
            if typed_at >= max(installed_at, since):
                shape = "it is plain text"
        elif _has_unknown_shape(record, values, name) and typed_at > since:
            shape = "its record has an unknown shape"
        elif plain.match(record.last_prompt) and not has_own_record and typed_at >= installed_at:
            shape = shape or "only `last-prompt` shows it"
    return shape


def missed_words(path: str, *, modified_at: float, since: float) -> str | None:
    """Describes a record near the file's end that may hold words which `show` and `search` do not get."""
    questions = set()
    for record, values in _last_records(path, (*parser.MESSAGES, b'"origin"')):
        if record.is_sidechain or (schema.seconds(record.timestamp) or modified_at) < since:
            continue
        entry, blocks = (
            records.entry_of(record, 0),
            schema.blocks(record.message.content),
        )
        questions |= {b.id for b in blocks if b.name == QUESTION_TOOL}
        if shape := _unread_input(record, values, entry) or _unread_result(record, blocks, entry, questions):
            return shape
    return None


def _unread_input(record: Record, values: dict[str, Any], entry: Entry) -> str | None:
    if record.type == "queue-operation":
        is_read = isinstance(entry, QueueChange) and (entry.queued is not None or not values.get("content"))
        return None if is_read else "a change to the queue"
    part = record if record.attachment == Attachment() else record.attachment
    if part.is_meta or not record.type.startswith(("user", "attachment")):
        return None
    origin = part.origin.kind
    if origin not in user_input.KNOWN_ORIGINS:
        return "a prompt of an unknown origin"
    given = user_input.submitted(record)
    has_content = given is not None and bool(schema.texts(given.blocks) or entry.messages)
    is_read = (
        has_content or isinstance(entry, ToolResult) or record.attachment.command_mode not in (None, "prompt")
    )
    return "a prompt" if origin == "human" and not is_read else None


def _unread_result(
    record: Record, blocks: list[Block], entry: Entry, questions: set[str | None]
) -> str | None:
    if entry.messages or not isinstance(entry, ToolResult):
        return None
    for result in tool_results.results_in(blocks):
        is_error, text = result.is_error, tool_results.text_of(result)
        if not is_error and result.tool_use_id in questions and '"="' in text:
            return "an answer to a question"
        lead, _, reason = text.partition(tool_results.BEFORE_THE_REASON)
        has_reason = (lead.startswith("The user") and reason.strip()) or record.feedback_typed
        if is_error and has_reason and not reason.startswith(tool_results.CLIENTS_REASONS):
            return "the reason for refusing a tool"
    return None


def _typed_at_the_prompt(record: Record) -> list[str]:
    given = user_input.submitted(record)
    is_typed = given and not (given.is_meta or given.is_queued or tool_results.results_in(given.blocks))
    return schema.texts(given.blocks) if given and is_typed else []


def _last_records(path: str, wanted: Selection) -> Iterator[tuple[Record, dict[str, Any]]]:
    """The records near the end of the file that the selection picks, in order, each with all its fields."""
    for line in reversed(list(reading.lines_from_the_end(path, wanted, _END_BYTES))):
        yield from ((schema.fitted(values, Record), values) for values in json_objects(line.data or b"")[0])


def _has_unknown_shape(record: Record, values: dict[str, Any], name: str) -> bool:
    if record.type.startswith(_QUOTING) or record.is_sidechain or record.is_compact_summary:
        return False
    # Look for a text that consists of tags, where one tag or attribute holds only the command's name.
    named = re.compile(rf"""[>"]/?{re.escape(name)}[<" ]""")
    return record.is_meta is not True and any(
        text.startswith("<") and text.endswith(">") and not text.startswith(_OUTPUT) and named.search(text)
        for text in map(str.strip, _texts(values))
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
