"""The index, which makes a search cost what the conversations weigh, and not what the transcripts do.

It has two databases of one form. The cache lasts. The temporary one takes what must not be kept, which is the
text of excluded and forgotten sessions, and takes all the rest too if the cache cannot be used.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.threads import Progress
from donewatch.claude import folders, names
from donewatch.claude.entries import TOO_LONG
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.errors import explain
from donewatch.search import cache, readers
from donewatch.search.contents import Contents
from donewatch.search.database import FAULTS, Database
from donewatch.search.private import PrivateSessions

_T = TypeVar("_T")
_Row = TypeVar("_Row", bound=tuple[str, *tuple[object, ...]])


class Index:
    """Several threads may use it. While `update` runs, the others see the files that are read so far."""

    def __init__(self, config: Config, state: Path, complain: Complain) -> None:
        self._config, self._complain = config, complain
        self._lock = threading.RLock()
        self._private = PrivateSessions(config, state)
        self._file = cache.file_for(config)
        self._cache, self._temporary = cache.connect(self._file), Database(None)
        self._may_make_anew, self._is_closed = True, False
        self._found: Found = {}
        self._listed_at = time.time()
        self._holders: dict[str, Database] = {}
        """For each file that was found, the database that has it as it is."""
        self._unread: set[str] = set()
        """The files that are in neither database, and that no thread is reading yet."""

    def update(self, found: Found, unplugged: Iterable[Path], progress: Progress) -> None:
        """Reads what is new, and drops what is gone, unless that lies in an archive which is `unplugged`."""
        with self._lock:
            self._found, self._listed_at, self._holders = found, time.time(), {}
            self._private.start_again()
            with self._cache_may_fail():
                self._drop_what_is_gone({str(folders.root_in(folder)) for folder in unplugged})
                for db in self._databases:
                    self._private.note_excluded(db.files)
                    self._hold(db, (path for path in db.files if self._has_as_it_is(db, path)))
                self._erase_private_sessions()
            self._unread = found.keys() - self._holders.keys()
            unread = self._take_unread()  # No other thread may take these, or this would return too soon.
        self._read(unread, progress, may_cache=True)
        with self._lock, self._cache_may_fail():
            if self._cache:
                self._cache.scrub()

    def has(self, path: str) -> bool:
        return path in self._holders

    def about_file(self, path: str, question: Callable[[Database], _T]) -> _T | None:
        """Asks the database that has the file. None if the file could not be read."""
        return self._ask(lambda: question(db) if (db := self._holders.get(path)) else None)

    def about_all(self, question: Callable[[Database], Iterable[_Row]]) -> list[_Row]:
        """Asks both databases for rows that begin with a path, and drops the rows of outdated files."""
        return self._ask(
            lambda: [row for db in self._databases for row in question(db) if self._holders.get(row[0]) is db]
        )

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for db in self._databases:
                db.close()

    @property
    def _databases(self) -> list[Database]:
        return [self._temporary, self._cache] if self._cache else [self._temporary]

    def _has_as_it_is(self, db: Database, path: str) -> bool:
        """It has if the file has not changed since it was read, or was read after this command found it."""
        facts, status = db.files.get(path), self._found.get(path)
        if facts is None or status is None:
            return False
        return facts.stamp == files.stamp(status) or self._listed_at < facts.read_at < time.time()

    def _hold(self, db: Database, paths: Iterable[str]) -> None:
        for path in paths:
            self._holders[path] = db
            if db.files[path].lacks_text:
                self._complain(
                    f"{path}: a line that may match is {TOO_LONG}, and its long texts are not searched"
                )

    def _release(self, paths: Collection[str]) -> None:
        """Notes that the cache no longer has these files, so that they are read again."""
        for path in paths:
            del self._holders[path]
        self._unread.update(paths)

    def _cached_paths(self) -> list[str]:
        return [path for path, db in self._holders.items() if db is not self._temporary]

    def _drop_what_is_gone(self, unplugged_roots: set[str]) -> None:
        if not self._cache:
            return
        with self._cache.reading():
            self._cache.was_changed_by_others = False  # Every file is about to be compared anyway.
            missing = self._cache.files.keys() - self._found.keys()
        if gone := {path for path in missing if folders.root_of(path) not in unplugged_roots}:
            with self._cache.writing():
                self._cache.remove(gone)
                if set(map(names.session_id, gone)) - set(map(names.session_id, self._cache.files)):
                    self._cache.ask_for_scrubbing()

    def _erase_private_sessions(self) -> None:
        if not (self._cache and any(map(self._private.has, self._cache.files))):
            return
        self._release([*filter(self._private.has, self._cached_paths())])
        try:
            cache.erase_from(self._file, self._private.ids)
        except OSError as error:
            self._complain(f"the index still holds an excluded or forgotten session: {explain(error)}")
        with self._cache.reading():
            self._release_what_others_changed(self._cache)

    def _read(self, unread: Found, progress: Progress, *, may_cache: bool) -> None:
        """There is a further round if the cache has failed or changed, since more must then be read."""
        sessions: deque[dict[str, Contents]] = deque()

        def save() -> None:
            ready = [sessions.popleft() for _ in range(len(sessions))]
            self._save({path: read for copies in ready for path, read in copies.items()}, may_cache=may_cache)

        def report(done: int, total: int) -> None:
            save()  # So a build that is interrupted keeps nearly all its work.
            progress(done, total)

        may_continue = may_cache
        while unread:
            bookmark_of = self._bookmark_of if may_continue else lambda _: None
            readers.read_all(self._config, unread, bookmark_of, sessions.append, self._complain, report)
            save()
            with self._lock, self._cache_may_fail():
                self._erase_private_sessions()
            unread, may_continue = self._take_unread(), False

    def _take_unread(self) -> Found:
        with self._lock:
            paths, self._unread = self._unread, set()
            return {path: self._found[path] for path in paths if path in self._found}

    def _bookmark_of(self, path: str) -> bytes | None:
        with self._lock, self._cache_may_fail():
            if self._cache and path in self._cache.files:
                with self._cache.reading():
                    return self._cache.bookmark(path)
        return None

    def _save(self, read: dict[str, Contents], *, may_cache: bool) -> None:
        with self._lock:
            self._private.note_excluded({path: contents.facts for path, contents in read.items()})
            with self._cache_may_fail():
                if self._cache and may_cache and not all(map(self._private.has, read)):
                    with self._cache.writing():
                        # `forget` notes a session, and then needs this lock to erase it. So none slips in.
                        if self._private.note_forgotten():
                            self._add(
                                self._cache, {p: c for p, c in read.items() if not self._private.has(p)}
                            )
            with self._cache_may_fail(), self._temporary.writing():
                self._add(self._temporary, {p: c for p, c in read.items() if p not in self._holders})
            self._unread = (self._unread | read.keys()) - self._holders.keys()

    def _add(self, db: Database, read: dict[str, Contents]) -> None:
        self._hold(db, [path for path, contents in read.items() if db.add(path, contents)])

    def _ask(self, question: Callable[[], _T]) -> _T:
        """Asks, after reading again any file that has gone missing from the cache."""
        may_cache = True
        while True:
            with self._lock, self._cache_may_fail(), (self._cache or self._temporary).reading():
                if self._cache:
                    self._release_what_others_changed(self._cache)
                if not self._unread:
                    return question()
            self._read(self._take_unread(), lambda _done, _total: None, may_cache=may_cache)
            may_cache = False  # Otherwise two commands could undo each other's work for ever.

    def _release_what_others_changed(self, db: Database) -> None:
        if db.was_changed_by_others:
            db.was_changed_by_others = False
            self._release([path for path in self._cached_paths() if not self._has_as_it_is(db, path)])

    @contextmanager
    def _cache_may_fail(self) -> Iterator[None]:
        """A damaged cache is made anew, once. After any other failure the command goes on without it."""
        try:
            yield
        except FAULTS as error:
            if self._is_closed:  # A thread has outlived the command, and nothing is wrong with the cache.
                raise InterruptedError from error
            if not self._cache:
                advice = "Check that $TMPDIR has room."
                raise OSError(f"cannot keep a temporary index ({error}). {advice}") from error
            self._cache.close()
            self._release(self._cached_paths())
            self._cache = cache.replacement(self._file, error) if self._may_make_anew else None
            self._may_make_anew = False
