"""Turns a transcript's bytes into the state of its session, and into facts."""

import hashlib
from collections.abc import Collection, Iterator
from typing import BinaryIO

import stringzilla

from donewatch.claude.lines import Line, LineSplitter, Needles
from donewatch.claude.raw import own_records, records
from donewatch.claude.raw.decode import Record, decode
from donewatch.common.text import clean
from donewatch.sessions.session import (
    Command,
    Fact,
    Input,
    Marked,
    OtherCommand,
    Prompted,
    Reopened,
    Session,
    Unreadable,
)

# A line is parsed only if it holds one of these needles. Other tools respace and re-escape transcripts, so
# a needle holds no space, slash or angle bracket.
COMMAND_NEEDLE = b"command-name"
_ALWAYS = (COMMAND_NEEDLE, b'-title"')
_UNTIL_CWD = (b'"cwd"',)
_PROMPTS_AND_TURN_ENDS = (b'"user"', b"queued_command", b"end_turn", b"turn_duration", b"preventContinuation")
_CLOCK_SLACK_SECONDS = 1.0
"""The client may date the record that stops an instant `/done` just before the marker itself."""


class Transcript:
    """It gives the same facts however the bytes are cut into chunks.

    Prompts are always looked for while a session is done, since they reopen it. Looking for them elsewhere
    takes time, so it must be asked for: `follow_reopened` looks after a marker, and `follow_prompts`
    everywhere. Those prompts are reported as `Prompted`.
    """

    def __init__(
        self,
        session_id: str,
        commands: Collection[str],
        session: Session | None = None,
        offset: int = 0,
        *,
        follow_reopened: bool = False,
        follow_prompts: bool = False,
    ) -> None:
        self.session = session or Session()
        self.lines = LineSplitter(offset)
        self._id = session_id
        self._commands = commands
        self._follow_reopened = follow_reopened
        self._follow_prompts = follow_prompts

    def feed(self, chunk: bytes | memoryview) -> list[Fact]:
        return [fact for line in self.lines.feed(chunk, self._needles) for fact in self._read(line)]

    def feed_to_the_end(self, file: BinaryIO) -> list[Fact]:
        """For a file that is whole, so its last record counts even without a newline."""
        facts = []
        while chunk := file.read(1 << 20):
            facts += self.feed(chunk)
        return facts + self.feed(b"\n")

    def peek(self) -> list[Fact]:
        """The commands that the unfinished line would give if it ended here."""
        line = self.lines.unfinished
        scratch = Transcript(self._id, self._commands, offset=line.offset)
        return [fact for fact in scratch._read(line) if not isinstance(fact, Unreadable)]

    @property
    def _is_following(self) -> bool:
        return self._follow_prompts or (self._follow_reopened and self.session.last_marker is not None)

    def _needles(self) -> Needles:
        session = self.session
        return (
            _ALWAYS
            + (_UNTIL_CWD if session.began_in is None else ())
            + (_PROMPTS_AND_TURN_ENDS if self._is_following or session.reopenable_marker else ())
        )

    def _read(self, line: Line) -> Iterator[Fact]:
        if line.data is None:
            self.session.after_long_line = self.session.idle
            yield Unreadable(line.offset, "longer than 16 MiB")
            return
        if self.session.began_in and not self.session.reopenable_marker and _is_only_a_tool_result(line.data):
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
        if session.headless is not False and (headless := records.is_headless(record)) is not None:
            session.headless = headless
        session.version = records.field(record, "version", 40) or session.version
        if record.get("type") == "custom-title":
            session.custom_title = records.field(record, "customTitle", records.TITLE_LENGTH)
        elif record.get("type") == "ai-title":
            session.ai_title = records.field(record, "aiTitle", records.TITLE_LENGTH)

    def _follow(self, record: Record, offset: int) -> Iterator[Fact]:
        session, own, time = self.session, own_records.read(record), records.timestamp(record)
        if own and own.action == "reopen":
            yield from self._reopen(time)
            return
        command = self._command(record, own, offset)
        if command and command.name in self._commands:
            self._note_directory(record)
            is_new = command.id not in session.markers
            session.mark(command)
            if own and is_new:  # No turn of the model follows `donewatch mark`.
                session.turn_ended = session.idle = True
            yield Marked(command, session.title)
            return
        if command:
            yield OtherCommand(command)

        slack = _CLOCK_SLACK_SECONDS if records.is_stopped_by_hook(record) else 0
        is_replayed = time is not None and _is_older(time + slack, session.marker)
        ends_turn = records.is_turn_end(record) and not is_replayed
        answers_long_line = session.after_long_line and ends_turn and record["type"] == "assistant"
        if answers_long_line or (records.prompt_blocks(record) and not self._is_stacked(command)):
            yield from self._prompt(record, offset, time)
        if not is_replayed:
            session.idle = records.is_idle_after(record, session.idle or ends_turn)
            session.turn_ended |= ends_turn

    def _prompt(self, record: Record, offset: int, time: float | None) -> Iterator[Fact]:
        session = self.session
        self._note_directory(record)
        yield from self._reopen(time)
        if session.reopenable_marker or _is_older(time, session.last_marker):
            return
        prompt = Input(
            id=records.field(record, "uuid") or _made_up_id(f"{self._id} {offset} {time}"),
            time=time,
            forked=bool(record.get("forkedFrom")),
            other_session=self._other_session(record),
        )
        if not _is_older(time, session.last_input):
            session.begin_turn(prompt)
        if self._is_following:
            yield Prompted(prompt, session.last_marker)

    def _reopen(self, time: float | None) -> Iterator[Fact]:
        session = self.session
        lost, marker = session.done_before_rewrite, session.marker
        # After a rewrite the old records are read again, so only a later date proves that this one is new.
        if lost and time and not _is_older(time, lost):
            session.done_before_rewrite = None
            yield Reopened(lost, session.title)
        if marker and not session.reopened and not _is_older(time, marker):
            session.reopened = True
            yield Reopened(marker, session.title)

    def _command(self, record: Record, own: own_records.OwnRecord | None, offset: int) -> Command | None:
        typed = records.Typed(own.command, own.note) if own else None
        if not (typed := typed or records.typed_command(records.user_blocks(record))):
            return None
        record_id = own.id if own else records.field(record, "uuid")
        return Command(
            id=record_id or _made_up_id(f"{self._id} {offset} {typed.name} {typed.note}"),
            name=typed.name,
            note=typed.note,
            time=records.timestamp(record),
            cwd=records.field(record, "cwd"),
            git_branch=records.field(record, "gitBranch"),
            prompt_id=records.field(record, "promptId"),
            forked=bool(record.get("forkedFrom")),
            other_session=self._other_session(record),
        )

    def _is_stacked(self, command: Command | None) -> bool:
        """Whether it was typed in the same prompt as the marker, as in `/done /other`."""
        marker = self.session.reopenable_marker
        return bool(command and marker and command.prompt_id and command.prompt_id == marker.prompt_id)

    def _other_session(self, record: Record) -> str | None:
        named = records.field(record, "sessionId")
        return None if named == self._id else named

    def _note_directory(self, record: Record) -> None:
        if (cwd := records.field(record, "cwd")) and cwd not in self.session.directories:
            self.session.directories.append(cwd)


def _is_only_a_tool_result(line: bytes) -> bool:
    """Tool results are most of a transcript, so they are passed over unparsed where they cannot matter.

    A line with a second `role` may be a torn result with a prompt glued on, and must be parsed.
    """
    return (
        stringzilla.find(line, b'"tool_use_id"') >= 0
        and stringzilla.count(line, b'"role"') == 1
        and all(stringzilla.find(line, needle) < 0 for needle in (*_ALWAYS, b"queued_command"))
    )


def _is_older(time: float | None, other: Input | None) -> bool:
    """Compaction and resuming append old records again, and their dates give them away."""
    return other is not None and time is not None and other.time is not None and time < other.time


def _made_up_id(place: str) -> str:
    return hashlib.sha256(clean(place).encode()).hexdigest()[:32]
