"""What the model wrote and which tools it called. Its thinking is left out."""

from collections.abc import Iterator

from donewatch.claude.entries import Message
from donewatch.claude.raw import fields
from donewatch.claude.raw.decode import Record

_EMPTY_REPLIES = ("", "(no content)", "No response requested.")
_TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
# The inputs that best say what a tool call did, in order of preference.
_MAIN_INPUTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")


def messages(record: Record) -> Iterator[Message]:
    for block in fields.blocks(fields.nested(record, "message").get("content")):
        if block.get("type") in _TOOL_CALLS:
            name = fields.whole_text(block, "name") or "Tool"
            yield Message("tool", _main_input(fields.nested(block, "input")), name)
        for text in fields.texts([block]):
            if text.strip() not in _EMPTY_REPLIES:
                yield Message("notice" if record.get("isApiErrorMessage") else "reply", text)


def _main_input(inputs: Record) -> str:
    values = (*map(inputs.get, _MAIN_INPUTS), *inputs.values())
    return next((value for value in values if isinstance(value, str) and value.strip()), "")
