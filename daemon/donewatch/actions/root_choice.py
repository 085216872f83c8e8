"""Chooses the root into which a session is restored."""

import os
from functools import cached_property
from pathlib import Path

from donewatch.catalog.finder import SessionFiles
from donewatch.claude import folders
from donewatch.claude.roots import Root, Roots
from donewatch.config.settings import Config
from donewatch.errors import UserError
from donewatch.state.store import Store


class RootChoice:
    """For when the user has named no root."""

    def __init__(self, config: Config, state: Path, roots: Roots) -> None:
        self._config, self._state, self._roots = config, state, roots

    def root_of(self, live: Path) -> Root:
        return self._roots.holding(str(live)) or Root.at(folders.root_of(live))

    def root_for(self, found: SessionFiles) -> Root:
        """The root that has the session or last had it. If that is unknown or gone, the only one."""
        if found.live:
            return self.root_of(found.live[0])
        last_path = self._last_paths.get(found.session_id)
        original = Root.at(folders.root_of(last_path)) if last_path else None
        if original and _is_usable(self._config, original):
            return original
        roots = self._roots.distinct
        if len(roots) > 1:
            # `resume` and `browse` come here too and have no --root, so the advice spells out the command.
            problem = f"{original.folder} is gone" if original else "is unknown"
            raise UserError(
                f"the session's original root {problem}. Choose one with --root, as in `donewatch restore "
                f"{found.session_id[:8]} --root DIR`. "
                f"The roots are: {', '.join(root.given for root in roots)}"
            )
        return roots[0]

    @cached_property
    def _last_paths(self) -> dict[str, str]:
        with Store.reading(self._state) as store:
            return store.events.last_paths()


def named_root(config: Config, path: Path) -> Root:
    if not _is_usable(config, root := Root.at(path)):
        raise UserError(
            f"{path} is not a folder, nor one of the configured roots. Check the path, or create the folder."
        )
    return root


def _is_usable(config: Config, root: Root) -> bool:
    """Whether the root exists or is configured. Claude Code would not look in any other."""
    configured = {path for given in config.roots for path in (given, str(folders.root_in(Path(given))))}
    return os.path.isdir(root.given) or not configured.isdisjoint((root.given, root.folder))
