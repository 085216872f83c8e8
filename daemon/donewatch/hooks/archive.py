"""The `archive` hook: keeps a copy of the session, in Claude Code's own layout."""

import sys
import zlib
from pathlib import Path

from donewatch import places
from donewatch.archive import Archive
from donewatch.hooks import keys
from donewatch.hooks.base import Hook, Job, Result

_ATTEMPTS_IN_A_DAY = 100


class ArchiveHook(Hook, frozen=True, kw_only=True):
    type = "archive"
    keeps_copy = True

    path: keys.OptionalPath = None
    on: keys.Events = ("settled", "closed")
    retries: keys.Retries = sys.maxsize

    @property
    def archive(self) -> Archive:
        return Archive(Path(self.path) if self.path else places.default_archive())

    def writes_to(self) -> Path:
        return self.archive.projects

    def run(self, job: Job) -> Result:
        archive, source = self.archive, Path(job.event.transcript)
        # If a folder that was used before is missing, its disk may be unplugged. Creating it again would
        # put the copies under the empty mount point, on the wrong disk.
        used = job.state / "archives" / f"{zlib.crc32(bytes(archive.folder)):08x}"
        if self.path and used.exists() and not archive.projects.is_dir():
            return Result("failed", f"{archive.projects} is gone: plug its disk in, or create it again")
        try:
            outcome = archive.add(source, job.abort)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped during the copy")
        if outcome is None:
            return self._result_for_missing_source(source, job)
        if job.event.trigger == "test":
            archive.remove_sample(source)
            return Result("ok", f"copied to {archive.folder}, and removed again")
        places.make_private_folder(used.parent)
        used.touch(0o600)
        return Result("ok", outcome)

    def _result_for_missing_source(self, source: Path, job: Job) -> Result:
        if job.was_there and job.attempt < _ATTEMPTS_IN_A_DAY:
            return Result("failed", "the transcript moved just as its copy began")
        project = source.parent
        is_unmounted = not project.exists() and (project.is_symlink() or not project.parent.exists())
        if is_unmounted and job.attempt < _ATTEMPTS_IN_A_DAY:
            return Result("failed", f"the transcript's folder {project} is missing; is its disk unplugged?")
        if self.archive.copies(source.stem):
            return Result("skipped", "the transcript is gone; its earlier copy stays")
        return Result("failed", "the transcript was gone before any copy was made", then="give up")
