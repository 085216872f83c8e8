"""The rule for what the user typed. The client puts much text of its own into records of the same shape."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.claude.entries import Message, SlashCommand
from donewatch.claude.raw import fields
from donewatch.claude.raw.decode import Record
from donewatch.common.text import clean

INTERRUPTED = "[Request interrupted"
STOPPED_BY_HOOK = "Operation stopped by hook"
STARTS_A_TURN = ("<task-notification>", "Stop hook feedback:")
# The client writes the texts that begin like this.
_NOT_PROMPTS = (
    "<command-name>",  # Built-in commands put the name first.
    "<local-command-",
    "<bash-",
    "[Your previous response had no visible output",
    INTERRUPTED,
    STOPPED_BY_HOOK,
    *STARTS_A_TURN,
)
_FILES = ("image", "document")

_MESSAGE = r"(?:<command-message>[^<]*</command-message>\s*)?"
_COMMAND = re.compile(
    rf"{_MESSAGE}<command-name>/(?P<name>[^<]+)</command-name>\s*{_MESSAGE}"
    rf"(?:<command-args>(?P<args>.*)</command-args>\s*{_MESSAGE})?",
    re.DOTALL,
)
_SHELL_INPUT = re.compile(r"<bash-input>(.*)</bash-input>\s*", re.DOTALL)
# The client and its editor plugins add such blocks to a prompt. The user did not write them.
_ADDED_BLOCK = re.compile(
    r"\s*<(system-reminder|ide_opened_file|ide_selection|local-command-\w+)>.*?</\1>\s*", re.DOTALL
)


class Typed(NamedTuple):
    """What the user typed in one record."""

    is_prompt: bool
    command: SlashCommand | None
    """The command that the client has run. One that only waits in the queue is just a message."""
    messages: list[Message]


def read(record: Record, submitted: list[Record]) -> Typed | None:
    """None for a record that holds nothing of the user's. `submitted` is what `user_blocks` gave for it."""
    if not (blocks := submitted or _queued_blocks(record)):
        return None
    has_file = any(block.get("type") in _FILES for block in blocks)
    is_prompt = has_file or any(text and not text.startswith(_NOT_PROMPTS) for text in fields.texts(blocks))
    messages = list(_messages(blocks if is_prompt else submitted, is_prompt))
    if not (is_prompt or messages):
        return None
    commands = (SlashCommand(m.name[1:], m.text) for m in messages if m.kind == "command" and submitted)
    return Typed(is_prompt, next(commands, None), messages)


def user_blocks(record: Record) -> list[Record]:
    """The content of a record that stands in the user's name, whoever wrote it. Empty for any other."""
    if record.get("type") != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return []
    return _without_tool_results(fields.nested(record, "message").get("content"))


def _queued_blocks(record: Record) -> list[Record]:
    """A prompt that is typed while the model works can arrive as an attachment, with no `user` record."""
    if record.get("type") != "attachment" or record.get("isSidechain"):
        return []
    queued = fields.nested(record, "attachment")
    is_prompt = (queued.get("type"), queued.get("commandMode")) == ("queued_command", "prompt")
    return _without_tool_results(queued.get("prompt")) if is_prompt and not queued.get("isMeta") else []


def _without_tool_results(content: object) -> list[Record]:
    blocks = fields.blocks(content)
    return [] if any(block.get("type") == "tool_result" for block in blocks) else blocks


def _messages(blocks: list[Record], is_prompt: bool) -> Iterator[Message]:
    for block in blocks:
        if block.get("type") in _FILES:
            yield Message("attachment", block["type"])
        for text in fields.texts([block]):
            if command := _COMMAND.fullmatch(text):
                yield Message(
                    "command", command["args"] or "", "/" + clean(command["name"][: fields.LONGEST])
                )
            elif shell := _SHELL_INPUT.fullmatch(text):
                yield Message("shell", shell[1])
            elif text.startswith(INTERRUPTED):
                yield Message("notice", "Interrupted by the user.")
            elif is_prompt and (written := _without_added_blocks(text)).strip():
                yield Message("prompt", written)


def _without_added_blocks(text: str) -> str:
    start = 0
    while added := _ADDED_BLOCK.match(text, start):
        start = added.end()
    return text[start:]
