"""The sessions in the roots and the archives, as `search`, `browse` and `report` ask about them."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from donewatch.catalog import listing
from donewatch.catalog.finder import Catalog
from donewatch.catalog.listing import Row
from donewatch.catalog.outlines import Summary
from donewatch.catalog.threads import Progress
from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain
from donewatch.periods import Period
from donewatch.search.contents import FileFacts
from donewatch.search.index import Index
from donewatch.search.passages import Highlighter
from donewatch.search.query import Narrowing
from donewatch.search.ranking import Ranker
from donewatch.search.word import fold


class Library:
    """Call `update` first, and close it after use."""

    def __init__(
        self, config: Config, state: Path, complain: Complain, *, archived_only: bool, with_tool_calls: bool
    ) -> None:
        self._config, self._state, self._complain = config, state, complain
        self._archived_only, self._with_tool_calls = archived_only, with_tool_calls
        self._index = Index(config, state, complain)
        self._live: Found = {}
        self._copies: Found = {}
        self._session_of: dict[str, str] = {}
        """The session's id for each path."""
        self._paths: dict[str, list[str]] = {}
        """The paths for each session's id."""

    def update(self, progress: Progress) -> None:
        self.catalog = Catalog(self._config, self._complain, needs_roots=not self._archived_only)
        live, copies = self.catalog.live, self.catalog.copies
        session_of = {
            path: names.session_id(path)
            for path in (self.catalog.archived if self._archived_only else live | copies)
        }
        paths: dict[str, list[str]] = {}
        for path, session_id in session_of.items():
            paths.setdefault(session_id, []).append(path)
        self._live, self._copies, self._session_of, self._paths = live, copies, session_of, paths
        self._index.update(live | copies, self.catalog.unplugged, progress)

    @property
    def session_ids(self) -> list[str]:
        return list(self._paths)

    def ranker(self) -> Ranker:
        """The words of a query may be in different messages of a session, and in different copies of it."""
        return Ranker(self._index, self._session_of, self._narrowed, with_tool_calls=self._with_tool_calls)

    def rows(self, session_ids: Iterable[str], more_commands: frozenset[str]) -> list[Row]:
        """They come newest first."""
        paths = (path for session_id in session_ids for path in self._readable_paths(session_id))
        found = {path: self._live.get(path) or self._copies[path] for path in paths}
        return listing.rows(
            self._config,
            self._state,
            found,
            self._complain,
            copies=self._copies,
            more_commands=more_commands,
            summaries=self._summary,
        )

    def prompted_in(self, period: Period) -> set[str]:
        """The ids of the sessions that have a prompt in the period."""
        start, end = period.start, period.end

        def has_any(times: Iterable[float]) -> bool:
            return any(start <= time < end for time in times)

        found = self._files_with(lambda facts: has_any((facts.first_prompt_at, facts.last_prompt_at)))
        for path in self._files_with(
            lambda facts: facts.first_prompt_at < start and facts.last_prompt_at >= end
        ):
            if (
                (summary := self._summary(path))
                and summary.activity
                and has_any(summary.activity.prompt_times())
            ):
                found.append(path)
        return self._ids_of(found)

    def is_private(self, session_id: str) -> bool:
        """Whether it is excluded or forgotten."""
        return session_id in self._index.private.ids

    def passage(self, row: Row, highlighter: Highlighter) -> str:
        """The passage that matches best in the file that stands for the session, or else in another copy."""

        def best_in(path: str) -> str | None:
            return self._index.about_file(path, lambda db: highlighter.best_passage(db.chunks_of(path)))

        paths = dict.fromkeys([row.file, *self._readable_paths(row.session_id)])
        return next(filter(None, map(best_in, paths)), "")

    def close(self) -> None:
        self._index.close()

    def _narrowed(self, narrowing: Narrowing) -> set[str]:
        kind, value = narrowing
        if isinstance(value, Period):
            return self.prompted_in(value)
        if kind == "file":
            return self._ids_of(path for (path,) in self._index.about_all(lambda db: db.with_an_edit(value)))
        holds = cache(lambda directory: value in fold(f"{directory}/"))
        return self._ids_of(self._files_with(lambda facts: any(map(holds, facts.directories))))

    def _files_with(self, test: Callable[[FileFacts], bool]) -> list[str]:
        rows = self._index.about_all(lambda db: ((path,) for path, facts in db.files.items() if test(facts)))
        return [path for (path,) in rows]

    def _ids_of(self, paths: Iterable[str]) -> set[str]:
        return {self._session_of[path] for path in paths if path in self._session_of}

    def _summary(self, path: str) -> Summary | None:
        return self._index.about_file(path, lambda db: db.summary(path))

    def _readable_paths(self, session_id: str) -> list[str]:
        return list(filter(self._index.has, self._paths.get(session_id, ())))
