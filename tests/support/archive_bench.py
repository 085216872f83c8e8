"""One session and an archive hook that a test runs by hand. The archive's disk can be unplugged."""

from donewatch.hooks.archive import ArchiveHook
from tests.support import jobs
from tests.support.home import tree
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
        return jobs.job(self.folder, transcript=str(self.transcript))._replace(session_is_free=free)

    def copy(self, *, free=True):
        return jobs.copy(self.hook, self.job(free=free))

    def is_current(self):
        return jobs.is_whole(self.hook, self.folder, self.transcript)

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
