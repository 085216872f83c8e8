"""What a transcript has said so far, and the facts that the daemon acts on."""

from typing import NamedTuple

import msgspec

from donewatch.sessions.event import State


class Input(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A prompt or a command that the user gave. A fork copies it together with its id."""

    id: str
    time: float | None = None
    forked: bool = False
    """Its record says that it was copied from another session."""
    other_session: str | None = None
    """The `sessionId` in its record, if that is not the file's name."""


class Command(Input, frozen=True, omit_defaults=True, kw_only=True):
    """A slash command. It is a marker if its name is one of the configured `commands`."""

    name: str
    note: str = ""
    cwd: str | None = None
    git_branch: str | None = None
    prompt_id: str | None = None


class Session(msgspec.Struct, omit_defaults=True):
    """It is stored in the cursor, so that reading can resume there."""

    began_in: str | None = None
    first_branch: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    headless: bool | None = None
    """True while every record that names its entry point names `claude -p` or the SDK."""
    version: str | None = None
    """The latest version of Claude Code that was seen to write it."""

    marker: Command | None = None
    reopened: bool = False
    markers: dict[str, bool] = {}
    """The id of every marker in the file, and whether its record points to another session."""
    done_before_rewrite: Command | None = msgspec.field(default=None, name="lost_marker")
    """The marker that stood before the file was rewritten. A later prompt still reopens it."""
    last_before_rewrite: Command | None = None
    """The last marker from before the file was rewritten, whether or not it was reopened."""

    turn_ended: bool = False
    idle: bool = False
    """The model waits for the user."""
    after_long_line: bool = False
    """A line too long to read came while the model was idle. If a reply comes, it was a prompt."""

    # These two know only of the prompts that the parser was asked to follow.
    last_input: Input | None = None
    """The newest prompt or marker."""
    directories: list[str] = []
    """Every directory in which a prompt was typed."""

    @property
    def title(self) -> str | None:
        return self.custom_title or self.ai_title

    @property
    def reopenable_marker(self) -> Command | None:
        """The marker that the next prompt would reopen."""
        return self.done_before_rewrite or (None if self.reopened else self.marker)

    @property
    def last_marker(self) -> Command | None:
        """The last marker that the session has had, even if its file was cut since."""
        return self.marker or self.last_before_rewrite

    def mark(self, marker: Command) -> None:
        if marker.id in self.markers:
            return  # Compaction appends old markers again.
        self.markers[marker.id] = marker.forked or marker.other_session is not None
        self.marker, self.reopened = marker, False
        self.begin_turn(marker)
        if (lost := self.done_before_rewrite) and (
            marker.id == lost.id or (marker.time or 0) >= (lost.time or 0)
        ):
            self.done_before_rewrite = None

    def begin_turn(self, cause: Input) -> None:
        self.last_input = Input(id=cause.id, time=cause.time)
        self.turn_ended = self.idle = self.after_long_line = False

    def after_rewrite(self, marker_read_at: float) -> "Session":
        """The state to keep for a rewritten file. Only a prompt dated after `marker_read_at` reopens it."""
        lost = self.reopenable_marker and msgspec.structs.replace(self.reopenable_marker, time=marker_read_at)
        return Session(
            done_before_rewrite=lost, last_before_rewrite=self.last_marker, directories=self.directories
        )

    def state_for(self, own_marker: Command | None) -> State:
        """`own_marker` is the session's last marker, or None if it has none or that is a copy."""
        return "unmarked" if own_marker is None else "done" if self.is_done_by(own_marker.id) else "reopened"

    def is_done_by(self, marker_id: str | None) -> bool:
        return self.marker is not None and self.marker.id == marker_id and not self.reopened


class Marked(NamedTuple):
    marker: Command
    title: str | None


class Reopened(NamedTuple):
    marker: Command
    title: str | None
    is_old: bool = False
    """The prompt lies in the file's baseline."""


class Prompted(NamedTuple):
    """A prompt in a session that is not done. If it has reopened the session, `Reopened` came first."""

    prompt: Input
    after: Command | None
    """The session's last marker."""


class OtherCommand(NamedTuple):
    command: Command


class Unreadable(NamedTuple):
    offset: int
    reason: str


Fact = Marked | Reopened | Prompted | OtherCommand | Unreadable
