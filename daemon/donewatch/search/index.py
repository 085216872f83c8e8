"""The index, which makes a search cost what the conversations weigh, and not what the transcripts do.

The cache lasts. Excluded and forgotten sessions must not be kept, so they go to a temporary database of the
same form, and each question is put to both.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from donewatch.catalog.threads import Progress, no_progress
from donewatch.claude import folders, names, subagents
from donewatch.claude.entries import TOO_LONG
from donewatch.config.settings import Config
from donewatch.disk.files import Found
from donewatch.errors import Complain, explain
from donewatch.search import cache, readers
from donewatch.search.contents import Contents, stamp_of
from donewatch.search.database import FAULTS, Database
from donewatch.search.private import PrivateSessions

_T = TypeVar("_T")
_Row = TypeVar("_Row", bound=tuple[str, *tuple[object, ...]])


class Index:
    """Several threads may use it. While `update` runs, the others see the files that are read so far."""

    def __init__(self, config: Config, state: Path, complain: Complain) -> None:
        self._config, self._complain = config, complain
        self._lock = threading.RLock()
        self.private = PrivateSessions(config, state)
        self._file = cache.file_for(config)
        self._cache, self._temporary = cache.connect(self._file), Database(None)
        self._may_make_anew, self._is_closed = True, False
        self._found: Found = {}
        self._stamps: dict[str, int] = {}
        self._listed_at = time.time()
        self._database_of: dict[str, Database] = {}
        """For each file that was found, the database that has it as it is."""
        self._lost: set[str] = set()
        """The files that have gone from the cache during this command, and must be read again."""

    def update(self, found: Found, unplugged: Iterable[Path], progress: Progress) -> None:
        """Reads what is new, and drops what is gone, unless that lies in an archive which is `unplugged`."""
        stamps = {path: stamp_of(status, subagents.files_beside(path)) for path, status in found.items()}
        with self._lock:
            self._found, self._stamps, self._listed_at = found, stamps, time.time()
            self._database_of, self._lost = {}, set()
            self.private.start_again()
            with self._cache_may_fail():
                self._drop_what_is_gone({str(folders.root_in(folder)) for folder in unplugged})
                self.private.note_excluded(self._cache.files)
                self._erase_private_sessions()
            self._take_stock()
            unread = found.keys() - self._database_of.keys()
        self._read(unread, progress, may_cache=True)
        with self._lock, self._cache_may_fail():
            self._erase_private_sessions()
            self._cache.scrub()
        for (cut,) in self.about_all(lambda db: ((path,) for path, f in db.files.items() if f.lacks_text)):
            self._complain(f"{cut}: a line that may match is {TOO_LONG}, and its long texts are not searched")

    def has(self, path: str) -> bool:
        return path in self._database_of

    def about_file(self, path: str, question: Callable[[Database], _T]) -> _T | None:
        """Asks the database that has the file. None if the file could not be read."""
        return self._ask(lambda: question(db) if (db := self._database_of.get(path)) else None)

    def about_all(self, question: Callable[[Database], Iterable[_Row]]) -> list[_Row]:
        """Asks both databases for rows that begin with a path, and drops the rows of outdated files."""

        def ask_both() -> list[_Row]:
            both = self._cache, self._temporary
            return [row for db in both for row in question(db) if self._database_of.get(row[0]) is db]

        return self._ask(ask_both)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._cache.close()
            self._temporary.close()

    def _take_stock(self) -> None:
        """A database has a file if that is unchanged since, or was read after this command had found it."""
        before, now, self._cache.was_changed_by_others = self._database_of, time.time(), False
        self._database_of = {
            path: db
            for db in (self._cache, self._temporary)
            for path, facts in db.files.items()
            if path in self._stamps
            and (facts.stamp == self._stamps[path] or self._listed_at < facts.read_at < now)
        }
        self._lost |= before.keys() - self._database_of.keys()

    def _drop_what_is_gone(self, unplugged_roots: set[str]) -> None:
        with self._cache.reading():
            missing = self._cache.files.keys() - self._found.keys()
        if gone := {path for path in missing if folders.root_of(path) not in unplugged_roots}:
            with self._cache.writing():
                self._cache.remove(gone)
                if set(map(names.session_id, gone)) - set(map(names.session_id, self._cache.files)):
                    self._cache.ask_for_scrubbing()

    def _erase_private_sessions(self) -> None:
        if not self._cache.is_temporary and any(map(self.private.has, self._cache.files)):
            try:
                cache.erase_from(self._file, self.private.ids)
            except OSError as error:
                self._complain(f"the index still holds an excluded or forgotten session: {explain(error)}")
            with self._cache.reading():
                self._take_stock()

    def _read(self, paths: set[str], progress: Progress, *, may_cache: bool) -> None:
        sessions: deque[dict[str, Contents]] = deque()

        def save() -> None:
            ready = [sessions.popleft() for _ in range(len(sessions))]
            self._save({path: read for copies in ready for path, read in copies.items()}, may_cache=may_cache)

        def report(done: int, total: int) -> None:
            save()  # So a build that is interrupted keeps nearly all its work.
            progress(done, total)

        def bookmark_of(path: str) -> bytes | None:
            with self._lock, self._cache_may_fail(), self._cache.reading():
                return self._cache.bookmark(path) if may_cache else None
            return None

        unread = {path: self._found[path] for path in paths if path in self._found}
        readers.read_all(self._config, unread, bookmark_of, sessions.append, self._complain, report)
        save()

    def _save(self, read: dict[str, Contents], *, may_cache: bool) -> None:
        with self._lock:
            self.private.note_excluded({path: contents.facts for path, contents in read.items()})
            if may_cache and not all(map(self.private.has, read)):
                with self._cache_may_fail(), self._cache.writing():
                    # `forget` notes a session, and then needs this lock to erase it. So none slips in.
                    if self.private.note_forgotten():
                        self._add(self._cache, {p: c for p, c in read.items() if not self.private.has(p)})
            with self._cache_may_fail(), self._temporary.writing():
                self._add(self._temporary, {p: c for p, c in read.items() if p not in self._database_of})
            self._lost = (self._lost | read.keys()) - self._database_of.keys()

    def _add(self, db: Database, read: dict[str, Contents]) -> None:
        self._database_of |= {path: db for path, contents in read.items() if db.add(path, contents)}

    def _ask(self, question: Callable[[], _T]) -> _T:
        """Asks, after reading again any file that has gone missing from the cache."""
        may_cache = True
        while True:
            with self._lock:
                with self._cache_may_fail(), self._cache.reading():
                    if self._cache.was_changed_by_others:
                        self._take_stock()
                    if not self._lost:
                        return question()
                lost, self._lost = self._lost, set()
            self._read(lost, no_progress, may_cache=may_cache)
            may_cache = False  # Otherwise two commands could undo each other's work for ever.

    @contextmanager
    def _cache_may_fail(self) -> Iterator[None]:
        """A damaged cache is made anew, once. After any other failure, a temporary one takes its place."""
        try:
            yield
        except FAULTS as error:
            if self._is_closed:  # A thread has outlived the command, and nothing is wrong with the cache.
                raise InterruptedError from error
            if self._cache.is_temporary:
                advice = "Check that $TMPDIR has room."
                raise OSError(f"cannot keep a temporary index ({error}). {advice}") from error
            self._cache.close()
            self._cache = cache.replacement(self._file, error) if self._may_make_anew else Database(None)
            self._may_make_anew = False
            self._take_stock()
