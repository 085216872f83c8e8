"""Gathers the commands' evidence for `sessions.ownership`: what the daemon has stored, and the files.

| the file lies   | its rivals are                                                          |
| in a root       | the transcripts in the roots, and all that the daemon has seen          |
| in an archive   | the same, and the archived copies                                       |
| anywhere else   | the other files that were named. It may be the user's own renamed copy  |

For a command that looks everywhere, a root counts as an archive here.
"""

import os
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from donewatch.archive import created
from donewatch.catalog import finder
from donewatch.catalog.finder import Catalog
from donewatch.catalog.outlines import KnownFacts, read_all
from donewatch.catalog.threads import Progress, no_progress
from donewatch.claude import folders, names
from donewatch.claude.roots import Root
from donewatch.config.settings import Config
from donewatch.disk import files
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


class _Seen(NamedTuple):
    fired_in: dict[str, str]
    """For each marker that has fired, the session in which it did."""
    claims: dict[str, list[Claim]]
    roots: list[str]
    """The roots that the daemon has watched."""


def _seen_by_the_daemon(marker_ids: set[str], store: Store) -> _Seen:
    fired_in = {id_: session_id for id_ in marker_ids if (session_id := store.ledger.fired_in(id_))}
    claims = {id_: found for id_ in marker_ids if (found := store.claims.on_marker(id_))}
    return _Seen(fired_in, claims, list(store.cursors.watched_since()))


class MarkerEvidence:
    def __init__(
        self,
        config: Config,
        stored: KnownFacts,
        outlines: dict[str, Outline],
        looked_at: Container[str] = (),
        progress: Progress = no_progress,
        *,
        everywhere: bool = True,
    ) -> None:
        """`outlines` are the files to ask about, by their paths. Those `looked_at` have no further marker."""
        self._config, self._stored, self._asked = config, stored, outlines
        self._archives = finder.archives_and_held(config)
        marker_ids = {id_ for outline in outlines.values() if outline.marker for id_ in outline.marker.ids}
        self._seen = stored.ask_state(partial(_seen_by_the_daemon, marker_ids))
        roots = {Root.at(root).folder for root in (*self._seen.roots, *config.roots)}
        self._places: dict[str, _Place] = {str(archive.projects): "archive" for archive in self._archives}
        self._places |= dict.fromkeys(roots, "archive" if everywhere else "root")
        self._files_with_marker: defaultdict[str, dict[str, Outline]] = defaultdict(dict)
        self._owner = cache(self._find_owner)  # A session may have hundreds of forks.
        self._add(outlines)
        self._read_rivals(looked_at or outlines, progress)

    def _read_rivals(self, looked_at: Container[str], progress: Progress) -> None:
        """Reads the further files that could hold the original of a marker that has not fired."""
        undecided = {
            path: marker
            for path, outline in self._asked.items()
            if (marker := outline.marker)
            and not marker.forked
            and not self._seen.fired_in.keys() >= set(marker.ids)
        }
        places = set(map(self._place, undecided)) - {"elsewhere"}
        if not places:
            return
        paths = Catalog(self._config).paths("both" if "archive" in places else "roots")
        if others := [path for path in paths if path not in looked_at]:
            rivals = finder.statuses(self._possible_parents(others, undecided), ignore)
            read = read_all(rivals, self._stored, ignore, progress, unmarked=False)
            self._add({path: summary.outline for path, summary in read.items()})

    def own_marker(self, path: str) -> Command | None:
        """The session's last marker, unless that is a copy."""
        if (marker := self._asked[path].marker) is None:
            return None
        session_id, place = names.session_id(path), self._place(path)
        if place == "elsewhere" and any(
            c.session_id == session_id for c in self._seen.claims.get(marker.id, ())
        ):
            place = "root"  # The daemon has seen this very session, so it is no renamed copy.
        return marker.without_copies(lambda marker_id: self._owner(marker_id, place) == session_id)

    def claims_on(self, marker_id: str, place: _Place = "archive") -> list[Claim]:
        """Those of the files, and those that the daemon has stored."""
        rivals = {
            p: o for p, o in self._files_with_marker[marker_id].items() if self._place(p) in _RIVALS[place]
        }
        stored = [] if place == "elsewhere" else self._seen.claims.get(marker_id, [])
        # The archives are not asked without need, as one may be a share that is slow.
        is_contested = len({*map(names.session_id, rivals), *(claim.session_id for claim in stored)}) > 1
        return stored + [
            Claim(
                names.session_id(path),
                self._created_at(path) if is_contested else files.created_at(path),
                outline.markers[marker_id],
                marker_id in outline.forked_markers,
            )
            for path, outline in rivals.items()
        ]

    def _find_owner(self, marker_id: str, place: _Place) -> str | None:
        fired_in = None if place == "elsewhere" else self._seen.fired_in.get(marker_id)
        return fired_in or ownership.owner(self.claims_on(marker_id, place))

    def _possible_parents(self, others: list[str], undecided: dict[str, Command]) -> Iterable[str]:
        """Leaves out the files whose claims could not win, so that most of a long history is not read."""
        if any(marker.points_elsewhere for marker in undecided.values()):
            return others
        typed_at = min(
            (marker.earlier[-1].time if marker.earlier else marker.time) or 0 for marker in undecided.values()
        )
        created_at = max(map(self._created_at, undecided))

        def could_be_a_parent(path: str) -> bool:
            """A parent has changed since the marker was typed, and is older than its fork."""
            with suppress(OSError):
                has_changed = os.stat(path).st_ctime >= typed_at - _CLOCK_SLACK_SECONDS
                return has_changed and self._created_at(path) <= created_at
            return False

        return filter(could_be_a_parent, others)

    def _created_at(self, path: str) -> float:
        return created.time_of([path], self._archives)

    def _add(self, outlines: dict[str, Outline]) -> None:
        for path, outline in outlines.items():
            for marker_id in outline.markers:
                self._files_with_marker[marker_id][path] = outline

    def _place(self, path: str) -> _Place:
        return self._places.get(folders.root_of(path), "elsewhere")


def own_markers(
    config: Config, state: Path, store: Store, sessions: dict[str, Session]
) -> dict[str, Command | None]:
    """Each file's last marker, unless that is a copy. Rivals are read only if the daemon has not seen it."""
    markers: dict[str, Command | None] = {}
    unseen: dict[str, Outline] = {}
    for path, session in sessions.items():
        session_id, last = names.session_id(path), session.marker
        markers[path] = store.own_marker(session_id, session)
        if last and not (store.ledger.fired_in(last.id) or store.claims.get(last.id, session_id)):
            unseen[path] = session
    if unseen:
        evidence = MarkerEvidence(config, KnownFacts(state, config.commands), unseen)
        markers |= {path: evidence.own_marker(path) for path in unseen}
    return markers


def store_claims(config: Config, state: Path, outlines: dict[str, Outline]) -> None:
    """Call it before copies are restored. Their new files will not show which of two sessions is older."""
    evidence = MarkerEvidence(config, KnownFacts(state, config.commands), outlines)
    with closing(Store.open(state)) as store, store.transaction():
        for marker_id in {id_ for each in outlines.values() if each.marker for id_ in each.marker.ids}:
            claims = ownership.one_for_each_session(evidence.claims_on(marker_id))
            for claim in claims if len(claims) > 1 else ():
                store.claims.save(marker_id, claim)
