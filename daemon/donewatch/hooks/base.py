"""What every hook type has in common: its config keys, its filters, what it declares, and `run`."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import msgspec

from donewatch.archive.comparing import Pairs
from donewatch.archive.layout import Archive
from donewatch.disk import directories, files
from donewatch.hooks import keys
from donewatch.sessions.event import Event, Kind, SessionInfo, SessionState
from donewatch.state.copies import Extent

NEVER_GIVE_UP = sys.maxsize
"""The `retries` of a hook that is tried until it succeeds."""
FAILURES_BEFORE_REPORT = 4
"""The user is told once a delivery to such a hook has failed this many times in a row."""


class Job(NamedTuple):
    """What a hook is given for one attempt."""

    event: Event
    attempt: int
    folder: Path
    """The config's folder, or the home folder if there is no config."""
    state: Path
    abort: threading.Event
    """Tells the hook to give up, because the daemon is stopping and can wait no longer."""
    digest: tuple[Event, ...] = ()
    """All the events of a digest, of which `event` is the first."""
    alert: str | None = None
    """The text of one of donewatch's own alerts."""
    was_there: bool = False
    """The transcript was at its path a moment ago."""
    commands: tuple[str, ...] = ("done",)
    """The names of the commands that are markers."""
    session_is_free: bool = False
    """No client has the session open, so a last line without its newline will never be finished."""
    archived_copies: tuple[Path, ...] = ()
    """For a replay to a hook that keeps copies: those in other archives, with the standing one first."""
    held: Callable[[], list[Path]] = list
    """Gives what is held of the session because a script has taken its transcript away, newest first."""
    archives: tuple[Archive, ...] = ()
    """Those of the config. Any of them may say that the session is forgotten."""
    lifted_at: float = 0
    """If the session was forgotten before this time, that has been lifted."""

    @property
    def source(self) -> Path:
        """The file to make a copy or a note from."""
        return (
            self.archived_copies[0]
            if self.archived_copies and not self.was_there
            else Path(self.event.transcript)
        )


class Result(NamedTuple):
    verdict: Literal["ok", "failed", "skipped", "interrupted"]
    detail: str = ""
    output: str = ""
    then: Literal["retry", "give up", "retry, else skip"] = "retry"
    """What is to follow a failure."""
    extent: Extent | None = None
    """What an archive now holds of the session."""
    forgotten_at: float = 0
    """When the session was forgotten, if an archive says so and it was skipped for that."""


class Question(NamedTuple):
    """Asks a hook that keeps copies whether it has anything to do for a session."""

    transcript: Path
    may_add: bool
    """False if it may only bring a copy up to date that is there."""
    plan: str | None = None
    known: Pairs | None = None
    """What earlier comparisons have found. With None, every byte is compared."""


class CopyStatus(NamedTuple):
    """The answer to a `Question`."""

    needs_update: bool
    read_pairs: Pairs | None = None
    """To be given as `known` next time."""
    extent: Extent | None = None


class KeptFiles(NamedTuple):
    """The files and folders that a hook keeps for some sessions."""

    removable: list[Path]
    edited: list[Path]
    """The user has changed these, so `forget` leaves them."""


class Hook(msgspec.Struct, frozen=True, kw_only=True):
    type: ClassVar[str]
    may_remove_transcript: ClassVar[bool] = False
    """On `closed`, such a hook is a closed script: the guard holds it back until it is safe to run."""
    keeps_copy: ClassVar[bool] = False
    """A closed script waits until this hook `has_current_copy`."""
    is_archive: ClassVar[bool] = False
    """Its copy is the transcript itself, from which the session can be restored."""
    default_states: ClassVar[tuple[SessionState, ...]] = ("done",)
    digest_above: ClassVar[int | None] = None
    """If more events than this are waiting, they are handed over as one job."""

    on: keys.Events = "done"
    states: keys.States = None
    directories: keys.Patterns = ()
    tags: keys.Tags = ()
    commands: keys.Commands = ()
    headless: keys.Flag = True
    after: keys.HookNames = None
    retries: keys.Retries = 5

    @property
    def events(self) -> tuple[Kind, ...]:
        return (self.on,) if isinstance(self.on, str) else self.on

    @property
    def closed_states(self) -> tuple[SessionState, ...]:
        """The states of the sessions whose `closed` it takes."""
        return self.states or self.default_states

    @property
    def is_closed_script(self) -> bool:
        return self.may_remove_transcript and "closed" in self.events

    @property
    def is_standing_order(self) -> bool:
        """Whether its copies are kept up to date even without an event."""
        return self.keeps_copy and not self.after

    @property
    def never_gives_up(self) -> bool:
        return self.retries == NEVER_GIVE_UP

    @property
    def waits_for_directory(self) -> bool:
        """Whether, as a closed script, it also waits until no client works in the session's directory."""
        return False

    def matches(self, event: Event) -> bool:
        if event.event not in self.events:
            return False
        return self.takes_session(event) if event.event == "closed" else self.passes_filters(event)

    def takes_session(self, info: SessionInfo) -> bool:
        return info.state in self.closed_states and self.passes_filters(info)

    def passes_filters(self, info: SessionInfo) -> bool:
        return (
            (self.headless or not info.headless)
            and (not self.commands or info.command in {name.removeprefix("/") for name in self.commands})
            and (not self.tags or not _folded(self.tags).isdisjoint(_folded(info.tags)))
            and (not self.directories or directories.covers(self.directories, info.cwd))
        )

    def writes_to(self) -> Path | None:
        """The config is refused if this lies inside a root."""
        return None

    def fingerprint(self, transcript: Path) -> int | None:
        """For a hook that keeps a copy: a number that changes whenever what it copies does."""
        return files.stamp_of(transcript)

    def has_current_copy(self, transcript: Path, state: Path, abort: threading.Event) -> bool:
        """For a hook that keeps a copy: whether its disk holds the session as it is now.

        It must look at the disk, and write nothing. It may take long, and an `OSError` counts as no.
        """
        raise NotImplementedError

    def compare(
        self, questions: Sequence[Question], state: Path, abort: threading.Event
    ) -> Iterator[CopyStatus]:
        """For a hook that keeps a copy. It writes nothing, and raises `OSError` if its folder is gone."""
        raise NotImplementedError

    def kept_files(self, session_ids: Set[str], state: Path) -> KeptFiles:
        """For `forget`. It raises `OSError` if the hook's folder cannot be reached."""
        return KeptFiles([], [])

    def run(self, job: Job) -> Result:
        """One attempt, on the hook's own thread. An `OSError` counts as a failure."""
        raise NotImplementedError


def types_of(hooks: Mapping[str, Hook]) -> dict[str, str]:
    return {name: hook.type for name, hook in hooks.items()}


def _folded(tags: tuple[str, ...]) -> set[str]:
    return {tag.removeprefix("#").casefold() for tag in tags}
