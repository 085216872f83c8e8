"""What every hook type has in common: its config keys, its filters, and `run`."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import msgspec

from donewatch.event import Event, Kind
from donewatch.hooks import keys, patterns


class Job(NamedTuple):
    event: Event
    attempt: int
    folder: Path
    """The config's folder, else the home."""
    state: Path
    abort: threading.Event
    """Set when the daemon can wait no longer."""
    digest: tuple[Event, ...] = ()
    """All the events of a digest, of which `event` is the first."""
    notice: str | None = None
    was_there: bool = False
    """The transcript was at its path a moment ago."""


class Result(NamedTuple):
    verdict: Literal["ok", "failed", "skipped", "interrupted"]
    detail: str = ""
    output: str = ""
    then: Literal["retry", "give up", "retry, else skip"] = "retry"
    """What a failure calls for."""


class Hook(msgspec.Struct, frozen=True, kw_only=True):
    type: ClassVar[str]
    may_remove_transcript: ClassVar[bool] = False
    """On `closed`, such a hook is a closed script: the guard holds it back until that is safe."""
    keeps_copy: ClassVar[bool] = False
    """A closed script waits until this hook has succeeded on the session as it is now."""
    digest_above: ClassVar[int | None] = None
    """More waiting events than this are handed over as one job."""

    on: keys.Events = "done"
    directories: keys.Folders = ()
    tags: keys.Tags = ()
    commands: keys.Commands = ()
    retries: keys.Retries = 5

    @property
    def events(self) -> tuple[Kind, ...]:
        return (self.on,) if isinstance(self.on, str) else self.on

    def matches(self, event: Event) -> bool:
        return (
            event.event in self.events
            and (not self.commands or event.command in {name.removeprefix("/") for name in self.commands})
            and (not self.tags or not _folded(self.tags).isdisjoint(_folded(event.tags)))
            and (not self.directories or patterns.covers(self.directories, event.cwd))
        )

    def writes_to(self) -> Path | None:
        """The config is refused if this lies inside a root."""
        return None

    def run(self, job: Job) -> Result:
        """One attempt, on the hook's own thread. An `OSError` counts as a failure."""
        raise NotImplementedError


def types_of(hooks: Mapping[str, Hook]) -> dict[str, str]:
    return {name: hook.type for name, hook in hooks.items()}


def _folded(tags: tuple[str, ...]) -> set[str]:
    return {tag.removeprefix("#").casefold() for tag in tags}
