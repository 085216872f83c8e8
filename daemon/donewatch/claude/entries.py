"""What the records of a transcript become. Markers, visits, `show`, the notes and `search` are made of these.

One record gives one entry. Its texts are whole and raw: nothing has been redacted, escaped or shortened.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

TurnChange = Literal["ended", "interrupted", "resumed"]
"""The model's turn has ended, the user has interrupted it, or the client has begun one without a prompt."""


class Message(NamedTuple):
    """A piece of the conversation, as a reader sees it.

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


class SlashCommand(NamedTuple):
    name: str
    """The command's name, without its slash."""
    arguments: str


class Entry(msgspec.Struct, kw_only=True):
    """What any record may tell. A record that is none of the kinds below is a plain `Entry`."""

    offset: int
    """Where its line begins in the file."""
    id: str | None = None
    time: float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    client_version: str | None = None
    is_headless: bool | None = None
    """Whether `claude -p` or the SDK wrote it. None if the record does not say."""
    session_id: str | None = None
    """The session that the record names. In a fork, that may be the parent."""
    is_forked: bool = False
    """The record says that it was copied from another session."""
    turn_change: TurnChange | None = None
    messages: Sequence[Message] = ()


class UserInput(Entry, kw_only=True):
    """Something that the user typed."""

    is_prompt: bool
    """Whether it is for the model. A custom command is, and a built-in or shell command is not."""
    command: SlashCommand | None
    submission: str | None
    """Commands that were typed in one go, as in `/done /review`, have the same value here."""


class Reply(Entry):
    """Something that the model wrote, or a tool that it called."""


class Title(Entry, kw_only=True):
    text: str
    is_custom: bool
    """The user gave it, and not the model."""


class Mark(Entry, kw_only=True):
    """The record that `donewatch mark` appends."""

    command: SlashCommand


class Reopen(Entry):
    """The record that `donewatch reopen` appends."""


class Unreadable(NamedTuple):
    """A line that could not be read, or only in part."""

    offset: int
    reason: str


TOO_LONG = "longer than 16 MiB"
NOT_JSON = "not valid JSON"
