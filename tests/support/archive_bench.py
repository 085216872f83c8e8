"""One session and an archive hook that a test runs by hand. The archive's disk can be unplugged."""

import threading

from donewatch.hooks.archive import ArchiveHook
from tests.support.home import tree
from tests.support.jobs import job
from tests.support.records import append, line


def agent_record(session_id, text="work"):
    return line({"isSidechain": True, "sessionId": session_id, "type": "user", "message": {"content": text}})


class ArchiveBench:
    def __init__(self, folder):
        self.folder, self.state = folder, folder / "state"
        self.mount_point, self.unplugged = folder / "disk", folder / "unplugged"
        self.mount_point.mkdir(parents=True)
        self.hook = ArchiveHook(path=str(self.mount_point))
        self.transcript = append(folder / "projects/-shop/s.jsonl", b"one\n")

    @property
    def projects(self):
        """The archive's `projects` folder on its real disk, whether that is plugged in or not."""
        return (self.unplugged if self.unplugged.exists() else self.mount_point) / "projects"

    @property
    def side_folder(self):
        return self.transcript.with_suffix("")

    def job(self, *, free=True):
        return job(self.folder, transcript=str(self.transcript))._replace(session_is_free=free)

    def copy(self, *, free=True):
        return self.hook.run(self.job(free=free))

    def is_current(self):
        """What the guard asks before a closed script."""
        try:
            return self.hook.has_current_copy(self.transcript, self.state, threading.Event())
        except OSError:
            return False

    def kept(self):
        return tree(self.projects)

    def already_holds(self, files):
        for name, data in files.items():
            append(self.projects / name, data)

    def move_to(self, project, *, with_side_folder=True):
        moved = self.folder / "projects" / project / self.transcript.name
        moved.parent.mkdir(exist_ok=True)
        if with_side_folder and self.side_folder.exists() and not moved.with_suffix("").exists():
            self.side_folder.rename(moved.with_suffix(""))
        self.transcript = self.transcript.rename(moved)

    def unplug(self):
        if not self.unplugged.exists():
            self.mount_point.rename(self.unplugged)
            self.mount_point.mkdir()

    def plug_in(self):
        if self.unplugged.exists():
            self.mount_point.rmdir()  # This fails if anything was written to the wrong disk.
            self.unplugged.rename(self.mount_point)
