"""The index, which makes a search cost what the conversations weigh, and not what the transcripts do.

It has two databases of one form. The cache lasts. The temporary one takes what must not be kept, which is the
text of excluded and forgotten sessions, and takes all the rest too if the cache cannot be used.
"""

import functools
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from donewatch.catalog import keeping
from donewatch.catalog.finder import Complain, Found
from donewatch.catalog.outlines import Summary
from donewatch.catalog.threads import Progress
from donewatch.claude import folders, names
from donewatch.claude.entries import TOO_LONG
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.errors import NewerStateError, explain
from donewatch.search import cache, contents, readers
from donewatch.search.contents import Contents, FileFacts
from donewatch.search.database import FAULTS, Database
from donewatch.search.word import Word
from donewatch.sessions.exclusion import is_excluded
from donewatch.state.store import Store

_T = TypeVar("_T")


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
        self._where: dict[str, Database] = {}
        """The database that holds each file as it was found."""
        self._unread: set[str] = set()
        """The files that are in neither database, and that no thread is reading yet."""

    def update(self, found: Found, unplugged: Iterable[Path], progress: Progress) -> None:
        """Reads what is new, and drops what is gone, unless that lies in an archive which is `unplugged`."""
        with self._lock:
            self._found, self._where = found, {}
            try:
                self._compare_with_files({str(folders.root_in(folder)) for folder in unplugged})
            except FAULTS as error:
                self._give_up_cache(error)
            self._unread = found.keys() - self._where.keys()
        self._read_missing_files(progress, may_cache=True)

    def has(self, path: str) -> bool:
        return path in self._where

    def summary(self, path: str) -> Summary | None:
        return self._query(lambda: db.summary(path) if (db := self._where.get(path)) else None)

    def words_in_files(self, words: Sequence[Word], *, with_tool_calls: bool) -> dict[str, set[bytes]]:
        """For each file that holds any of the words, the folded ones that it does."""
        needles = [contents.encode(word.folded) for word in words]
        return self._query(
            lambda: {
                path: words_found
                for db in self._databases
                for path, words_found in db.words_in_files(needles, with_tool_calls=with_tool_calls).items()
                if self._where.get(path) is db
            }
        )

    def message_with(self, path: str, word: Word, *, with_tool_calls: bool) -> str | None:
        """The first message in a file that holds the word, else its title or a tool call that does."""

        def chunk() -> str | None:
            db, needle = self._where.get(path), contents.encode(word.folded)
            return db.chunk_with(path, needle, with_tool_calls=with_tool_calls) if db else None

        return next(filter(word.is_in, (self._query(chunk) or "").split(contents.SEPARATOR)), None)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for db in self._databases:
                db.close()

    @property
    def _databases(self) -> list[Database]:
        return [self._cache, self._temporary] if self._cache else [self._temporary]

    def _compare_with_files(self, unplugged_roots: set[str]) -> None:
        """Notes which files the databases hold as they are now, and drops what must not be in them."""
        entries = {db: db.files() for db in self._databases}
        self._private.start_again()
        for known in entries.values():
            self._private.note_excluded(known)
        for db, known in entries.items():
            outdated = []
            for path, facts in known.items():
                if path not in self._found:
                    if folders.root_of(path) not in unplugged_roots:
                        outdated.append(path)
                elif facts.stamp != files.stamp(self._found[path]) or (
                    db is self._cache and self._private.has(path)
                ):
                    outdated.append(path)
                else:
                    self._mark_held(path, db, lacks_text=facts.lacks_text)
            db.remove(outdated)
        self._erase_private_sessions()

    def _read_missing_files(self, progress: Progress, *, may_cache: bool) -> None:
        """There is a further round if the cache has failed, since its files must then be read too."""
        sessions: deque[dict[str, Contents]] = deque()

        def save() -> None:
            ready = [sessions.popleft() for _ in range(len(sessions))]
            self._save({path: read for copies in ready for path, read in copies.items()}, may_cache=may_cache)

        def report(done: int, total: int) -> None:
            save()  # So a build that is interrupted keeps nearly all its work.
            progress(done, total)

        while unread := self._take_unread():
            readers.read_all(self._config, unread, sessions.append, self._complain, report)
            save()
            with self._lock:
                try:
                    self._erase_private_sessions()
                except FAULTS as error:
                    self._give_up_cache(error)

    def _take_unread(self) -> Found:
        with self._lock:
            paths, self._unread = self._unread, set()
            return {path: self._found[path] for path in paths}

    def _save(self, read: dict[str, Contents], *, may_cache: bool) -> None:
        with self._lock:
            self._private.note_excluded({path: file.facts for path, file in read.items()})
            try:
                cached = self._add_to_cache(read) if may_cache else {}
                if rest := {path: file for path, file in read.items() if path not in cached}:
                    with self._temporary.writing():
                        self._add(self._temporary, rest)
            except FAULTS as error:
                self._unread |= read.keys() & self._found.keys()
                self._give_up_cache(error)

    def _add_to_cache(self, read: dict[str, Contents]) -> dict[str, Contents]:
        """Returns the files that it has added."""

        def allowed() -> dict[str, Contents]:
            return {p: file for p, file in read.items() if file.facts.stamp and not self._private.has(p)}

        if not (self._cache and allowed()):
            return {}
        with self._cache.writing():
            # `forget` notes a session first, and then needs this lock to erase it. So none slips through.
            added = allowed() if self._private.note_forgotten() else {}
            self._add(self._cache, added)
        return added

    def _add(self, db: Database, read: dict[str, Contents]) -> None:
        for path, file in read.items():
            db.add(path, file)
            self._mark_held(path, db, lacks_text=file.facts.lacks_text)

    def _mark_held(self, path: str, db: Database, *, lacks_text: bool) -> None:
        self._where[path] = db
        if lacks_text:
            self._complain(
                f"{path}: a line that may match is {TOO_LONG}, and its long texts are not searched"
            )

    def _erase_private_sessions(self) -> None:
        if self._cache and (session_ids := self._cache.ever_added(self._private.ids)):
            self._mark_uncached(
                path for path in self._cached_paths() if names.session_id(path) in session_ids
            )
            try:
                cache.erase_from(self._file, session_ids)
            except OSError as error:
                self._complain(f"the index still holds an excluded or forgotten session: {explain(error)}")

    def _query(self, query: Callable[[], _T]) -> _T:
        """Runs the query, after reading again any file that has gone missing from the cache."""
        may_cache = True
        while True:
            with self._lock:
                try:
                    if not self._cache:
                        return query()
                    with self._cache.reading():
                        if not self._mark_uncached(self._changed_by_others(self._cache)):
                            return query()
                except FAULTS as error:
                    self._give_up_cache(error)
            self._read_missing_files(lambda _done, _total: None, may_cache=may_cache)
            may_cache = False  # Otherwise two commands could undo each other's work for ever.

    def _changed_by_others(self, db: Database) -> list[str]:
        if not db.has_changed():
            return []
        stamps = {path: facts.stamp for path, facts in db.files().items()}
        current = {path: files.stamp(status) for path, status in self._found.items()}
        return [path for path in self._cached_paths() if stamps.get(path) != current.get(path)]

    def _cached_paths(self) -> list[str]:
        return [path for path, db in self._where.items() if db is not self._temporary]

    def _mark_uncached(self, paths: Iterable[str]) -> bool:
        """Notes that the cache no longer has these files. Returns whether there were any."""
        lost = set(paths)
        for path in lost:
            del self._where[path]
        self._unread |= lost & self._found.keys()
        return bool(lost)

    def _give_up_cache(self, error: Exception) -> None:
        """A damaged cache is made anew, once. After any other failure the command goes on without it."""
        if self._is_closed:  # A thread has outlived the command, and there is nothing wrong with the cache.
            raise InterruptedError from error
        if not self._cache:
            raise OSError(f"cannot keep a temporary index ({error}). Check that $TMPDIR has room.") from error
        self._cache.close()
        self._mark_uncached(self._cached_paths())
        self._cache = cache.replacement(self._file, error) if self._may_make_anew else None
        self._may_make_anew = False


class _Directories(NamedTuple):
    directories: tuple[str, ...]


class PrivateSessions:
    """The sessions of which the cache must hold no text: the excluded and the forgotten."""

    def __init__(self, config: Config, state: Path) -> None:
        self.ids: set[str] = set()
        self._config, exclude = config, config.exclude
        self._exclude, self._state = exclude, state
        self._is_excluded = functools.cache(lambda used: is_excluded(exclude, _Directories(used)))

    def has(self, path: str) -> bool:
        return bool(self.ids) and names.session_id(path) in self.ids

    def start_again(self) -> None:
        """A new marker brings a forgotten session back, and a symlink can change what `exclude` covers."""
        self.ids = set()
        self._is_excluded.cache_clear()
        self.note_forgotten(asks_archives=True)

    def note_excluded(self, known: dict[str, FileFacts]) -> None:
        """One excluded file makes every copy of its session private."""
        if self._exclude:
            excluded = (path for path, facts in known.items() if self._is_excluded(facts.directories))
            self.ids.update(map(names.session_id, excluded))

    def note_forgotten(self, *, asks_archives: bool = False) -> bool:
        """Returns False if the state cannot be read. Then any session may be a forgotten one."""
        try:
            with Store.reading(self._state) as store:
                known = (
                    keeping.forgettings(self._config, store)
                    if asks_archives
                    else store.ledger.all_forgettings()
                )
            self.ids.update(id_ for id_, forgetting in known.items() if forgetting.is_in_force())
        except (sqlite3.Error, OSError, NewerStateError):
            return False
        return True
