"""An archive: a folder of plain copies of sessions, in Claude Code's own layout.

This file reads an archive. `writer` adds to one, and `comparing` checks one.
`claude/session_files.py` lists what there is to copy.
"""

import os
from pathlib import Path
from typing import NamedTuple

from donewatch.claude import agent_files, folders, names
from donewatch.claude.project_search import ProjectSearch, everywhere
from donewatch.kept.archive import copy_names


class Archive(NamedTuple):
    folder: Path

    @property
    def projects(self) -> Path:
        return folders.root_in(self.folder)

    def project_folders(self) -> list[str]:
        """Raises `OSError` if the archive is missing or cannot be read."""
        return sorted(entry.path for entry in folders.project_folders(str(self.projects)))

    def current_copies(self, name: str, search: ProjectSearch = everywhere) -> list[Path]:
        """The copies that have a transcript's own name. It looks in each folder that `search` gives."""
        paths = (f"{project}/{name}" for project in search(str(self.projects), name))
        return [Path(path) for path in paths if os.path.isfile(path)]

    def everything_of(self, session_id: str) -> list[Path]:
        """Every file and side folder that holds a part of a session, whether it is current or not."""
        found: list[Path] = []
        transcript_names = {names.transcript_name(session_id)}
        for project in map(Path, self.project_folders()):
            own = [name for name in os.listdir(project) if names.session_id(name) == session_id]
            transcript_names.update(own)
            found += [project / name for name in own] + agent_files.files_of(project, session_id)
        leftovers = (self.projects / copy_names.temporary(name) for name in transcript_names)
        return sorted([*found, *filter(os.path.lexists, leftovers)])
