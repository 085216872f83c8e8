"""Notices when the state folder is deleted under the daemon, and puts back what it held."""

from contextlib import suppress
from pathlib import Path

from donewatch.common import files
from donewatch.common.places import make_private_folder, open_private
from donewatch.kept.store import database, ignore_before

# On macOS the folder also holds the config and the archive, which are not the daemon's to put back.
_SMALL_FILES = (ignore_before.NAME, "archives/*", "note-folders/*")


class StateFolder:
    """The open connection still has the database. The state's other files are tiny, and are kept here."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = str(path)
        self._stamp: int | None = None
        self._small_files: dict[Path, bytes] = {}

    def has_changed(self) -> bool:
        """Whether a file was added to the folder or removed from it since the last call."""
        before, self._stamp = self._stamp, files.stamp_of(self._name)
        return before != self._stamp or before is None

    def remember_small_files(self) -> None:
        """Some say that an archive has been used. Without them, it could be made on the wrong disk."""
        with suppress(OSError):
            paths = (path for pattern in _SMALL_FILES for path in self._path.glob(pattern))
            found = {path: path.read_bytes() for path in paths if path.is_file()}
            if (self._path / database.NAME).exists():  # Otherwise the folder is being deleted.
                self._small_files = found

    def restore_small_files(self) -> None:
        for path, data in self._small_files.items():
            make_private_folder(path.parent)
            with suppress(FileExistsError), open(path, "xb", opener=open_private) as file:
                file.write(data)
