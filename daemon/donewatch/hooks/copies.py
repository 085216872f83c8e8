"""What a hook that keeps a copy does if its folder or the transcript is missing."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from donewatch.disk import copying, mounts, places
from donewatch.hooks.base import Job, Result

NOTHING_TO_UPDATE = Result("ok", "there is no copy to bring up to date")
FILE_HAS_GONE = (FileNotFoundError, copying.ShrankError)
"""Files can go in the middle of a copy: by a script, by a release, or by another archive's writer."""
_ATTEMPTS_IN_A_DAY = 100
_MOUNT_POINT = b"mount point"


class Destination(NamedTuple):
    """A folder that is created once only. Made anew, it could lie under the mount point of its own disk."""

    folder: Path
    flag: Path
    """A file in the state, which says that the folder has existed."""
    name: str
    """What messages call it."""

    def create_at_first_use(self) -> None:
        """The flag is set before the first copy, so that unplugging the disk during that copy is noticed."""
        if self.flag.exists():
            return
        if problem := self.why_it_is_waited_for():
            raise OSError(problem)
        created = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        places.make_private_folder(self.flag.parent)
        places.make_private_folder(self.folder)
        with open(self.flag, "wb", opener=places.open_private) as flag:
            flag.write(_MOUNT_POINT if os.path.ismount(self.folder.resolve()) else b"")
        for path in (self.flag, self.flag.parent, *created):
            copying.sync_folder(path.parent)

    def why_it_is_waited_for(self) -> str | None:
        """None unless the folder has never been used, and would be created where a disk should be."""
        if (
            self.flag.exists()
            or self.folder.exists()
            or not (point := mounts.empty_mount_point_above(self.folder))
        ):
            return None
        return (
            f"{self.name} is not there yet, as nothing is mounted on {point}: plug its disk in. "
            f"If it needs none, run: mkdir -p {shlex.quote(str(self.folder))}"
        )

    def require_if_used(self) -> None:
        if problem := self.why_it_is_gone():
            raise OSError(problem)

    def why_it_is_gone(self) -> str | None:
        """None unless the folder has been used and is gone."""
        if not self.flag.exists():
            return None
        if copying.status_of(self.folder) is None:
            remedy = f"mkdir -p {shlex.quote(str(self.folder))}"
        elif self.flag.read_bytes() == _MOUNT_POINT and not os.path.ismount(self.folder.resolve()):
            remedy = f"rm {shlex.quote(str(self.flag))}"  # A mount point still exists without its disk.
        else:
            return None
        return f"{self.name} is gone: plug its disk in. If you removed it on purpose, run: {remedy}"


def failure(detail: str, error: OSError) -> Result:
    return Result("failed", detail, then="retry at once" if isinstance(error, FILE_HAS_GONE) else "retry")


def result_for_missing_transcript(job: Job, destination: Path, *, has_copy: bool) -> Result:
    if job.was_there and job.attempt < _ATTEMPTS_IN_A_DAY:
        return Result("failed", "the transcript moved just as its copy began", then="retry at once")
    if job.archived_copies and job.event.trigger == "update" and not has_copy:
        return Result("skipped", "the archive that had the session is gone; it is copied once that is back")
    project = (job.archived_copies[0] if job.archived_copies else Path(job.event.transcript)).parent
    is_unmounted = not project.exists() and (project.is_symlink() or not project.parent.exists())
    if is_unmounted and job.attempt < _ATTEMPTS_IN_A_DAY:
        return Result("failed", f"the transcript's folder {project} is missing; is its disk unplugged?")
    if has_copy:
        return Result("skipped", "the transcript is gone; its earlier copy stays")
    problem = f"the transcript was gone before it could be copied to {destination}"
    return Result("failed", problem, then="give up")
