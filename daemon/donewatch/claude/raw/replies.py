"""What the model wrote and which tools it called. Its thinking is left out."""

from collections.abc import Iterator

from donewatch.claude.entries import QUESTION_TOOL, Message
from donewatch.claude.raw import fields
from donewatch.claude.raw.decode import Record

_EMPTY_REPLIES = ("", "(no content)", "No response requested.")
_TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
# The inputs that best say what a tool call did, in order of preference.
_MAIN_INPUTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")
# These only keep the model's to-do list, or load other tools.
_BOOKKEEPING = ("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch")
_PLAN_TOOL = "ExitPlanMode"


def messages(record: Record) -> Iterator[Message]:
    for block in fields.blocks(fields.nested(record, "message").get("content")):
        if block.get("type") in _TOOL_CALLS:
            yield from _call(block)
        for text in fields.texts([block]):
            if text.strip() not in _EMPTY_REPLIES:
                yield Message("notice" if record.get("isApiErrorMessage") else "reply", text)


def _call(block: Record) -> list[Message]:
    """A question or a plan is meant for the user, so it counts as a reply."""
    name, inputs = fields.whole_text(block, "name") or "Tool", fields.nested(block, "input")
    if name in _BOOKKEEPING:
        return []
    written = []
    if name == QUESTION_TOOL:
        written = [fields.whole_text(asked, "question") for asked in fields.blocks(inputs.get("questions"))]
    elif name == _PLAN_TOOL:
        written = [fields.whole_text(inputs, "plan")]
    call_id = fields.short_text(block, "id")
    replies = [Message("reply", text, call_id=call_id) for text in written if text.strip()]
    return replies or [Message("tool", _main_input(inputs), name, call_id)]


def _main_input(inputs: Record) -> str:
    values = (*map(inputs.get, _MAIN_INPUTS), *inputs.values())
    return next((value for value in values if isinstance(value, str) and value.strip()), "")
