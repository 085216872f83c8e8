"""The rule for what the user typed. The client puts much text of its own into records of the same shape.

Where a record says who wrote it, that is believed. Otherwise the beginning of its text decides. The words
that come with a tool's result are in `tool_results.py`, which asks `is_the_clients` too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.claude.entries import Message, SlashCommand
from donewatch.claude.raw import schema, wrappers
from donewatch.claude.raw.schema import Block, Record
from donewatch.text import clean

INTERRUPTED = "[Request interrupted"
INTERRUPTION = Message("notice", "Interrupted by the user.")
STOPPED_BY_HOOK = "Operation stopped by hook"
STARTS_A_TURN = ("<task-notification>", "Stop hook feedback:")
# The client writes the texts that begin like this.
_OF_THE_CLIENT = (
    "<command-name>",  # Built-in commands put the name first.
    "<local-command-",
    "<bash-",
    "[Your previous response had no visible output",
    INTERRUPTED,
    STOPPED_BY_HOOK,
    *STARTS_A_TURN,
)
# What follows from the user's keys can be recorded as the user's. It is then all of the text.
_OUTCOME = re.compile(
    r"<(local-command|bash)-\w+>.*</\1-\w+>\s*|\[Request interrupted by user[ a-z]*\]", re.DOTALL
)
_CLIENTS_ORIGINS = ("task-notification", "auto-continuation")
KNOWN_ORIGINS = ("", "human", "channel", "peer", "coordinator", *_CLIENTS_ORIGINS)
_FILES = ("image", "document")

_MESSAGE = r"(?:<command-message>[^<]*</command-message>\s*)?"
_COMMAND = re.compile(
    rf"{_MESSAGE}<command-name>/(?P<name>[^<]+)</command-name>\s*{_MESSAGE}"
    rf"(?:<command-args>(?P<args>.*)</command-args>\s*{_MESSAGE})?",
    re.DOTALL,
)
_SHELL_INPUT = re.compile(r"<bash-input>(.*)</bash-input>\s*", re.DOTALL)

_PEER_TAGS = "teammate-message|cross-session-message|agent-message"
_PEER_OPENING = re.compile(rf"(?:Another Claude session sent a message:\s*)?<(?:{_PEER_TAGS}) ")
_PEER_MESSAGE = re.compile(
    rf"<(?P<tag>{_PEER_TAGS}) (?P<about>[^<>]*+)>(?P<text>.*?)(?:</(?P=tag)>|\Z)", re.DOTALL
)
_TEAMMATE = re.compile(r'\bteammate_id="([^"]{1,80})"')
_ANOTHER_SESSION = "Another session"


class Submitted(NamedTuple):
    """What stands in the user's name in one record, whoever wrote it."""

    blocks: list[Block]
    origin: str = ""
    """Who wrote it, by the record's own word. Older clients and `claude -p` do not say."""
    is_meta: bool = False
    is_queued: bool = False

    @property
    def first_text(self) -> str:
        return "" if self.is_meta else schema.first_text(self.blocks)


class Said(NamedTuple):
    messages: list[Message]
    is_prompt: bool = False
    command: SlashCommand | None = None
    """The command that the client has run. One that only waits in the queue is just a message."""

    @property
    def is_from_a_peer(self) -> bool:
        return any(message.kind == "peer" for message in self.messages)


NOTHING = Said([])


def submitted(record: Record) -> Submitted | None:
    """A prompt that is typed while the model works can arrive as an attachment, with no `user` record."""
    if record.is_sidechain or record.is_compact_summary:
        return None
    if record.type == "user":
        return Submitted(schema.blocks(record.message.content), record.origin.kind, bool(record.is_meta))
    queued = record.attachment
    if (record.type, queued.type, queued.command_mode) != ("attachment", "queued_command", "prompt"):
        return None
    return Submitted(schema.blocks(queued.prompt), queued.origin.kind, bool(queued.is_meta), is_queued=True)


def read(given: Submitted) -> Said:
    texts = schema.texts(given.blocks)
    if given.origin == "channel":
        sent = [Message("prompt", wrappers.removed(wrappers.inside_channel(text))) for text in texts]
        return Said(sent, is_prompt=bool(sent))
    if given.origin == "peer" or (given.origin != "human" and texts and is_peer_message(texts[0])):
        return Said(peer_messages("\n\n".join(texts)))
    if given.is_meta or given.origin in _CLIENTS_ORIGINS:
        return NOTHING
    if given.origin not in ("", "human") and not any(map(_COMMAND.fullmatch, texts)):
        return Said(peer_messages("\n\n".join(texts), f"From {given.origin}"))
    return _typed(given)


def built_in_command(text: str) -> list[Message]:
    """Some built-in commands are written to a `system` record. They are no prompts, and never markers."""
    return [_command_message(command)] if (command := _COMMAND.fullmatch(text)) else []


def is_the_clients(text: str, origin: str = "") -> bool:
    if origin != "human":
        return text.startswith(_OF_THE_CLIENT)
    is_built_in = text.startswith("<command-name>") and _COMMAND.fullmatch(text) is not None
    return is_built_in or _OUTCOME.fullmatch(text) is not None


def _typed(given: Submitted) -> Said:
    found = list(_messages(given))
    is_prompt = any(is_for_the_model for _, is_for_the_model in found)
    if given.is_queued:
        return Said([message for message, _ in found], is_prompt) if is_prompt else NOTHING
    commands = (SlashCommand(m.name[1:], m.text) for m, _ in found if m.kind == "command")
    return Said([message for message, _ in found], is_prompt, next(commands, None))


def _messages(given: Submitted) -> Iterator[tuple[Message, bool]]:
    """Each message, and whether it is for the model."""
    for block in given.blocks:
        if block.type in _FILES:
            yield Message("attachment", block.type), True
        for text in schema.texts([block]):
            is_written = not is_the_clients(text, given.origin)
            if command := _COMMAND.fullmatch(text):
                yield _command_message(command), is_written
            elif shell := _SHELL_INPUT.fullmatch(text):
                yield Message("shell", shell[1]), False
            elif not is_written and text.startswith(INTERRUPTED):
                yield INTERRUPTION, False
            elif is_written and (own := wrappers.removed(text)).strip():
                yield Message("prompt", own), True


def _command_message(command: re.Match[str]) -> Message:
    return Message("command", command["args"] or "", "/" + clean(command["name"][: schema.LONGEST]))


def is_peer_message(text: str) -> bool:
    """Whether a teammate or another session has sent it. Such a text also stands in the user's name."""
    return _PEER_OPENING.match(text) is not None


def peer_messages(text: str, sender: str = _ANOTHER_SESSION) -> list[Message]:
    """One record can hold several. `sender` stands for a text that does not name one."""
    found = [(_sender(match), match["text"]) for match in _PEER_MESSAGE.finditer(text)] or [(sender, text)]
    return [Message("peer", words, name) for name, said in found if (words := wrappers.removed(said)).strip()]


def _sender(message: re.Match[str]) -> str:
    if teammate := _TEAMMATE.search(message["about"]):
        return f"Teammate {teammate[1]}"
    return _ANOTHER_SESSION if message["tag"] == "cross-session-message" else "Teammate"
