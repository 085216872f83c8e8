"""Says in which project folders of a root or an archive to look for a session's files.

A session that has moved may have left files in any project folder, so the usual answer is all of them.
A replay asks about thousands of sessions, and for it one listing of the folders serves many questions.
"""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from donewatch.claude import folders

ProjectSearch = Callable[[str, str], list[str]]
"""Takes a root and the name of a file or folder. Returns the project folders that may hold it, sorted."""

_LISTING_SECONDS = 2.0
"""A listing is dropped after this time, so that it neither grows old nor stays in the daemon's memory."""


def everywhere(root: str, _name: str) -> list[str]:
    return sorted(project.path for project in folders.project_folders(root))


def by_listing(request: str, transcript: Path) -> ProjectSearch:
    """A search that shares its listings with the others of the same `request`.

    It can miss what has appeared in the last seconds in a project folder other than the transcript's own.
    So nothing may be deleted on the strength of its answer.
    """

    def search(root: str, name: str) -> list[str]:
        listing = _recent_listing(request, root)
        # This is remembered, since the session is about to be copied there and may be asked about again.
        listing.add(name, os.path.join(root, transcript.parent.name))
        return listing.projects_with(name)

    return search


class _Listing:
    """The names in all the project folders of one root."""

    def __init__(self, root: str) -> None:
        self._projects_by_name: dict[str, tuple[str, ...]] = {}
        self._unreadable: list[str] = []
        for project in folders.project_folders(root):
            try:
                for name in os.listdir(project):
                    self.add(name, project.path)
            except OSError:
                self._unreadable.append(project.path)

    def add(self, name: str, project: str) -> None:
        self._projects_by_name[name] = (*self._projects_by_name.get(name, ()), project)

    def projects_with(self, name: str) -> list[str]:
        return sorted({*self._projects_by_name.get(name, ()), *self._unreadable})


_LISTINGS: dict[tuple[str, str], _Listing] = {}


def _recent_listing(request: str, root: str) -> _Listing:
    key = request, root
    if (listing := _LISTINGS.get(key)) is None:
        listing = _LISTINGS[key] = _Listing(root)
        expiry = threading.Timer(_LISTING_SECONDS, _LISTINGS.pop, (key, None))
        expiry.daemon = True
        expiry.start()
    return listing
