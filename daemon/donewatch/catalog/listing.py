"""Turns transcripts into rows: one for each session, with its state and its marker."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from donewatch.catalog import finder, standing
from donewatch.catalog.claims import MarkerEvidence
from donewatch.catalog.outlines import KnownFacts, Summaries, Summary, opening_of, read_all, read_outline
from donewatch.catalog.standing import Standing
from donewatch.catalog.threads import Progress, no_progress
from donewatch.claude import names
from donewatch.claude.remainders import Joined
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain, explain
from donewatch.sessions import describe
from donewatch.sessions.activity import Activity, TurnKind
from donewatch.sessions.event import SessionInfo, SessionState
from donewatch.sessions.session import Command


class Row(NamedTuple):
    """One session, as the commands show it."""

    info: SessionInfo
    """Its `transcript` is the live path if there is one, since scripts delete what `list` prints."""
    files: Standing
    summary: Summary
    """That of the file which stands for the session."""
    marker: Command | None
    """None if the session has no marker, or its last one is a copy."""
    time: float
    """When it was marked or, unless it is done, last active. Failing that, when its file last changed."""
    others: tuple[Summary, ...]
    """Those of its other files. Only the index, and a reading of every prompt, give these."""

    @property
    def session_id(self) -> str:
        return self.info.session_id

    @property
    def file(self) -> str:
        return self.files.file.path

    @property
    def is_live(self) -> bool:
        return bool(self.files.live)

    @property
    def state(self) -> SessionState:
        return self.info.state

    @property
    def began_in(self) -> str | None:
        return self.summary.outline.began_in

    @property
    def activities(self) -> list[Activity]:
        """It is empty unless the row comes from the index."""
        return [each.activity for each in (self.summary, *self.others) if each.activity]

    @property
    def branches(self) -> set[str | None]:
        return {
            self.info.git_branch,
            *(name for each in (self.summary, *self.others) for name in each.outline.branches),
        }

    @property
    def is_a_run(self) -> bool:
        """A run is a headless session with a single prompt and no marker, such as a plugin's review."""
        if not self.info.headless or self.marker:
            return False
        turns = {turn for each in self.activities for turn in each.turns()}
        return sum(turn.kind == TurnKind.PROMPT for turn in turns) == 1

    def opening(self) -> str:
        """The start of the first prompt. Empty if there is none, or the file cannot be read."""
        if self.summary.opening is None:
            with suppress(OSError), self.files.file.opened() as file:
                self.summary.opening = opening_of(file, self.summary.outline)
        return self.summary.opening or ""

    def with_last_activity(self) -> "Row":
        """The row with `last_active_at`, for which the end of its file may have to be read."""
        if self.summary.last_active_at is None:
            self.summary.last_active_at = self.files.file.last_active_at() or 0
        if not (at := self.summary.last_active_at):
            return self
        info = replace(self.info, last_active_at=describe.time_text(at))
        return self._replace(info=info, time=self.time if self.state == "done" else at)


def rows(
    config: Config,
    state: Path,
    found: Found,
    complain: Complain,
    progress: Progress = no_progress,
    *,
    copies: Collection[str] = (),
    more_commands: Collection[str] = (),
    unmarked: bool = True,
    every_prompt: bool = False,
    keep: Callable[[Row], bool] = lambda _: True,
    summaries: Summaries | None = None,
) -> list[Row]:
    """The sessions whose files are in `found`, each once, and newest first. `copies` are not live.

    A session whose last marker is a copy counts as unmarked. Its branches need `every_prompt` or the index.

    A done row has no `last_active_at` before `with_last_activity`. Any other has, since its order depends on
    it. `keep` can drop a row before that, so it must not look at the time.
    """
    commands = {*config.commands, *more_commands}
    stored = KnownFacts(state, commands, summaries)
    sessions = [
        standing.choose(files, copies, config.commands, stored.activity)
        for files in finder.by_session(found).values()
    ]
    # The other files of a session are read only for their branches.
    wanted = (
        found if every_prompt or summaries else {each.file.path: found[each.file.path] for each in sessions}
    )
    of_files = read_all(wanted, stored, complain, progress, unmarked=unmarked, every_prompt=every_prompt)
    lacks_markers = bool(summaries) and commands != set(config.commands)  # The index has the configured ones.
    read = {}
    for file in (each.file for each in sessions):
        summary = of_files.get(file.path)
        if file.heads or lacks_markers:
            summary = _read_again(file, summary, commands, complain)
        if summary:
            read[file.path] = summary
    outlines = {path: summary.outline for path, summary in read.items()}
    evidence = MarkerEvidence(config, stored, outlines, found, progress, everywhere=bool(copies))
    kept = []
    for files in (each for each in sessions if each.file.path in read):
        path, summary = files.file.path, read[files.file.path]
        others = tuple(
            of_files[p] for p in files.live + files.copies if of_files.get(p, summary) is not summary
        )
        row = _row(files, summary, evidence.own_marker(path), found[path].st_mtime, others)
        if (row.marker or unmarked) and keep(row):
            for problem in summary.problems:
                complain(problem)
            kept.append(row if row.state == "done" else row.with_last_activity())
    return sorted(kept, key=lambda row: (row.time, row.info.transcript), reverse=True)


def _read_again(
    file: Joined, known: Summary | None, commands: Collection[str], complain: Complain
) -> Summary | None:
    try:
        return Summary(read_outline(file, commands), successor=known.successor if known else None)
    except OSError as error:
        complain(explain(error))
        return None


def describe_file(config: Config, state: Path, source: Joined, complain: Complain) -> Row:
    """One transcript, live or archived, as a row with all its fields."""
    stored, path = KnownFacts(state, config.commands), source.path
    status = os.stat(path)
    summary = None if source.heads else stored.summaries({path: status}).get(path)
    summary = summary or Summary(read_outline(source, config.commands, complain=complain))
    marker = MarkerEvidence(config, stored, {path: summary.outline}).own_marker(path)
    return _row(Standing(source, [], []), summary, marker, status.st_mtime).with_last_activity()


def _row(
    files: Standing,
    summary: Summary,
    marker: Command | None,
    modified_at: float,
    others: tuple[Summary, ...] = (),
) -> Row:
    path = files.live[0] if files.live else files.file.path
    info = describe.as_kept(describe.session_info(names.session_id(path), path, summary.outline, marker))
    return Row(info, files, summary, marker, (marker and marker.done_at) or modified_at, others)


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
            and (not self.branches or not self.branches.isdisjoint(row.branches))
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
