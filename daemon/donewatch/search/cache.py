"""The index's file in the cache folder: its name, and how it is opened, replaced and erased."""

import hashlib
import os
import sqlite3
import stat
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from pathlib import Path

from donewatch import __version__
from donewatch.claude import names
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.search import database
from donewatch.search.database import FAULTS, Database

_PREFIX = "index-"
_NO_DAMAGE = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
)


def file_for(config: Config) -> Path:
    """The name stands for all that decides what is kept of a transcript. Any other index is out of date."""
    versions = __version__, database.FORMAT, unicodedata.unidata_version
    digest = hashlib.sha256(ascii((versions, sorted(config.commands))).encode()).hexdigest()
    return places.cache_folder() / f"{_PREFIX}{digest[:16]}.db"


def connect(file: Path) -> Database:
    """Removes every other index, and opens or makes this one. Failing that, it gives a temporary one."""
    try:
        _remove(path for path in file.parent.glob(f"{_PREFIX}*") if not path.name.startswith(file.name))
        return _open(file)
    except (*FAULTS, OSError) as error:
        return replacement(file, error)


def replacement(file: Path, error: Exception) -> Database:
    """An empty cache for a damaged one. One that is locked, or on a full or read-only disk, is left alone."""
    if not (isinstance(error, OSError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_DAMAGE):
        with suppress(*FAULTS, OSError):
            _remove_with_journal(file)
            return _open(file)
    return Database(None)


def erase(session_ids: Collection[str]) -> None:
    """For `forget`. Raises `OSError` if text of the sessions may remain."""
    with suppress(FileNotFoundError, NotADirectoryError):
        # Unlike `glob`, this does not take a folder that cannot be read for an empty one.
        paths = [path for path in places.cache_folder().iterdir() if path.name.startswith(_PREFIX)]
        for file in {path.with_suffix(".db") for path in paths}:
            erase_from(file, session_ids)


def erase_from(file: Path, session_ids: Collection[str]) -> None:
    """An index in which that fails is removed whole. Raises `OSError` if that fails too."""
    try:
        with closing(_open(file)) as db:
            with db.writing():
                db.check()  # Damage could hide a file of theirs.
                if paths := [path for path in db.files if names.session_id(path) in session_ids]:
                    db.remove(paths)
                    db.ask_for_scrubbing()
            db.scrub()
    except (*FAULTS, OSError):
        _remove_with_journal(file)


def _open(file: Path) -> Database:
    places.make_private_folder(file.parent)
    if not file.exists():  # Closing a descriptor of an open database would drop SQLite's locks on it.
        os.close(places.open_private(str(file), os.O_CREAT | os.O_WRONLY))
    for path in (file.parent, file):  # Another program may have made them, as from a backup.
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)
    return Database(file)


def _remove_with_journal(file: Path) -> None:
    _remove(file.parent.glob(f"{file.name}*"))


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        path.unlink(missing_ok=True)
