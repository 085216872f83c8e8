"""Finds every file of a session, companions included: in the roots, in `held/`, and in each archive.

The commands that only read transcripts use `finder.py`. This is for copying, where the daemon must also get
on without an archive that hangs.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from donewatch.archive import held, layout
from donewatch.archive.comparing import SessionSources
from donewatch.archive.layout import Archive
from donewatch.catalog.plans import PrivatePlans
from donewatch.claude import folders, names
from donewatch.claude.roots import Roots
from donewatch.claude.session_files import File, Listing, Source
from donewatch.config.settings import Config
from donewatch.disk import background, copying

PATIENCE_SECONDS = 10.0
"""A disk that has not answered for this long is treated as if it were unplugged."""

T = TypeVar("T")


def ask_disk(folder: Path | None, question: Callable[[], T]) -> T:
    """Raises `OSError` if the disk of that folder hangs."""
    return background.ask(question, folder, PATIENCE_SECONDS)


class Inventory:
    """It lists each folder at most once, so it serves one batch of sessions."""

    def __init__(self, config: Config, state: Path, transcript: str | None = None) -> None:
        """An event's `transcript` counts as live even if its root has left the config, or it is a sample."""
        own_root = folders.root_of(transcript) if transcript else None
        self._roots = {os.path.realpath(own_root): Listing(own_root)} if own_root else {}
        for root in Roots(config.roots).distinct:
            if (real_path := os.path.realpath(root.folder)) not in self._roots:
                with suppress(OSError):  # The sweep warns of it. It must not stop the other roots' copies.
                    self._roots[real_path] = Listing(root.folder)
        self._held = held.archive_in(state).listing()
        self._archives: dict[Archive, Listing] = {}
        named = (hook.archive for hook in config.archive_hooks.values())
        for archive in dict.fromkeys((*named, *config.archives(state))):
            with suppress(OSError, UnicodeEncodeError):  # The locale may be unable to spell its path.
                self._archives[archive] = ask_disk(archive.projects, archive.listing)
        self._plans = PrivatePlans(config, state, list(self._roots.values()), self.archives)

    @property
    def archives(self) -> list[Archive]:
        """Those that could be reached."""
        return list(self._archives)

    def list_all(self) -> None:
        """Call this before finding many sessions."""
        for listing in (*self._roots.values(), self._held, *self._archives.values()):
            listing.list_all()

    def transcripts(self) -> list[str]:
        """One path for each session in the catalog. It is a live one if there is any."""
        places = [(listing, names.is_transcript) for listing in self._roots.values()]
        places += (
            (listing, names.is_copy)
            for listing in (self._held, *self._archives.values(), *self._roots.values())
        )
        found: dict[str, str] = {}
        for listing, is_wanted in places:
            for project, listed in listing.list_all().items():
                for name in filter(is_wanted, listed):
                    found.setdefault(names.id_as_spelled(name), f"{project}/{name}")
        return list(found.values())

    def find(self, transcript: str, copies: Iterable[str] = (), plan: str | None = None) -> SessionSources:
        """The session of this transcript or copy, which need not be there any more.

        `copies` are further paths at which it is known to have been. Without `plan`, that is looked up.
        """
        session = names.id_as_spelled(transcript)
        projects = set(map(folders.project_name_of, (transcript, *copies)))

        def sources_in(listing: Listing, plan: str | None) -> list[Source]:
            """A transcript or a current copy comes first, and only that has the companions."""
            named = listing.named_after(session, projects)
            paths = [path for path in named if names.is_copy(path.name)]
            paths.sort(key=lambda path: (not names.is_transcript(path.name), str(path) != transcript))
            found = [Source(path, status) for path in paths if (status := copying.status_of_file(path))]
            if found:
                found[0] = listing.source(found[0].transcript, found[0].status, plan, named)
            return found

        def copies_in(listing: Listing) -> list[Source]:
            return list(map(_with_plain_names, sources_in(listing, "")))

        in_roots = [source for root in self._roots.values() for source in sources_in(root, plan)]
        live = [source for source in in_roots if names.is_transcript(source.transcript.name)]
        set_aside = tuple(source for source in in_roots if source not in live)
        live.sort(key=lambda source: str(source.transcript) != transcript)
        archived = {}
        for archive, listing in self._archives.items():
            with suppress(OSError):  # That must not keep the session from the other archives.
                archived[archive] = copies_in(listing)
        return SessionSources(
            live, copies_in(self._held), archived, set_aside, partial(self._plans.may_copy, session)
        )


def _with_plain_names(source: Source) -> Source:
    """Another archive numbers a companion's earlier copies in its own way."""

    def renamed(file: File) -> File:
        name = file.name.with_name(layout.without_number(file.name.name))
        return file if name == file.name else file._replace(name=name, is_earlier=True)

    return source._replace(companions=cache(lambda: list(map(renamed, source.companions()))))
