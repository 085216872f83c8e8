"""The rule for what a transcript says: it folds the entries into a `Session`, and gives facts on the way.

The result depends on the bytes and on the names of the marking commands alone. It is the same however the
bytes are cut into chunks.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import structs

from donewatch.claude import parser
from donewatch.claude.entries import (
    TOO_LONG,
    Continued,
    Entry,
    Mark,
    NewNote,
    PullRequest,
    QueueChange,
    Reopen,
    Reply,
    Title,
    Unreadable,
    UserInput,
)
from donewatch.claude.lines import Line, LineSplitter, Selection
from donewatch.claude.project_names import is_made_by_the_client
from donewatch.sessions import describe, queue
from donewatch.sessions.queue import QueuedInput
from donewatch.sessions.session import (
    Command,
    Fact,
    Input,
    Marked,
    OtherCommand,
    Outline,
    Prompted,
    Reopened,
    Session,
)
from donewatch.text import clean

OnFact = Callable[[Fact], object]
HasRecord = Callable[[str], bool]
"""Tells whether any record of the file has an id. Without it, no summary becomes the title."""

_ALWAYS_WANTED = parser.COMMANDS + parser.TITLES + parser.PULL_REQUESTS


def session_of(
    session_id: str,
    commands: Collection[str],
    chunks: Iterable[bytes],
    on_fact: OnFact = lambda _: None,
    has_record: HasRecord | None = None,
) -> Session:
    """Reads a whole file. Its last record counts even without a newline."""
    return Transcript(session_id, commands, has_record=has_record).read_to_the_end(chunks, on_fact)


def outline_of(
    session_id: str,
    commands: Collection[str],
    chunks: Iterable[bytes],
    on_fact: OnFact = lambda _: None,
    has_record: HasRecord | None = None,
) -> Outline:
    """The fields that `session_of` would give for an outline, many times faster. It gives fewer facts."""
    return _Skim(session_id, commands, has_record=has_record).read_to_the_end(chunks, on_fact).outline()


class Transcript:
    """A transcript that is being read. Given a stored session and its offset, it carries on from there."""

    def __init__(
        self,
        session_id: str,
        commands: Collection[str],
        session: Session | None = None,
        offset: int = 0,
        *,
        has_record: HasRecord | None = None,
    ) -> None:
        self.session = session or Session()
        self.lines = LineSplitter(offset)
        self._id = session_id
        self._commands, self._has_record = commands, has_record

    def feed(self, chunk: bytes | memoryview) -> list[Fact]:
        return [fact for line in self.lines.feed(bytes(chunk), self._wanted) for fact in self._read(line)]

    def read_to_the_end(self, chunks: Iterable[bytes], on_fact: OnFact) -> Session:
        for chunk in chunks:
            for fact in self.feed(chunk):
                on_fact(fact)
        for fact in self.feed(b"\n"):
            if not isinstance(fact, Unreadable):  # The client may be writing that line right now.
                on_fact(fact)
        return self.session

    def peek(self) -> list[Fact]:
        """The commands that the unfinished line would give if it ended here."""
        facts = Transcript(self._id, self._commands)._read(self.lines.unfinished)
        return [fact for fact in facts if isinstance(fact, Marked | OtherCommand)]

    def _wanted(self) -> Selection:
        """Picks the lines that could change the session, as that is now."""
        session = self.session
        return (
            _ALWAYS_WANTED
            + (parser.WITH_DIRECTORY if session.began_in is None else ())
            + (parser.WITH_HEADLESS if session.headless is None else ())
            + self._wanted_of_turns()
        )

    def _wanted_of_turns(self) -> Selection:
        return parser.PROMPTS + parser.TURN_ENDS + parser.CONTINUATIONS

    def _read(self, line: Line) -> Iterator[Fact]:
        return self.take(parser.entries_in(line))

    def take(self, entries: Iterable[Entry | Unreadable]) -> Iterator[Fact]:
        """Serves in place of `feed` for a caller that has parsed the lines itself."""
        for entry in entries:
            if isinstance(entry, Unreadable):
                if entry.reason == TOO_LONG:
                    self.session.after_long_line = self.session.idle
                yield entry
            else:
                self._describe(entry)
                yield from self._follow(entry)

    def _describe(self, entry: Entry) -> None:
        session, is_input = self.session, isinstance(entry, UserInput)
        is_first = session.began_in is None and entry.cwd is not None
        if is_first:
            session.began_in, session.first_branch = entry.cwd, entry.git_branch
            session.add_directory(entry.cwd)
        if entry.is_headless is not None and (session.headless is None or (session.headless and is_input)):
            session.headless = entry.is_headless
        if is_first or is_input or entry.turn_change:
            session.version = entry.client_version or session.version
        session.plan = entry.plan or session.plan
        if isinstance(entry, Continued):
            session.successor, session.is_left_behind = entry.successor, True
        elif isinstance(entry, Title):
            self._take_title(entry)
        elif isinstance(entry, PullRequest):  # The client writes the record again later.
            session.pull_requests.setdefault(entry.address, entry.time or 0)
        elif isinstance(entry, NewNote) and session.marker:
            session.marker = structs.replace(session.marker, new_note=describe.cut_note(entry.note))

    def _take_title(self, title: Title) -> None:
        """The client also writes other sessions' summaries and custom titles into a transcript."""
        session, text = self.session, describe.cut_title(title.text)
        if title.summarises:
            is_needed = not (session.custom_title or session.ai_title)
            if is_needed and self._has_record and self._has_record(title.summarises):
                session.summary = text
        elif not title.is_custom:
            session.ai_title = text
        elif not (self._other_session(title) and is_made_by_the_client(self._id)):  # A copy may be renamed.
            session.custom_title = text

    def _follow(self, entry: Entry) -> Iterator[Fact]:
        if isinstance(entry, Reopen):
            yield from self._reopen(self._input(entry), is_from_the_shell=True)
            return
        if isinstance(entry, QueueChange):
            yield from self._follow_queue(entry)
            return
        session, command = self.session, self._command(entry)
        if command and command.name in self._commands:
            is_new = command.id not in session.markers
            command = structs.replace(command, earlier=describe.left_in_place(command, session.last_marker))
            session.mark(command)
            if is_new and isinstance(entry, Mark):  # No turn of the model follows `donewatch mark`.
                session.turn_ended = session.idle = True
            yield Marked(command, session.title, session.headless is True, isinstance(entry, Mark))
            return
        if command:
            yield OtherCommand(command)

        change = None if _is_older(entry.time, session.marker) else entry.turn_change
        is_prompt = isinstance(entry, UserInput) and entry.is_prompt and not self._is_stacked(command)
        answers_long_line = session.after_long_line and change == "ended" and isinstance(entry, Reply)
        if is_prompt or answers_long_line:
            yield from self._prompt(entry)
        if change:
            session.idle = change != "resumed"
            session.turn_ended |= change == "ended"

    def _follow_queue(self, change: QueueChange) -> Iterator[Fact]:
        """A prompt counts once the model has got it, since the user can take it back until then."""
        waiting, messages = self.session.queued, change.queued or ()
        item = QueuedInput(
            digest=queue.digest_of(messages), time=change.time, is_prompt=queue.is_prompt(messages)
        )
        if change.operation == "added":
            if not _is_older(change.time, self.session.marker):
                waiting[:] = [*waiting, item][-queue.MOST_QUEUED :]
            return
        for taken in queue.take(waiting, change):
            if change.operation == "sent" and taken.is_prompt:
                # Its id must not depend on the file, so that a copy of the record is not new.
                prompt_id = _made_up_id(f"{taken.digest} {taken.time}") if taken.time else None
                yield from self._prompt(structs.replace(change, id=prompt_id, time=taken.time))

    def _prompt(self, entry: Entry) -> Iterator[Fact]:
        session, prompt = self.session, self._input(entry)
        session.add_directory(entry.cwd)
        if entry.git_branch and entry.git_branch not in session.branches:
            session.branches.append(entry.git_branch)
        if (prompt.time or 0) >= session.typed_at:
            session.typed_at, session.is_left_behind = prompt.time or 0, False
        yield from self._reopen(prompt)
        if session.reopenable_marker or _is_older(prompt.time, session.last_marker):
            return
        if not _is_older(prompt.time, session.last_input):
            session.begin_turn(prompt)
        yield Prompted(prompt, session.last_marker)

    def _reopen(self, by: Input, *, is_from_the_shell: bool = False) -> Iterator[Fact]:
        session = self.session
        lost, marker = session.done_before_rewrite, session.marker
        # After a rewrite the old records are read again, so only a later date proves that this one is new.
        if lost and by.time and not _is_older(by.time, lost):
            session.done_before_rewrite = None
            yield Reopened(lost, session.title, by, is_from_the_shell)
        if marker and not session.reopened and not _is_older(by.time, marker):
            session.reopened = True
            yield Reopened(marker, session.title, by, is_from_the_shell)

    def _input(self, entry: Entry) -> Input:
        return Input(
            id=entry.id or _made_up_id(f"{self._id} {entry.offset} {entry.time}"),
            time=entry.time,
            forked=entry.is_forked,
            other_session=self._other_session(entry),
        )

    def _command(self, entry: Entry) -> Command | None:
        if not isinstance(entry, UserInput | Mark) or entry.command is None:
            return None
        name, note = entry.command.name, describe.cut_note(entry.command.arguments)
        return Command(
            id=entry.id or _made_up_id(f"{self._id} {entry.offset} {name} {note}"),
            name=name,
            note=note,
            time=entry.time,
            cwd=entry.cwd,
            git_branch=entry.git_branch,
            submission=entry.submission if isinstance(entry, UserInput) else None,
            quiet_as_of=entry.quiet_as_of if isinstance(entry, Mark) else None,
            forked=entry.is_forked,
            other_session=self._other_session(entry),
        )

    def _is_stacked(self, command: Command | None) -> bool:
        """Whether it was typed in the same prompt as the marker, as in `/done /other`."""
        marker = self.session.reopenable_marker
        return bool(command and marker and command.submission and command.submission == marker.submission)

    def _other_session(self, entry: Entry) -> str | None:
        return None if entry.session_id == self._id else entry.session_id


class _Skim(Transcript):
    """Reads prompts only where they can change the outline. The rest of its session is incomplete."""

    def _wanted_of_turns(self) -> Selection:
        if self.session.reopenable_marker:
            return super()._wanted_of_turns()
        return parser.PROMPTS if self.session.headless else ()


def _is_older(time: float | None, other: Input | None) -> bool:
    """Compaction and resuming append old records again, and their dates give them away."""
    return other is not None and time is not None and other.time is not None and time < other.time


def _made_up_id(place: str) -> str:
    return hashlib.sha256(clean(place).encode()).hexdigest()[:32]
