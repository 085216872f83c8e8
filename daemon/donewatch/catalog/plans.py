"""Keeps a plan out of the archives if an excluded or forgotten session names it.

Several sessions can share a plan, so another's copy would carry the text of the one that must not be kept.
"""

from collections import defaultdict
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
from donewatch.text import clean

_SETTING = "plans of private sessions"


def note(store: Store, session_id: str, plan: str | None) -> None:
    """Remembers the plan of a private session, as that can outlast the transcript. None takes that back."""
    noted = store.settings.get(_SETTING) or {}
    if noted.get(session_id) != plan:
        store.settings.set(
            _SETTING, {id_: name for id_, name in (noted | {session_id: plan}).items() if name}
        )


class PrivatePlans:
    """It reads nothing until it is asked about a plan, and serves one batch of sessions."""

    def __init__(self, config: Config, state: Path, roots: list[Listing], archives: list[Archive]) -> None:
        self._config, self._state, self._roots, self._archives = config, state, roots, archives

    def may_copy(self, session: str, companion: File) -> bool:
        if (plan := config_folder_files.plan_in(companion.name)) is None:
            return True
        noted: dict[str, list[str]] = {id_: [] for id_, name in self._noted.items() if name == plan}
        others = noted | self._suspects[plan]
        return not any(self._is_private(id_, paths) for id_, paths in others.items() if id_ != clean(session))

    @cached_property
    def _noted(self) -> dict[str, str]:
        with Store.reading(self._state) as store:
            return store.settings.get(_SETTING) or {}

    @cached_property
    def _forgotten(self) -> dict[str, Forgetting]:
        with Store.reading(self._state) as store:
            known = forgotten.added_to(store.ledger.all_forgettings(), self._archives)
        return {id_: forgetting for id_, forgetting in known.items() if forgetting.is_in_force()}

    @cached_property
    def _suspects(self) -> defaultdict[str | None, dict[str, list[str]]]:
        """The transcripts in the roots that may be private, by their plan and their session."""
        found: defaultdict[str | None, dict[str, list[str]]] = defaultdict(dict)
        for root in self._roots if self._config.exclude or self._forgotten else ():
            for project, listed in root.list_all().items():
                for path in (f"{project}/{name}" for name in listed if names.is_copy(name)):
                    if self._may_be_private(session_id := names.session_id(path)):
                        found[config_folder_files.plan_of(path)].setdefault(session_id, []).append(path)
        return found

    def _may_be_private(self, session_id: str) -> bool:
        return bool(self._config.exclude) or session_id in self._forgotten

    def _is_private(self, session_id: str, transcripts: list[str]) -> bool:
        """One whose transcripts are gone is taken to be private still."""
        sessions = [outlines.read_session(path, self._config.commands) for path in transcripts]
        typed_at = max((session.typed_at for session in sessions), default=0)
        is_forgotten = self._forgotten.get(session_id, Forgetting()).is_in_force(typed_at)
        return is_forgotten or is_excluded(self._config.exclude, *sessions)
