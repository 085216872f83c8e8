"""Turns transcripts into rows: one for each session, with its state and its marker."""

from collections.abc import Callable, Collection, Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from donewatch.catalog import finder, standing
from donewatch.catalog.claims import MarkerEvidence
from donewatch.catalog.outlines import KnownFacts, Summaries, Summary, opening_of, read_all
from donewatch.catalog.threads import Progress
from donewatch.claude import names, reading
from donewatch.claude.reading import last_active_at
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain, UserError
from donewatch.sessions import describe
from donewatch.sessions.event import SessionInfo, SessionState
from donewatch.sessions.session import Command


class Row(NamedTuple):
    """One session, as the commands show it."""

    info: SessionInfo
    """Its `transcript` is the live path if there is one, since scripts delete what `list` prints."""
    file: str
    """The file that stands for the session, from which all else was read."""
    summary: Summary
    marker: Command | None
    """None if the session has no marker, or its last one is a copy."""
    is_live: bool
    time: float
    """When it was marked or, unless it is done, last active. Failing that, when its file last changed."""

    @property
    def session_id(self) -> str:
        return self.info.session_id

    @property
    def state(self) -> SessionState:
        return self.info.state

    @property
    def began_in(self) -> str | None:
        return self.summary.outline.began_in

    def opening(self) -> str:
        """The start of the first prompt. Empty if there is none, or the file cannot be read."""
        if self.summary.opening is None:
            with suppress(OSError), reading.opened(self.file) as file:
                self.summary.opening = opening_of(file, self.summary.outline)
        return self.summary.opening or ""

    def with_last_activity(self) -> "Row":
        """The row with `last_active_at`, for which the end of its file may have to be read."""
        if self.summary.last_active_at is None:
            self.summary.last_active_at = last_active_at(self.file) or 0
        if not (at := self.summary.last_active_at):
            return self
        info = replace(self.info, last_active_at=describe.time_text(at))
        return self._replace(info=info, time=self.time if self.state == "done" else at)


def rows(
    config: Config,
    state: Path,
    found: Found,
    complain: Complain,
    progress: Progress = lambda _done, _total: None,
    *,
    archived: Container[str] = (),
    more_commands: Collection[str] = (),
    unmarked: bool = True,
    keep: Callable[[Row], bool] = lambda _: True,
    summaries: Summaries | None = None,
) -> list[Row]:
    """The sessions whose files are in `found`, each once, and newest first. `archived` tells the copies.

    A session whose last marker is a copy counts as unmarked.

    A done row has no `last_active_at` before `with_last_activity`. Any other has, since its order depends on
    it. `keep` can drop a row before that, so it must not look at the time.
    """
    commands = {*config.commands, *more_commands}
    stored = KnownFacts.read(state, commands, summaries)
    chosen: Found = {}
    shown_paths: dict[str, str] = {}
    for files in finder.by_session(found).values():
        file, *_ = ordered = standing.in_order(files, archived, config.commands, stored.recency)
        chosen[file], shown_paths[file] = files[file], next((p for p in ordered if p not in archived), file)
    read = read_all(chosen, commands, stored, complain, progress, unmarked=unmarked)
    evidence = MarkerEvidence(config, stored, {file: summary.outline for file, summary in read.items()})
    evidence.read_rivals(commands, chosen, progress)
    kept = []
    for file, summary in read.items():
        path, marker = shown_paths[file], evidence.own_marker(file)
        info = describe.session_info(names.session_id(path), path, summary.outline, marker)
        row = Row(
            info,
            file,
            summary,
            marker,
            path not in archived,
            (marker and marker.done_at) or found[file].st_mtime,
        )
        if (marker or unmarked) and keep(row):
            for problem in summary.problems:
                complain(problem)
            kept.append(row if row.state == "done" else row.with_last_activity())
    return sorted(kept, key=lambda row: (row.time, row.info.transcript), reverse=True)


def describe_file(config: Config, state: Path, transcript: Path, complain: Complain) -> Row:
    """One transcript, live or archived, as a row with all its fields."""
    for row in rows(config, state, finder.statuses([str(transcript)], complain), complain):
        return row.with_last_activity()
    raise UserError(f"{transcript} cannot be read. It must be a file that you may read.")


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    """A row must pass every filter that is given. Of one filter's values, any will do."""

    commands: frozenset[str]
    states: frozenset[str]
    tags: frozenset[str]
    """Casefolded, and without the `#`."""
    workspaces: frozenset[str]
    branches: frozenset[str]
    in_directories: Callable[[str | None], bool] | None
    since: float | None
    until: float | None
    limit: int | None

    @property
    def are_given(self) -> bool:
        times = (self.since, self.until)
        values = (self.commands, self.states, self.tags, self.workspaces, self.branches, self.in_directories)
        return any(values) or times != (None, None)

    def take(self, row: Row) -> bool:
        """Whether the row passes, apart from its time, which may not be known yet."""
        info = row.info
        return (
            (not self.commands or info.command in self.commands)
            and (not self.states or info.state in self.states)
            and (not self.tags or any(tag.casefold() in self.tags for tag in info.tags))
            and (not self.workspaces or info.workspace in self.workspaces)
            and (not self.branches or info.git_branch in self.branches)
            and (not self.in_directories or self.in_directories(info.cwd))
        )

    def in_period(self, rows: Iterable[Row]) -> list[Row]:
        """The limit is not applied yet."""
        return [
            row
            for row in rows
            if (self.since is None or row.time >= self.since)
            and (self.until is None or row.time < self.until)
        ]
