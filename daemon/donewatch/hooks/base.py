"""What every hook type has in common: its config keys, its filters, what it declares, and `run`."""

import sys
from collections.abc import Callable, Mapping, Set
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import msgspec

from donewatch.archive.comparing import SessionSources
from donewatch.disk import directories
from donewatch.disk.background import Heartbeat
from donewatch.hooks import keys
from donewatch.sessions import describe
from donewatch.sessions.event import Event, Kind, SessionInfo, SessionState
from donewatch.sessions.forgetting import Forgetting
from donewatch.state.copies import Extent
from donewatch.state.deliveries import Cause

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
    heartbeat: Heartbeat
    """Its `stop` tells the hook to give up, because the daemon is stopping and can wait no longer."""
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
    """Where the session's copies were when it was replayed or updated."""
    sources: SessionSources = SessionSources([], [], {})
    """For a hook that keeps copies: the files that it may use."""


class Result(NamedTuple):
    verdict: Literal["ok", "failed", "skipped", "interrupted", "postponed"]
    """No hook gives the last. It means that the hook was not run: see `delivery/attempt.py`."""
    detail: str = ""
    output: str = ""
    then: Literal["retry", "retry at once", "give up", "retry, else skip"] = "retry"
    """What is to follow a failure."""
    extent: Extent | None = None
    """What an archive now holds of the session."""
    forgetting: Forgetting | None = None
    """If it was skipped because the session is forgotten, what the archives say of that."""
    cause: Cause | None = None
    """Who has had it skipped, if that was not the hook."""


class CopyState(Enum):
    """What a hook's disk has of a session."""

    WHOLE = auto()
    BEHIND = auto()
    """It has a copy that lacks something, and may be brought up to date."""
    MISSING = auto()


Comparer = Callable[[SessionSources], CopyState]


class KeptFiles(NamedTuple):
    """The files and folders that a hook keeps for some sessions."""

    removable: list[Path]
    edited: list[Path]
    """The user has changed these, so `forget` leaves them."""
    evicted: list[Path]
    """iCloud's placeholders of files that may be removable. Only their text could tell."""


class Hook(msgspec.Struct, frozen=True, kw_only=True):
    type: ClassVar[str]
    may_remove_transcript: ClassVar[bool] = False
    """On `closed`, such a hook is a closed script: the guard holds it back until it is safe to run."""
    keeps_copy: ClassVar[bool] = False
    """A closed script waits until this hook's copy is whole."""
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
        tags = describe.as_kept(info).tags if self.keeps_copy else info.tags
        return (
            (self.headless or not info.headless)
            and (not self.commands or info.command in {name.removeprefix("/") for name in self.commands})
            and (not self.tags or not _folded(self.tags).isdisjoint(_folded(tags)))
            and (not self.directories or directories.covers(self.directories, info.cwd))
        )

    def writes_to(self) -> Path | None:
        """The config is refused if this lies inside a root."""
        return None

    def comparer(self, state: Path, heartbeat: Heartbeat, *, every_byte: bool) -> Comparer:
        """For a hook that keeps copies: a function that compares one batch of sessions with its disk.

        Neither writes anything. This method raises `OSError` if the hook's folder is gone. With `every_byte`,
        the answer must be good enough to delete the session on it, however long that takes.
        """
        raise NotImplementedError

    def kept_files(self, session_ids: Set[str], state: Path) -> KeptFiles:
        """For `forget`. It raises `OSError` if the hook's folder cannot be reached."""
        return KeptFiles([], [], [])

    def run(self, job: Job) -> Result:
        """One attempt, on the hook's own thread. An `OSError` counts as a failure."""
        raise NotImplementedError


def types_of(hooks: Mapping[str, Hook]) -> dict[str, str]:
    return {name: hook.type for name, hook in hooks.items()}


def _folded(tags: tuple[str, ...]) -> set[str]:
    return {tag.removeprefix("#").casefold() for tag in tags}
