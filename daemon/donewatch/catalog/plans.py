"""Keeps a plan out of the archives if an excluded or forgotten session names it.

Several sessions can share a plan, so another's copy would carry the text of the one that must not be kept.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from donewatch.archive import forgotten
from donewatch.archive.layout import Archive
from donewatch.catalog import outlines
from donewatch.claude import config_folder_files, names
from donewatch.claude.session_files import File, Listing
from donewatch.config.settings import Config
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.forgetting import Forgetting
from donewatch.state.store import Store

_OF_THE_FORGOTTEN = "plans of forgotten sessions"
"""The key of a setting. It has the name of each one's plan, which can outlast the transcript."""


def note_forgotten(store: Store, session_id: str, plan: str) -> None:
    store.settings.set(_OF_THE_FORGOTTEN, (store.settings.get(_OF_THE_FORGOTTEN) or {}) | {session_id: plan})


class PrivatePlans:
    """It reads nothing until it is asked about a plan, and serves one batch of sessions."""

    def __init__(self, config: Config, state: Path, roots: list[Listing], archives: list[Archive]) -> None:
        self._config, self._state, self._roots, self._archives = config, state, roots, archives

    def may_copy(self, session: str, companion: File) -> bool:
        if (plan := config_folder_files.plan_in(companion.name)) is None:
            return True
        forgettings, noted = self._forgotten
        if any(noted.get(other) == plan for other in forgettings.keys() - {session}):
            return False
        return not any(
            self._is_private(path) for path in self._suspects[plan] if names.id_as_spelled(path) != session
        )

    @cached_property
    def _forgotten(self) -> tuple[dict[str, Forgetting], dict[str, str]]:
        with Store.reading(self._state) as store:
            known, plans = store.ledger.all_forgettings(), store.settings.get(_OF_THE_FORGOTTEN) or {}
        return {
            id_: each for id_, each in forgotten.added_to(known, self._archives).items() if each.is_in_force()
        }, plans

    @cached_property
    def _suspects(self) -> defaultdict[str | None, list[str]]:
        """The transcripts in the roots that may be private, by their plan."""
        found, (forgettings, _) = defaultdict(list), self._forgotten
        for root in self._roots if self._config.exclude or forgettings else ():
            for project, listed in root.list_all().items():
                for name in filter(names.is_copy, listed):
                    if self._config.exclude or names.session_id(name) in forgettings:
                        found[config_folder_files.plan_of(f"{project}/{name}")].append(f"{project}/{name}")
        return found

    def _is_private(self, transcript: str) -> bool:
        with suppress(FileNotFoundError):
            session = outlines.read_session(transcript, self._config.commands)
            forgetting = self._forgotten[0].get(names.session_id(transcript), Forgetting())
            return forgetting.is_in_force(session.typed_at) or is_excluded(self._config.exclude, session)
        return False
