"""Turns one record into an entry. A new type of record gets its branch here."""

from typing import Any

from donewatch.claude import own_records
from donewatch.claude.entries import (
    Entry,
    Mark,
    Message,
    Reopen,
    Reply,
    SlashCommand,
    Title,
    ToolResult,
    UserInput,
)
from donewatch.claude.raw import fields, queue, replies, tool_results, turns, user_input
from donewatch.claude.raw.decode import Record

_CLOCK_SLACK_SECONDS = 1.0
"""The client may date the record that stops an instant `/done` up to this long before the marker itself."""


def entry_of(record: Record, offset: int) -> Entry:
    if given := user_input.submitted(record):
        return _in_the_users_name(record, offset, given)
    common = _common_fields(record, offset)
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
        case own_records.MARK | own_records.QUIET_MARK | own_records.REOPEN:
            return _own_entry(record, common)
        case "queue-operation":
            return queue.entry_of(record, common)
        case "system" if record.get("subtype") == "local_command":
            return Entry(**common, messages=user_input.built_in_command(fields.whole_text(record, "content")))
    return Entry(**common)


def _in_the_users_name(record: Record, offset: int, given: user_input.Submitted) -> Entry:
    if results := tool_results.results_in(given.blocks):
        words = [] if given.is_meta else list(tool_results.messages(record, given.blocks))
        refused = tool_results.refused_calls(results)
        return ToolResult(**_common_fields(record, offset), messages=words, refused_calls=refused)
    said = user_input.read(given)
    common = _common_fields(record, offset, "" if said.is_prompt or given.is_queued else given.first_text)
    if said.is_from_a_peer:
        common["turn_change"] = "resumed"
        return Entry(**common, messages=said.messages)
    if not said.messages:
        return Entry(**common)
    return UserInput(
        **common,
        messages=said.messages,
        is_prompt=said.is_prompt,
        command=said.command,
        submission=fields.short_text(record, "promptId") if said.command else None,
        parent_id=fields.short_text(record, "parentUuid"),
        is_from_the_queue=given.is_queued,
    )


def _common_fields(record: Record, offset: int, user_text: str = "") -> dict[str, Any]:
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
    is_quiet = record["type"] == own_records.QUIET_MARK
    return Mark(
        **common,
        command=SlashCommand(name, note),
        messages=[Message("command", note, f"/{name}")],
        quiet_as_of=(fields.timestamp(record, "doneAt") or common["time"] or 0) if is_quiet else None,
    )
