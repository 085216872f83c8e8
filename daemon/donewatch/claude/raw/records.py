"""Turns one record into an entry. A new type of record gets its branch here."""

from typing import Any

from donewatch.claude import own_records
from donewatch.claude.entries import Entry, Mark, Message, Reopen, Reply, SlashCommand, Title, UserInput
from donewatch.claude.raw import fields, replies, turns, user_input
from donewatch.claude.raw.decode import Record

_CLOCK_SLACK_SECONDS = 1.0
"""The client may date the record that stops an instant `/done` up to this long before the marker itself."""


def entry_of(record: Record, offset: int) -> Entry:
    submitted = user_input.user_blocks(record)
    common = _common_fields(record, offset, fields.first_text(submitted))
    if record.get("isSidechain"):
        return Entry(**common)
    if record.get("isCompactSummary"):
        return Entry(**common, messages=[Message("notice", "The conversation was compacted here.")])
    match record.get("type"):
        case "assistant":
            return Reply(**common, messages=[] if record.get("isMeta") else list(replies.messages(record)))
        case "custom-title":
            return Title(**common, text=fields.whole_text(record, "customTitle"), is_custom=True)
        case "ai-title":
            return Title(**common, text=fields.whole_text(record, "aiTitle"), is_custom=False)
        case own_records.MARK | own_records.REOPEN:
            return _own_entry(record, common)
    if typed := user_input.read(record, submitted):
        is_prompt, command, messages = typed
        submission = fields.short_text(record, "promptId") if command else None
        return UserInput(
            **common, is_prompt=is_prompt, command=command, messages=messages, submission=submission
        )
    return Entry(**common)


def _common_fields(record: Record, offset: int, user_text: str) -> dict[str, Any]:
    time, turn_change = fields.timestamp(record), turns.change(record, user_text)
    if time is not None and turn_change == "ended" and turns.is_stopped_by_hook(record, user_text):
        time += _CLOCK_SLACK_SECONDS
    entry_point = fields.whole_text(record, "entrypoint")
    return {
        "offset": offset,
        "id": fields.short_text(record, "uuid"),
        "time": time,
        "cwd": fields.short_text(record, "cwd"),
        "git_branch": fields.short_text(record, "gitBranch"),
        "client_version": fields.short_text(record, "version", 40),
        "is_headless": entry_point.startswith("sdk") if entry_point else None,
        "session_id": fields.short_text(record, "sessionId"),
        "is_forked": bool(record.get("forkedFrom")),
        "turn_change": turn_change,
    }


def _own_entry(record: Record, common: dict[str, Any]) -> Entry:
    common["id"], name = fields.short_text(record, "id"), fields.short_text(record, "command-name")
    if not (common["id"] and name):
        return Entry(**common)
    if record["type"] == own_records.REOPEN:
        return Reopen(**common, messages=[Message("notice", "Reopened with `donewatch reopen`.")])
    note = fields.whole_text(record, "note")
    return Mark(**common, command=SlashCommand(name, note), messages=[Message("command", note, f"/{name}")])
