"""Turns one record into an entry. A new type of record gets its branch here."""

from collections.abc import Iterable, Iterator
from typing import Any

from donewatch.claude import own_records
from donewatch.claude.entries import (
    QUESTION_TOOL,
    Continued,
    Entry,
    Mark,
    Message,
    NewNote,
    PullRequest,
    QueueChange,
    QueueOperation,
    Reopen,
    Reply,
    SlashCommand,
    Title,
    ToolResult,
    TurnChange,
    UserInput,
    WakeUp,
)
from donewatch.claude.raw import schema, tool_results, user_input, wrappers
from donewatch.claude.raw.schema import Block, Record

_CLOCK_SLACK_SECONDS = 1.0
"""The client may date the record that stops an instant `/done` up to this long before the marker itself."""

_QUEUE_OPERATIONS: dict[str, QueueOperation] = {
    "enqueue": "added",
    "remove": "sent",
    "dequeue": "started",
    "popOne": "withdrawn",
    "popAll": "all withdrawn",
}

_EMPTY_REPLIES = ("", "(no content)", "No response requested.")
_TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
# The inputs that best say what a tool call did, in order of preference.
_MAIN_INPUTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")
# These only keep the model's to-do list, or load other tools.
_BOOKKEEPING = ("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch")
_PLAN_TOOL = "ExitPlanMode"


def entry_of(record: Record, offset: int) -> Entry:
    if given := user_input.submitted(record):
        return _in_the_users_name(record, offset, given)
    common = _common_fields(record, offset)
    if record.is_sidechain:
        return Entry(**common)
    if record.is_compact_summary:
        return Entry(**common, messages=[Message("notice", "The conversation was compacted here.")])
    match record.type:
        case "assistant":
            return Reply(**common, messages=[] if record.is_meta else list(_reply_messages(record)))
        case "custom-title":
            return Title(**common, text=record.custom_title, is_custom=True)
        case "ai-title":
            return Title(**common, text=record.ai_title, is_custom=False)
        case "summary" if leaf := record.leaf_uuid:
            return Title(**common, text=record.summary, is_custom=False, summarises=leaf)
        case own_records.MARK | own_records.QUIET_MARK | own_records.REOPEN | own_records.NEW_NOTE:
            return _own_entry(record, common)
        case "continued-in" if successor := record.continued_in_session_id:
            return Continued(**common, successor=successor)
        case "pr-link" if record.pr_url:
            return PullRequest(**common, address=record.pr_url)
        case "queue-operation":
            return _queue_entry(record, common)
        case "system" if record.subtype == "local_command":
            text = schema.first_text(schema.blocks(record.content))
            return Entry(**common, messages=user_input.built_in_command(text))
    return Entry(**common)


def _in_the_users_name(record: Record, offset: int, given: user_input.Submitted) -> Entry:
    if results := tool_results.results_in(given.blocks):
        words = [] if given.is_meta else list(tool_results.messages(record, given.blocks))
        refused = tool_results.refused_calls(results)
        return ToolResult(**_common_fields(record, offset), messages=words, refused_calls=refused)
    if record.turn_origin == "scheduled" and given.is_meta:
        common = _common_fields(record, offset)
        common["turn_change"] = "resumed"
        return WakeUp(
            **common, messages=[Message("peer", text, "Schedule") for text in schema.texts(given.blocks)]
        )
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
        submission=record.prompt_id if said.command else None,
        parent_id=record.parent_uuid,
        is_from_the_queue=given.is_queued,
    )


def _common_fields(record: Record, offset: int, user_text: str = "") -> dict[str, Any]:
    time, turn_change = schema.seconds(record.timestamp), _turn_change(record, user_text)
    if time is not None and turn_change == "ended" and _is_stopped_by_hook(record, user_text):
        time += _CLOCK_SLACK_SECONDS
    return {
        "offset": offset,
        "id": record.uuid or None,
        "time": time,
        "cwd": record.cwd or None,
        "git_branch": record.git_branch or None,
        "client_version": record.version[:40] or None,
        "is_headless": record.entrypoint.startswith("sdk") if record.entrypoint else None,
        "session_id": record.session_id or None,
        "is_forked": bool(record.forked_from),
        "plan": record.slug,
        "turn_change": turn_change,
    }


def _own_entry(record: Record, common: dict[str, Any]) -> Entry:
    common["id"], name = record.id, record.command_name
    if not (common["id"] and name):
        return Entry(**common)
    if record.type == own_records.REOPEN:
        return Reopen(**common, messages=[Message("notice", "Reopened with `donewatch reopen`.")])
    if record.type == own_records.NEW_NOTE:
        return NewNote(**common, note=record.note, messages=[Message("new note", record.note)])
    is_quiet = record.type == own_records.QUIET_MARK
    return Mark(
        **common,
        command=SlashCommand(name, record.note),
        messages=[Message("quiet mark" if is_quiet else "command", record.note, f"/{name}")],
        quiet_as_of=(schema.seconds(record.done_at) or common["time"] or 0) if is_quiet else None,
    )


def _turn_change(record: Record, user_text: str) -> TurnChange | None:
    """Whether the record ends the model's turn, or begins one without a prompt.

    `user_text` is a text that the client has put in the user's name, if the record has one.
    """
    if record.is_sidechain:
        return None
    if record.type == "assistant":
        return "ended" if record.message.stop_reason == "end_turn" else None
    is_timing = record.type == "system" and record.subtype == "turn_duration"
    if is_timing or _is_stopped_by_hook(record, user_text):
        return "ended"
    if user_text.startswith(user_input.STARTS_A_TURN):
        return "resumed"
    return "interrupted" if user_text.startswith(user_input.INTERRUPTED) else None


def _is_stopped_by_hook(record: Record, user_text: str) -> bool:
    """Whether the record says that one of the client's own hooks has ended the turn."""
    if record.type == "system":
        return record.prevent_continuation
    return user_text.startswith(user_input.STOPPED_BY_HOOK)


def _queue_entry(record: Record, common: dict[str, Any]) -> Entry:
    if (operation := _QUEUE_OPERATIONS.get(record.operation)) is None:
        return Entry(**common)
    if record.reason == "pulled_back":
        operation = "withdrawn"
    return QueueChange(**common, operation=operation, queued=_queued(record.content))


def _queued(content: schema.Content) -> list[Message] | None:
    if not (content and (blocks := schema.blocks(content))):
        return None
    origin = "channel" if wrappers.is_from_a_channel(schema.first_text(blocks)) else ""
    return user_input.read(user_input.Submitted(blocks, origin, is_queued=True)).messages


def _reply_messages(record: Record) -> Iterator[Message]:
    """What the model wrote and which tools it called. Its thinking is left out."""
    for block in schema.blocks(record.message.content):
        if block.type in _TOOL_CALLS:
            yield from _call_messages(block)
        for text in schema.texts([block]):
            if text.strip() not in _EMPTY_REPLIES:
                yield Message("notice" if record.is_api_error_message else "reply", text)


def _call_messages(block: Block) -> list[Message]:
    """A question or a plan is meant for the user, so it counts as a reply."""
    name, inputs = block.name or "Tool", block.input
    if name in _BOOKKEEPING:
        return []
    written = []
    if name == QUESTION_TOOL and isinstance(questions := inputs.get("questions"), list):
        written = [asked.get("question") for asked in questions if isinstance(asked, dict)]
    elif name == _PLAN_TOOL:
        written = [inputs.get("plan")]
    replies = [Message("reply", text, call_id=block.id) for text in _filled(written)]
    main_input = next(_filled((*map(inputs.get, _MAIN_INPUTS), *inputs.values())), "")
    return replies or [Message("tool", main_input, name, block.id)]


def _filled(values: Iterable[object]) -> Iterator[str]:
    return (value for value in values if isinstance(value, str) and value.strip())
