"""The filters that `list`, `search` and `browse` share."""

from collections.abc import Callable, Iterable

import msgspec

from donewatch.commands.catalog.listing import Row


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    """A row must pass every filter that is given. Of one filter's values, any will do."""

    commands: frozenset[str]
    states: frozenset[str]
    tags: frozenset[str]
    """Casefolded, and without the `#`."""
    branches: frozenset[str]
    in_directories: Callable[[str | None], bool] | None
    since: float | None
    until: float | None
    limit: int | None

    @property
    def are_given(self) -> bool:
        times = (self.since, self.until)
        values = (self.commands, self.states, self.tags, self.branches, self.in_directories)
        return any(values) or times != (None, None)

    def take(self, row: Row) -> bool:
        """Whether the row passes, apart from its time, which may not be known yet."""
        info = row.info
        return (
            (not self.commands or info.command in self.commands)
            and (not self.states or info.state in self.states)
            and (not self.tags or any(tag.casefold() in self.tags for tag in info.tags))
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
