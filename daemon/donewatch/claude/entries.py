"""What the records of a transcript become. Markers, visits, `show`, the notes and `search` are made of these.

One record gives one entry. Its texts are whole and raw: nothing has been redacted, escaped or shortened.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

import msgspec

TurnChange = Literal["ended", "interrupted", "resumed"]
"""The model's turn has ended, the user has interrupted it, or the client has begun one without a prompt."""
QueueOperation = Literal["added", "sent", "started", "withdrawn", "all withdrawn"]
LEFT_OUT = "MB of text are left out here. The transcript has them."
"""It follows a number, in place of a text that is too long to read."""
PLAN_OPENING = "Implement the following plan:"
"""The client begins the first prompt with this when the user approves a plan for a fresh session."""
QUESTION_TOOL = "AskUserQuestion"
_EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")

_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Message(NamedTuple):
    """A piece of the conversation, as a reader sees it.

    | kind       | name             | text                                                        |
    | prompt     |                  | what the user wrote                                         |
    | remark     |                  | the user's reason for a refusal, or words beside a result   |
    | answer     |                  | what the user picked or typed when the model asked          |
    | aside      |                  | what the user wrote to a subagent                           |
    | attachment |                  | "image" or "document"                                       |
    | command    | "/done"          | the arguments, which for a marker are its note              |
    | shell      |                  | a command that the user ran with `!`                        |
    | reply      |                  | what the model wrote, its questions and plans included      |
    | tool       | the tool's name  | its main input, such as a command or a path                 |
    | peer       | who sent it      | the message of a teammate, another session or a schedule    |
    | quiet mark | "/done"          | the note of a `donewatch mark --quiet`                      |
    | new note   |                  | the note that the user has set in `browse`                  |
    | notice     |                  | an interruption, a compaction, a rewind or an error         |
    """

    kind: Literal[
        "prompt",
        "remark",
        "answer",
        "aside",
        "attachment",
        "command",
        "shell",
        "reply",
        "tool",
        "peer",
        "quiet mark",
        "new note",
        "notice",
    ]
    text: str
    name: str = ""
    call_id: str | None = None
    """The tool call that it is, or that it answers. A question and a plan are tool calls too."""
    # Only the whole conversation can tell these two.
    is_refused: bool = False
    begins_exchange: bool = False

    @property
    def is_searched(self) -> bool:
        """Whether `search` looks at the text."""
        return self.kind not in ("attachment", "tool", "notice")

    @property
    def typed_text(self) -> str:
        """The text, after the name if it is a command."""
        return f"{self.name} {self.text}".rstrip() if self.kind == "command" else self.text

    @property
    def is_the_users(self) -> bool:
        return self.kind in ("prompt", "remark", "answer", "aside", "attachment", "command", "shell")

    @property
    def is_edit(self) -> bool:
        """Whether it is a tool call that changes the file which its text names."""
        return self.kind == "tool" and self.name in _EDITING_TOOLS and not self.is_refused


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
    plan: str | None = None
    """The name of the session's plan file, without its suffix."""
    turn_change: TurnChange | None = None
    messages: Sequence[Message] = ()


class UserInput(Entry, kw_only=True):
    """Something that the user typed."""

    is_prompt: bool
    """Whether it is for the model. A custom command is, and a built-in or shell command is not."""
    command: SlashCommand | None
    submission: str | None
    """Commands that were typed in one go, as in `/done /review`, have the same value here."""
    parent_id: str | None = None
    """The record that it follows. After a rewind, two prompts follow the same one."""
    is_from_the_queue: bool = False
    """The model got it in the middle of a turn."""


class ToolResult(Entry, kw_only=True):
    """What came back from tool calls. Its messages are the user's words, and never the tools' output."""

    refused_calls: Sequence[str | None]


class QueueChange(Entry, kw_only=True):
    """A change to the queue in which input waits while the model works.

    | operation     | what has happened                                                                |
    | added         | The input has joined the queue.                                                  |
    | sent          | The model has got it in the middle of its turn. It may get no record of its own. |
    | started       | It begins a new turn, and its own record follows.                                |
    | withdrawn     | The user has taken it back.                                                      |
    | all withdrawn | The user has taken back all that was waiting.                                    |
    """

    operation: QueueOperation
    queued: Sequence[Message] | None
    """The input, if the record names it. It is empty for the client's own notices."""


class Reply(Entry):
    """Something that the model wrote, or a tool that it called."""


class WakeUp(Entry):
    """A schedule has begun a turn. Its text has passed through the queue, as if the user had typed it."""


class Title(Entry, kw_only=True):
    text: str
    is_custom: bool
    """The user gave it, and not the model."""
    summarises: str | None = None
    """For an older client's summary: the last record of its session, which may be another file's."""


class Continued(Entry, kw_only=True):
    """The session has gone on in the background, under a new id."""

    successor: str


class PullRequest(Entry, kw_only=True):
    address: str


class NewNote(Entry, kw_only=True):
    """The record that `browse` appends to change the note of a session that is done."""

    note: str


class Mark(Entry, kw_only=True):
    """The record that `donewatch mark` appends."""

    command: SlashCommand
    quiet_as_of: float | None
    """For `mark --quiet`: the time as of which the session is done."""


class Reopen(Entry):
    """The record that `donewatch reopen` appends."""


class Unreadable(NamedTuple):
    """A line that could not be read, or only in part."""

    offset: int
    reason: str


TOO_LONG = "longer than 16 MiB"
NOT_JSON = "not valid JSON"


def flat_map(function: Callable[[_In], Iterable[_Out]], items: Iterable[_In]) -> Iterator[_Out]:
    """Chains the results of `function` for each item, and holds only one item at a time.

    A `for` loop would keep an entry or a message in memory while the next is made, and each can take 64 MB.
    """
    return itertools.chain.from_iterable(map(function, items))
