"""Gathers the commands' evidence for `sessions.ownership`: what the daemon has stored, and the files.

A file's rivals depend on where it lies, and not on which command asks:

| the file lies   | its rivals are                                                          |
| in a root       | the transcripts in the roots, and all that the daemon has seen          |
| in an archive   | the same, and the archived copies                                       |
| anywhere else   | the other files that were named. It may be the user's own renamed copy  |
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

from donewatch.catalog import finder
from donewatch.catalog.finder import Catalog
from donewatch.catalog.outlines import KnownFacts, read_all
from donewatch.catalog.threads import Progress
from donewatch.claude import folders, names
from donewatch.claude.roots import Root
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.disk.files import Found
from donewatch.errors import ignore
from donewatch.sessions import ownership
from donewatch.sessions.ownership import Claim
from donewatch.sessions.session import Command, Outline, Session
from donewatch.state.store import Store

_Place = Literal["root", "archive", "elsewhere"]
_RIVALS: dict[_Place, tuple[_Place, ...]] = {
    "root": ("root",),
    "archive": ("root", "archive"),
    "elsewhere": ("elsewhere",),
}
_CLOCK_SLACK_SECONDS = 60.0


class MarkerEvidence:
    def __init__(self, config: Config, stored: KnownFacts, outlines: dict[str, Outline]) -> None:
        """`outlines` are the files to ask about, by their paths."""
        self._config, self._stored, self._asked = config, stored, outlines
        self._roots = stored.roots | {Root.at(root).folder for root in config.roots}
        self._archives = {str(archive.projects) for archive in finder.archives_and_held(config)}
        self._files_with_marker: defaultdict[str, dict[str, Outline]] = defaultdict(dict)
        self._owners: dict[tuple[str, _Place], str | None] = {}
        self._add(outlines)

    def read_rivals(self, commands: Collection[str], looked_at: Collection[str], progress: Progress) -> None:
        """Reads the further files that could hold the original of a marker that has not fired."""
        undecided = {
            path: marker
            for path, outline in self._asked.items()
            if (marker := outline.marker) and not marker.forked and marker.id not in self._stored.fired_in
        }
        places = set(map(self._place, undecided)) - {"elsewhere"}
        if not places:
            return
        paths = Catalog(self._config).paths("both" if "archive" in places else "roots")
        if others := finder.statuses((path for path in paths if path not in looked_at), ignore):
            rivals = _possible_parents(others, undecided)
            read = read_all(rivals, commands, self._stored, ignore, progress, unmarked=False)
            self._add({path: summary.outline for path, summary in read.items()})

    def own_marker(self, path: str) -> Command | None:
        """The session's last marker, unless that is a copy."""
        if (marker := self._asked[path].marker) is None:
            return None
        session_id, place = names.session_id(path), self._place(path)
        if place == "elsewhere" and any(
            c.session_id == session_id for c in self._stored.claims.get(marker.id, ())
        ):
            place = "root"  # The daemon has seen this very session, so it is no renamed copy.
        key = marker.id, place
        if key not in self._owners:  # A session may have hundreds of forks.
            self._owners[key] = self._owner(*key)
        return marker if self._owners[key] == session_id else None

    def _owner(self, marker_id: str, place: _Place) -> str | None:
        claims = self._claims_of_files(marker_id, place)
        if place == "elsewhere":
            return ownership.owner(claims)
        stored_claims = self._stored.claims.get(marker_id, ())
        return ownership.owner(chain(stored_claims, claims), self._stored.fired_in.get(marker_id))

    def _claims_of_files(self, marker_id: str, place: _Place) -> Iterator[Claim]:
        for path, outline in self._files_with_marker[marker_id].items():
            if self._place(path) in _RIVALS[place]:
                is_forked = marker_id in outline.forked_markers
                yield Claim(
                    names.session_id(path), files.created_at(path), outline.markers[marker_id], is_forked
                )

    def _add(self, outlines: dict[str, Outline]) -> None:
        for path, outline in outlines.items():
            for marker_id in outline.markers:
                self._files_with_marker[marker_id][path] = outline

    def _place(self, path: str) -> _Place:
        root = folders.root_of(path)
        return "root" if root in self._roots else "archive" if root in self._archives else "elsewhere"


def own_markers(
    config: Config, state: Path, store: Store, sessions: dict[str, Session]
) -> dict[str, Command | None]:
    """Each file's last marker, unless that is a copy. Rivals are read only if the daemon has not seen it."""
    markers = {path: store.own_marker(names.session_id(path), session) for path, session in sessions.items()}
    unseen: dict[str, Outline] = {
        path: session
        for path, session in sessions.items()
        if (marker := session.marker)
        and not (store.ledger.fired_in(marker.id) or store.claims.get(marker.id, names.session_id(path)))
    }
    if unseen:
        evidence = MarkerEvidence(config, KnownFacts.read(state, config.commands), unseen)
        evidence.read_rivals(config.commands, unseen, lambda _done, _total: None)
        markers |= {path: evidence.own_marker(path) for path in unseen}
    return markers


def _possible_parents(others: Found, undecided: dict[str, Command]) -> Found:
    """Leaves out the files whose claims could not win, so that most of a long history need not be read."""
    if any(marker.points_elsewhere for marker in undecided.values()):
        return others
    typed_at = min(marker.time or 0 for marker in undecided.values()) - _CLOCK_SLACK_SECONDS
    created_at = max(map(files.created_at, undecided))
    # A parent has changed since the marker was typed, and is older than its fork.
    return {
        path: status
        for path, status in others.items()
        if status.st_ctime >= typed_at and files.created_at(path) <= created_at
    }
