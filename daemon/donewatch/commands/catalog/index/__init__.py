"""The index, which makes a search cost what the conversations weigh, and not what the transcripts do.

It has two databases of one form. The cache lasts. The temporary one takes what must not be kept, which is the
text of excluded and forgotten sessions, and takes all the rest too if the cache cannot be used.
"""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from donewatch import __version__
from donewatch.claude import folders, names
from donewatch.claude.entries import TOO_LONG
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.index import contents, database, readers
from donewatch.commands.catalog.index.contents import Contents
from donewatch.commands.catalog.index.database import Database
from donewatch.commands.catalog.stored import Summary
from donewatch.commands.catalog.threads import Progress
from donewatch.commands.catalog.word import Word
from donewatch.common import files, places
from donewatch.common.errors import NewerStateError
from donewatch.config import Config
from donewatch.kept.store import Store

_FILES = "index-*"
# A damaged row can give a value of any type, or bytes that are no text.
_FAULTS = (sqlite3.Error, TypeError, UnicodeDecodeError)
_OUT_OF_REACH = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
)

_T = TypeVar("_T")


class Index:
    """Several threads may use it. While `update` runs, the others see the files that are read so far."""

    def __init__(self, config: Config, state: Path, complain: Complain) -> None:
        self._config, self._state, self._complain = config, state, complain
        self._lock = threading.RLock()
        self._temporary = Database(None)
        self._may_make_anew, self._is_closed = True, False
        self._cache = self._open_cache()
        self._found: Found = {}
        self._unplugged: set[str] = set()
        self._where: dict[str, Database] = {}
        """The database that holds each file as it is now."""
        self._private: set[str] = set()
        """The ids of the sessions that are excluded or forgotten."""

    def update(self, found: Found, unplugged: Iterable[Path], progress: Progress) -> None:
        """Reads what is new, and drops what is gone, unless that lies in an archive which is `unplugged`."""
        with self._lock:
            self._found, self._unplugged = found, {str(folders.root_in(folder)) for folder in unplugged}
        self._fill(progress)

    def has(self, path: str) -> bool:
        return path in self._where

    def summary(self, path: str) -> Summary | None:
        return self._surely(lambda: db.summary(path) if (db := self._where.get(path)) else None)

    def words_in_files(self, words: Sequence[Word], *, with_tool_calls: bool) -> dict[str, set[bytes]]:
        """For each file that holds any of the words, the folded ones that it does."""

        def scan() -> dict[str, set[bytes]]:
            needles, matches = [contents.encode(word.folded) for word in words], dict[str, set[bytes]]()
            for db in {self._cache, self._temporary}:
                for path, word in db.matches(needles, with_tool_calls=with_tool_calls):
                    if self._where.get(path) is db:
                        matches.setdefault(path, set()).add(word)
            return matches

        return self._surely(scan)

    def message_with(self, path: str, word: Word, *, with_tool_calls: bool) -> str | None:
        """The first message in a file that holds the word, else its title or a tool call that does."""

        def piece() -> str | None:
            db, needle = self._where.get(path), contents.encode(word.folded)
            return db.piece_with(path, needle, with_tool_calls=with_tool_calls) if db else None

        return next(filter(word.is_in, (self._surely(piece) or "").split(contents.SEPARATOR)), None)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for db in {self._cache, self._temporary}:
                with suppress(sqlite3.Error):
                    db.commit()
                db.close()

    def _surely(self, look: Callable[[], _T]) -> _T:
        """If the cache fails, its files are read again, and the look is repeated."""
        while True:
            with self._lock:
                try:
                    return look()
                except _FAULTS as error:
                    self._give_up_cache(error)
            self._fill(lambda _done, _total: None)

    def _fill(self, progress: Progress) -> None:
        """A second round is needed if the cache has failed, or a session has turned out to be excluded."""
        while True:
            with self._lock:
                try:
                    cache, unread = self._cache, self._sort_out()
                except _FAULTS as error:
                    self._give_up_cache(error)
                    continue
                private_before = len(self._private)
            readers.read_all(self._config, unread, self._take, self._complain, progress)
            with self._lock:
                try:
                    self._cache.commit()
                except _FAULTS as error:
                    self._give_up_cache(error)
                if self._cache is cache and len(self._private) == private_before:
                    return

    def _sort_out(self) -> dict[str, int]:
        """Drops from the cache what must not be in it, and gives the sizes of the files to read."""
        self._private |= _forgotten(self._state) | self._cache.excluded_sessions()
        self._where, unwanted = {}, []
        for db in dict.fromkeys((self._cache, self._temporary)):
            for path, known in db.files().items():
                status, is_cached = self._found.get(path), db is not self._temporary
                if is_cached and self._private and names.session_id(path) in self._private:
                    unwanted.append(path)
                elif status and known.stamp == files.stamp(status):
                    self._note(path, db, lacks_text=known.lacks_text)
                elif is_cached and (status or folders.root_of(path) not in self._unplugged):
                    unwanted.append(path)
        self._cache.remove(unwanted)
        self._cache.commit()
        unread = [path for path in self._found if path not in self._where]
        unread.sort(key=lambda path: -self._found[path].st_mtime)  # `browse` shows the newest first.
        return {path: self._found[path].st_size for path in unread}

    def _take(self, path: str, found: Contents) -> None:
        with self._lock:
            session_id, status = names.session_id(path), self._found[path]
            # A file that has only just changed can change again and keep its stamp.
            is_settled = abs(time.time() - status.st_ctime) > 2 * files.CLOCK_GRAIN
            try:
                if found.is_excluded and session_id not in self._private:
                    self._private.add(session_id)
                    self._cache.note_excluded(session_id)
                db = self._cache if is_settled and session_id not in self._private else self._temporary
                db.add(path, files.stamp(status), found)
                self._note(path, db, lacks_text=found.lacks_text)
            except _FAULTS as error:
                self._give_up_cache(error)

    def _note(self, path: str, db: Database, *, lacks_text: bool) -> None:
        self._where[path] = db
        if lacks_text:
            self._complain(
                f"{path}: a line that may match is {TOO_LONG}, and its long texts are not searched"
            )

    def _open_cache(self) -> Database:
        """The file's name stands for all that its contents depend on. Any other index is out of date."""
        config = self._config
        settings = (
            __version__,
            database.FORMAT,
            config.commands,
            config.exclude,
            config.roots,
            config.archives(),
        )
        self._file = (
            places.cache_folder() / f"index-{hashlib.sha256(ascii(settings).encode()).hexdigest()[:16]}.db"
        )
        try:
            _remove(
                path for path in self._file.parent.glob(_FILES) if not path.name.startswith(self._file.name)
            )
            return Database(self._file)
        except (*_FAULTS, OSError) as error:
            return self._replacement(error)

    def _give_up_cache(self, error: Exception) -> None:
        if self._is_closed:  # A thread has outlived the command, and there is nothing wrong with the cache.
            raise InterruptedError from error
        if self._cache is self._temporary:
            raise OSError(f"cannot keep a temporary index ({error}). Check that $TMPDIR has room.") from error
        self._cache.close()
        self._where = {path: db for path, db in self._where.items() if db is self._temporary}
        self._cache = self._replacement(error)

    def _replacement(self, error: Exception) -> Database:
        """A cache that is locked, or on a full or read-only disk, is left alone. Any other is made anew."""
        is_sound = isinstance(error, OSError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUT_OF_REACH
        if self._may_make_anew and not is_sound:
            self._may_make_anew = False
            with suppress(OSError):
                _remove(self._file.parent.glob(_FILES))
                return self._open_cache()
        return self._temporary


def erase(session_id: str) -> None:
    """For `forget`. An index in which that fails is removed whole. It raises `OSError` if that fails too."""
    for file in places.cache_folder().glob(f"{_FILES}.db"):
        try:
            with closing(Database(file)) as db:
                db.erase(session_id)
        except _FAULTS:
            _remove(file.parent.glob(f"{file.name}*"))


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)


def _forgotten(state: Path) -> set[str]:
    with suppress(sqlite3.Error, OSError, NewerStateError), Store.reading(state) as store:
        return store.ledger.all_forgotten()
    return set()
