"""What a transcript has said so far, and the facts that the daemon acts on."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from donewatch.claude.entries import Unreadable
from donewatch.sessions.event import EarlierMarker, SessionState
from donewatch.sessions.queue import QueuedInput

UNKNOWN_DIRECTORY = ""
"""Stands in `Session.directories` for a marker that names none."""


class Input(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A prompt or a command that the user gave. A fork copies it together with its id."""

    id: str
    time: float | None = None
    forked: bool = False
    """Its record says that it was copied from another session."""
    other_session: str | None = None
    """The session that its record names, if that is not the file's."""

    @property
    def points_elsewhere(self) -> bool:
        return self.forked or self.other_session is not None


class Command(Input, frozen=True, omit_defaults=True, kw_only=True):
    """A slash command. It is a marker if its name is one of the configured `commands`."""

    name: str
    note: str = ""
    cwd: str | None = None
    git_branch: str | None = None
    submission: str | None = msgspec.field(default=None, name="prompt_id")
    quiet_as_of: float | None = None
    """Only a marker of `mark --quiet` has this. It fires nothing."""
    earlier: tuple[EarlierMarker, ...] = ()
    """The markers whose note or tags it leaves in place, latest first."""
    new_note: str | None = None
    """The note that the user has set since. It replaces the note and the tags, even if it is empty."""

    @property
    def done_at(self) -> float | None:
        return self.quiet_as_of or self.time

    @property
    def ids(self) -> list[str]:
        return [self.id, *(marker.id for marker in self.earlier)]

    def without_copies(self, is_own: Callable[[str], bool]) -> "Command | None":
        """None if it is a fork's copy. A fork keeps no note or tag of its original either."""
        return self.with_copies_marked(is_own) if is_own(self.id) else None

    def with_copies_marked(self, is_own: Callable[[str], bool]) -> "Command":
        earlier = tuple(replace(marker, is_copy=not is_own(marker.id)) for marker in self.earlier)
        return replace(self, earlier=earlier) if earlier else self


class Outline(msgspec.Struct, omit_defaults=True):
    """What describes a session to a person. It can be had without reading most of the prompts."""

    began_in: str | None = None
    first_branch: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    """Older clients write this in place of a title."""
    headless: bool | None = None
    """True while all of its input has come through `claude -p` or the SDK. None if no record says."""

    marker: Command | None = None
    reopened: bool = False
    markers: dict[str, bool] = {}
    """The id of every marker in the file, and whether its record points to another session."""
    forked_markers: set[str] = set()
    """The ids of those whose records say that they were copied."""
    pull_requests: dict[str, float] = {}
    """When each was opened, by its address."""
    branches: list[str] = []
    """Those on which it was prompted. This alone is incomplete unless all prompts were read."""

    @property
    def title(self) -> str | None:
        return self.custom_title or self.ai_title or self.summary

    def state_for(self, own_marker: Command | None) -> SessionState:
        """`own_marker` is the session's last marker, or None if it has none or that is a copy."""
        return "unmarked" if own_marker is None else "done" if self.is_done_by(own_marker.id) else "reopened"

    def is_done_by(self, marker_id: str | None) -> bool:
        return self.marker is not None and self.marker.id == marker_id and not self.reopened


class Session(Outline, omit_defaults=True):
    """All that a transcript has said. It is stored in the cursor, so that reading can resume there."""

    directories: list[str] = []
    """Where the session began, and where each of its prompts and markers was typed."""
    last_input: Input | None = None
    """The newest prompt or marker."""
    typed_at: float = 0
    """The latest date of a prompt or a marker. A quiet mark does not count."""
    plan: str = ""
    """The name of its plan file, without the suffix."""
    successor: str | None = None
    """The session as which it has gone on in the background."""
    is_left_behind: bool = False
    """It has had no prompt since it got that successor."""
    version: str | None = None
    """The version of Claude Code that last took input or ended a turn."""

    done_before_rewrite: Command | None = msgspec.field(default=None, name="lost_marker")
    """The marker that stood before the file was rewritten. A later prompt still reopens it."""
    last_before_rewrite: Command | None = None
    """The last marker from before the file was rewritten, whether or not it was reopened."""

    queued: list[QueuedInput] = []
    """What has joined the queue since the last marker, and still waits there."""
    turn_ended: bool = False
    idle: bool = False
    """The model waits for the user."""
    after_long_line: bool = False
    """A line too long to read came while the model was idle. If a reply comes, it was a prompt."""

    @property
    def reopenable_marker(self) -> Command | None:
        """The marker that the next prompt would reopen."""
        return self.done_before_rewrite or (None if self.reopened else self.marker)

    @property
    def last_marker(self) -> Command | None:
        """The last marker that the session has had, even if its file was cut since."""
        return self.marker or self.last_before_rewrite

    @property
    def was_last_changed_quietly(self) -> bool:
        """Whether its last input was `mark --quiet` or `reopen`, after which no `closed` need come."""
        marker, last = self.marker, self.last_input
        return bool(
            marker and last and last.id == marker.id and (self.reopened or marker.quiet_as_of is not None)
        )

    def outline(self) -> Outline:
        return Outline(**{name: getattr(self, name) for name in Outline.__struct_fields__})

    def add_directory(self, directory: str | None) -> None:
        if directory is not None and directory not in self.directories:
            self.directories.append(directory)

    def mark(self, marker: Command) -> None:
        self.add_directory(marker.cwd or UNKNOWN_DIRECTORY)
        if marker.id in self.markers:
            return  # Compaction appends old markers again.
        self.markers[marker.id] = marker.points_elsewhere
        if marker.quiet_as_of is None:
            self.typed_at = max(self.typed_at, marker.time or 0)
        if marker.forked:
            self.forked_markers.add(marker.id)
        self.marker, self.reopened, self.queued = marker, False, []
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
        lost = self.reopenable_marker and replace(self.reopenable_marker, time=marker_read_at)
        return Session(
            done_before_rewrite=lost, last_before_rewrite=self.last_marker, directories=self.directories
        )

    def before_rereading(self) -> "Session":
        """The state to keep for a file that is read again: only what it cannot tell any more."""
        return Session(
            done_before_rewrite=self.done_before_rewrite, last_before_rewrite=self.last_before_rewrite
        )


class Marked(NamedTuple):
    """A marker, with the session's fields as they were at that moment."""

    marker: Command
    title: str | None
    is_headless: bool
    is_from_the_shell: bool = False
    """`donewatch mark` wrote it."""


class Reopened(NamedTuple):
    marker: Command
    title: str | None
    by: Input
    """The prompt, or the record of `donewatch reopen`."""
    is_from_the_shell: bool = False


class Prompted(NamedTuple):
    """A prompt in a session that is not done. If it has reopened the session, `Reopened` came first."""

    prompt: Input
    after: Command | None
    """The session's last marker."""


class OtherCommand(NamedTuple):
    command: Command


Fact = Marked | Reopened | Prompted | OtherCommand | Unreadable


class SkipReason(StrEnum):
    """Why a marker does not fire. The values are stored and printed, so they never change."""

    # `age.py` gives these two.
    PRE_EXISTING = "pre-existing"
    IGNORED = "before ignore_before"
    # `ownership.py` gives these three.
    FORK = "fork"
    COPY = "copy"
    ALREADY_SEEN = "already seen"
    # `exclusion.py` decides this one.
    EXCLUDED = "excluded"
    # `mark --quiet` has asked for this.
    QUIET = "quiet"
    # The commands of these names have met the marker before the daemon did.
    RESTORED = "restored"
    FORGOTTEN = "forgotten"
