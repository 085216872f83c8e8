"""Folds a transcript's records into its state, and reports the facts that the daemon acts on."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import msgspec

from donewatch.text import clean
from donewatch.transcript import records
from donewatch.transcript.decode import Record, decode
from donewatch.transcript.lines import Line, LineSplitter, Needles

State = Literal["done", "reopened", "unmarked"]

# Other tools respace and re-escape transcripts, so a needle holds no space, slash or angle bracket.
COMMAND_NEEDLE = b"command-name"
_ALWAYS = (COMMAND_NEEDLE, b'-title"')
_UNTIL_CWD = (b'"cwd"',)
_WHILE_DONE = (b'"user"', b"end_turn", b"turn_duration")


class Command(msgspec.Struct, frozen=True, omit_defaults=True):
    """A typed slash command. It is a marker if its name is one of the configured `commands`."""

    id: str
    name: str
    note: str = ""
    time: float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    prompt_id: str | None = None
    forked: bool = False
    foreign: bool = False
    """Its record names another session than the file does."""


class Session(msgspec.Struct, omit_defaults=True):
    """What a transcript says so far. Stored with the offset, so that reading can resume there."""

    began_in: str | None = None
    first_branch: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    marker: Command | None = None
    turn_ended: bool = False
    reopened: bool = False
    markers: dict[str, bool] = {}
    """The id of every marker in the file, and whether its record points to another session."""
    lost_marker: Command | None = None
    """The one that stood before the file was rewritten. A later prompt still reopens it."""
    idle: bool = False
    after_long_line: bool = False
    """A line too long to read came while the model was idle. If a reply comes, it was a prompt."""

    @property
    def title(self) -> str | None:
        return self.custom_title or self.ai_title

    @property
    def state(self) -> State:
        return "unmarked" if self.marker is None else "reopened" if self.reopened else "done"

    @property
    def open_marker(self) -> Command | None:
        """The marker that the next prompt would reopen."""
        return self.lost_marker or (None if self.reopened else self.marker)

    def mark(self, marker: Command) -> None:
        if marker.id in self.markers:
            return  # compaction appends old markers again
        self.markers[marker.id] = marker.foreign or marker.forked
        self.marker = marker
        self.turn_ended = self.reopened = self.idle = self.after_long_line = False
        if (lost := self.lost_marker) and (marker.id == lost.id or (marker.time or 0) >= (lost.time or 0)):
            self.lost_marker = None

    def after_rewrite(self, marker_read_at: float) -> "Session":
        """The old prompts will be read again, so only one dated after that time can be new."""
        marker = self.open_marker
        return Session(lost_marker=marker and msgspec.structs.replace(marker, time=marker_read_at))

    def is_done_by(self, marker_id: str) -> bool:
        return self.marker is not None and self.marker.id == marker_id and not self.reopened


class Marked(NamedTuple):
    marker: Command
    title: str | None


class Reopened(NamedTuple):
    marker_id: str
    title: str | None


class OtherCommand(NamedTuple):
    command: Command


class Unreadable(NamedTuple):
    offset: int
    reason: str


Fact = Marked | Reopened | OtherCommand | Unreadable


class Transcript:
    """Takes a transcript's bytes, cut anywhere, and gives the same facts."""

    def __init__(
        self, session_id: str, commands: Collection[str], session: Session | None = None, offset: int = 0
    ) -> None:
        self.session = session or Session()
        self.lines = LineSplitter(offset)
        self._id = session_id
        self._commands = commands

    def feed(self, chunk: bytes | memoryview) -> list[Fact]:
        return [fact for line in self.lines.feed(chunk, self._needles) for fact in self._read(line)]

    def peek(self) -> list[Fact]:
        """The facts that the unfinished line would give if it ended here."""
        line = self.lines.unfinished
        scratch = Transcript(self._id, self._commands, offset=line.offset)
        return [fact for fact in scratch._read(line) if not isinstance(fact, Unreadable)]

    def _needles(self) -> Needles:
        session = self.session
        return (
            _ALWAYS
            + (_UNTIL_CWD if session.began_in is None else ())
            + (_WHILE_DONE if session.open_marker else ())
        )

    def _read(self, line: Line) -> Iterator[Fact]:
        if line.data is None:
            self.session.after_long_line = self.session.idle
            yield Unreadable(line.offset, "longer than 16 MiB")
            return
        whole, damaged = decode(line.data)
        if damaged:
            yield Unreadable(line.offset, "not valid JSON")
        for record in whole:
            self._describe(record)
            yield from self._follow(record, line.offset)

    def _describe(self, record: Record) -> None:
        session = self.session
        if session.began_in is None and (cwd := records.field(record, "cwd")):
            session.began_in, session.first_branch = cwd, records.field(record, "gitBranch")
        if record.get("type") == "custom-title":
            session.custom_title = records.field(record, "customTitle", records.TITLE_LENGTH)
        elif record.get("type") == "ai-title":
            session.ai_title = records.field(record, "aiTitle", records.TITLE_LENGTH)

    def _follow(self, record: Record, offset: int) -> Iterator[Fact]:
        session = self.session
        blocks = records.user_blocks(record)
        typed = records.typed_command(blocks)
        command = self._command(record, typed, offset) if typed else None
        if command and command.name in self._commands:
            session.mark(command)
            yield Marked(command, session.title)
            return
        if command:
            yield OtherCommand(command)
        lost = session.lost_marker
        if lost and records.timestamp(record) and _reopens(lost, record, blocks, command):
            session.lost_marker = None
            yield Reopened(lost.id, session.title)
        marker = session.marker
        if marker is None or session.reopened or _is_replayed(record, marker):
            return
        session.idle = records.is_idle_after(record, blocks, session.idle)
        ends_turn = records.is_turn_end(record)
        answers_long_line = session.after_long_line and ends_turn and record["type"] == "assistant"
        if answers_long_line or _reopens(marker, record, blocks, command):
            session.reopened = True
            yield Reopened(marker.id, session.title)
        elif ends_turn:
            session.turn_ended = True

    def _command(self, record: Record, typed: records.Typed, offset: int) -> Command:
        place = clean(f"{self._id} {offset} {typed.name} {typed.note}")
        return Command(
            id=records.field(record, "uuid") or hashlib.sha256(place.encode()).hexdigest()[:32],
            name=typed.name,
            note=typed.note,
            time=records.timestamp(record),
            cwd=records.field(record, "cwd"),
            git_branch=records.field(record, "gitBranch"),
            prompt_id=records.field(record, "promptId"),
            forked=bool(record.get("forkedFrom")),
            foreign=records.field(record, "sessionId") not in (None, self._id),
        )


def _reopens(marker: Command, record: Record, blocks: list[Record], command: Command | None) -> bool:
    stacked = command and command.prompt_id and command.prompt_id == marker.prompt_id
    return records.is_prompt(blocks) and not stacked and not _is_replayed(record, marker)


def _is_replayed(record: Record, marker: Command) -> bool:
    time = records.timestamp(record)
    return time is not None and marker.time is not None and time < marker.time
