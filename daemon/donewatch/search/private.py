"""Knows the sessions of which the cache must hold no text: the excluded and the forgotten."""

import functools
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from donewatch.catalog import contents
from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.errors import NewerStateError
from donewatch.search.contents import FileFacts
from donewatch.sessions.exclusion import is_excluded
from donewatch.state.store import Store


class _Directories(NamedTuple):
    directories: tuple[str, ...]


class PrivateSessions:
    def __init__(self, config: Config, state: Path) -> None:
        self.ids: set[str] = set()
        self._config, self._state = config, state
        self._is_excluded = functools.cache(lambda used: is_excluded(config.exclude, _Directories(used)))

    def has(self, path: str) -> bool:
        return bool(self.ids) and names.session_id(path) in self.ids

    def start_again(self) -> None:
        """A new marker brings a forgotten session back, and a symlink can change what `exclude` covers."""
        self.ids = set()
        self._is_excluded.cache_clear()
        self.note_forgotten(asks_archives=True)

    def note_excluded(self, known: Mapping[str, FileFacts]) -> None:
        """One excluded file makes every copy of its session private."""
        if self._config.exclude:
            excluded = (path for path, facts in known.items() if self._is_excluded(facts.directories))
            self.ids.update(map(names.session_id, excluded))

    def note_forgotten(self, *, asks_archives: bool = False) -> bool:
        """Returns False if the state cannot be read. Then any session may be a forgotten one."""
        try:
            with Store.reading(self._state) as store:
                known = (
                    contents.forgettings(self._config, self._state, store)
                    if asks_archives
                    else store.ledger.all_forgettings()
                )
            self.ids.update(id_ for id_, forgetting in known.items() if forgetting.is_in_force())
        except (sqlite3.Error, OSError, NewerStateError):
            return False
        return True
