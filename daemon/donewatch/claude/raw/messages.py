"""What a reader sees of one record. `show`, `search` and the `markdown` hook all build on this."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from donewatch.claude.raw import own_records, records
from donewatch.claude.raw.decode import Record

NEEDLES = (b'"user"', b'"assistant"', b"queued_command", b"command-name")
"""A line that holds none of these has no message, so it need not be parsed."""

# The client and its editor plugins add such blocks to a prompt. The user did not write them.
_ADDED_BLOCK = re.compile(
    r"\s*<(system-reminder|ide_opened_file|ide_selection|local-command-\w+)>.*?</\1>\s*", re.DOTALL
)
_SHELL_INPUT = re.compile(r"<bash-input>(.*)</bash-input>\s*", re.DOTALL)
_INTERRUPTED = "[Request interrupted"
_EMPTY_REPLIES = ("", "(no content)", "No response requested.")
_TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
# The inputs that best say what a tool call did, in order of preference.
_MAIN_INPUTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")


class Message(NamedTuple):
    """Its text is whole and raw: nothing has been cleaned, redacted, escaped or shortened yet.

    | kind       | name             | text                                               |
    | prompt     |                  | what the user wrote                                |
    | attachment |                  | "image" or "document"                              |
    | command    | "/done"          | the arguments, which for a marker are its note     |
    | shell      |                  | a command that the user ran with `!`               |
    | reply      |                  | what the model wrote                               |
    | tool       | the tool's name  | its main input, such as a command or a path        |
    | notice     |                  | an interruption, a compaction or an error          |
    """

    kind: Literal["prompt", "attachment", "command", "shell", "reply", "tool", "notice"]
    text: str
    name: str = ""

    @property
    def is_searched(self) -> bool:
        """Whether `search` looks at the text: it does for prompts, replies and notes."""
        return self.kind in ("prompt", "reply", "command")


def messages(record: Record) -> list[Message]:
    """The record's messages in order. Tool output, thinking, subagents and bookkeeping have none."""
    if record.get("isSidechain") or record.get("isMeta"):
        return []
    if record.get("isCompactSummary"):
        return [Message("notice", "The conversation was compacted here.")]
    if record.get("type") == "assistant":
        return list(_from_the_model(record))
    if own := own_records.read(record):
        if own.action == "reopen":
            return [Message("notice", "Reopened with `donewatch reopen`.")]
        return [Message("command", own.note, f"/{own.command}")]
    return list(_from_the_user(record))


def _from_the_user(record: Record) -> Iterator[Message]:
    prompt = records.prompt_blocks(record)
    for block in prompt or records.user_blocks(record):
        if block.get("type") in ("image", "document"):
            yield Message("attachment", block["type"])
        for text in records.texts([block]):
            if command := records.typed_command([block]):
                # `command.note` is shortened, which could cut a secret in two before it is redacted.
                arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
                yield Message("command", arguments, f"/{command.name}")
            elif shell := _SHELL_INPUT.fullmatch(text):
                yield Message("shell", shell[1])
            elif text.startswith(_INTERRUPTED):
                yield Message("notice", "Interrupted by the user.")
            elif prompt and (written := _without_added_blocks(text)).strip():
                yield Message("prompt", written)


def _without_added_blocks(text: str) -> str:
    start = 0
    while added := _ADDED_BLOCK.match(text, start):
        start = added.end()
    return text[start:]


def _from_the_model(record: Record) -> Iterator[Message]:
    message = record.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    for block in blocks:
        if not isinstance(block, dict):
            continue
        if block.get("type") in _TOOL_CALLS:
            name = block.get("name")
            yield Message("tool", _main_input(block.get("input")), name if isinstance(name, str) else "Tool")
        for text in records.texts([block]):
            if text.strip() not in _EMPTY_REPLIES:
                yield Message("notice" if record.get("isApiErrorMessage") else "reply", text)


def _main_input(inputs: object) -> str:
    if not isinstance(inputs, dict):
        return ""
    values = (*map(inputs.get, _MAIN_INPUTS), *inputs.values())
    return next((value for value in values if isinstance(value, str) and value.strip()), "")
