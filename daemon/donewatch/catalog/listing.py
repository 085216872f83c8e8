"""Turns transcripts into rows: one for each session, with its state and its marker."""

from collections.abc import Callable, Collection, Container, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from donewatch.catalog import finder, standing
from donewatch.catalog.claims import MarkerEvidence
from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.outlines import KnownFacts, Summaries, Summary, read_all
from donewatch.catalog.threads import Progress
from donewatch.claude import names
from donewatch.claude.reading import last_active_at
from donewatch.config.settings import Config
from donewatch.errors import UserError
from donewatch.sessions import describe
from donewatch.sessions.event import SessionInfo, SessionState
from donewatch.sessions.session import Command, Outline


class Row(NamedTuple):
    """One session, as `list` shows it."""

    info: SessionInfo
    """Its `transcript` is the live path if there is one, since scripts delete what `list` prints."""
    file: str
    """The file that stands for the session, from which all else was read."""
    outline: Outline
    marker: Command | None
    """None if the session has no marker, or its last one is a copy."""
    time: float
    """When it was marked or, unless it is done, last active. Failing that, when its file last changed."""
    knows_activity: bool = False
    """Whether `last_active_at` has been looked up."""

    @property
    def state(self) -> SessionState:
        return self.info.state

    @property
    def began_in(self) -> str | None:
        return self.outline.began_in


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

    A done row may have no `last_active_at` until it is passed to `with_last_activity`. Any other has,
    since its order depends on it. `keep` can drop a row before that, so it must not look at the time.
    """
    commands = {*config.commands, *more_commands}
    stored = KnownFacts.read(state, commands, summaries)
    chosen: Found = {}
    shown_paths: dict[str, str] = {}
    for files in finder.by_session(found).values():
        file, *_ = ordered = standing.in_order(files, archived, config.commands, stored.recency)
        chosen[file], shown_paths[file] = files[file], next((p for p in ordered if p not in archived), file)
    outlines = read_all(chosen, commands, stored, complain, progress, unmarked=unmarked)
    evidence = MarkerEvidence(config, stored, outlines)
    evidence.read_rivals(commands, chosen, progress)
    described = (
        _row(file, shown_paths[file], outline, evidence.own_marker(file), found[file].st_mtime)
        for file, outline in outlines.items()
    )
    kept = (row for row in described if (row.marker or unmarked) and keep(row))
    dated = (_dated(row, stored.summary(row.file), complain) for row in kept)
    return sorted(dated, key=lambda row: (row.time, row.info.transcript), reverse=True)


def describe_file(config: Config, state: Path, transcript: Path, complain: Complain) -> Row:
    """One transcript, live or archived, as a row with all its fields."""
    for row in rows(config, state, finder.statuses([str(transcript)], complain), complain):
        return with_last_activity(row)
    raise UserError(f"{transcript} cannot be read. It must be a file that you may read.")


def with_last_activity(row: Row) -> Row:
    """The row with `last_active_at`, for which the end of its file must be read."""
    return row if row.knows_activity else _active_at(row, last_active_at(row.file))


def _dated(row: Row, summary: Summary | None, complain: Complain) -> Row:
    if summary is None:
        return row if row.state == "done" else with_last_activity(row)
    for problem in summary.problems:
        complain(problem)
    return _active_at(row, summary.last_active_at)


def _active_at(row: Row, time: float | None) -> Row:
    info = replace(row.info, last_active_at=describe.time_text(time))
    return Row(
        info,
        row.file,
        row.outline,
        row.marker,
        row.time if row.state == "done" or time is None else time,
        True,
    )


def _row(file: str, path: str, outline: Outline, marker: Command | None, modified_at: float) -> Row:
    info = describe.session_info(names.session_id(path), path, outline, marker)
    return Row(info, file, outline, marker, (marker and marker.done_at) or modified_at)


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
