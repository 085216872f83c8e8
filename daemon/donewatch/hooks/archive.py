"""The `archive` hook: keeps a copy of the session, in Claude Code's own layout."""

import os
import shlex
import shutil
import zlib
from pathlib import Path

from donewatch import places
from donewatch.archive import Archive, copying, source, writer
from donewatch.errors import explain
from donewatch.hooks import keys
from donewatch.hooks.base import NEVER_GIVE_UP, Hook, Job, KeptFiles, Result

_ATTEMPTS_IN_A_DAY = 100


class ArchiveHook(Hook, frozen=True, kw_only=True):
    type = "archive"
    keeps_copy = True
    is_archive = True
    default_states = ("done", "reopened")

    path: keys.OptionalPath = None
    on: keys.Events = ("settled", "closed")
    retries: keys.Retries = NEVER_GIVE_UP

    @property
    def archive(self) -> Archive:
        return Archive(Path(self.path) if self.path else places.default_archive())

    def writes_to(self) -> Path:
        return self.archive.projects

    def fingerprint(self, transcript: Path) -> int | None:
        try:
            found = source.find(transcript)
        except OSError:
            return None  # The guard then asks for a new copy, which reports the error.
        return found.fingerprint if found else None

    def kept_files(self, session_id: str, state: Path) -> KeptFiles:
        self._require_folder_if_used(state)
        exists = copying.status_of(self.archive.projects) is not None
        return KeptFiles(removable=self.archive.everything_of(session_id) if exists else [], edited=[])

    def run(self, job: Job) -> Result:
        try:
            return self._copy(job)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped during the copy")
        except OSError as error:
            # Whatever failed first, an unplugged disk is the cause that the user needs to hear of.
            return Result("failed", self.why_it_is_gone(job.state) or self._explain(error, job))

    def _copy(self, job: Job) -> Result:
        transcript = Path(job.event.transcript)
        self._require_folder_if_used(job.state)
        if (found := source.find(transcript)) is None:
            return self._result_for_missing_source(transcript, job)
        self._create_folder_at_first_use(job.state)
        if job.event.trigger == "test":
            return self._copy_sample(found, job)
        copied = writer.add(self.archive, found, job.abort, to_last_byte=job.session_is_free)
        return Result("ok", copied.summary, fingerprint=found.fingerprint if copied.is_whole else None)

    def _copy_sample(self, sample: source.Source, job: Job) -> Result:
        """The sample of `donewatch test` has a project folder to itself, which is removed again."""
        try:
            writer.add(self.archive, sample, job.abort, to_last_byte=True)
        finally:
            shutil.rmtree(self.archive.projects / sample.transcript.parent.name, ignore_errors=True)
        return Result("ok", f"copied to {self.archive.folder}, and removed again")

    def _result_for_missing_source(self, transcript: Path, job: Job) -> Result:
        if job.was_there and job.attempt < _ATTEMPTS_IN_A_DAY:
            return Result("failed", "the transcript moved just as its copy began")
        project = transcript.parent
        is_unmounted = not project.exists() and (project.is_symlink() or not project.parent.exists())
        if is_unmounted and job.attempt < _ATTEMPTS_IN_A_DAY:
            return Result("failed", f"the transcript's folder {project} is missing; is its disk unplugged?")
        if self.archive.projects.exists() and self.archive.current_copies(transcript.name):
            return Result("skipped", "the transcript is gone; its earlier copy stays")
        problem = f"the transcript was gone before it could be copied to {self.archive.folder}"
        return Result("failed", problem, then="give up")

    def _used_flag(self, state: Path) -> Path:
        """An empty file, which says that this archive's folder has existed."""
        return state / "archives" / f"{zlib.crc32(bytes(self.archive.folder)):08x}"

    def _create_folder_at_first_use(self, state: Path) -> None:
        """The flag is set before the first copy, so that unplugging the disk during that copy is noticed."""
        flag, projects = self._used_flag(state), self.archive.projects
        if flag.exists():
            return
        created = [path for path in (projects, *projects.parents) if not path.exists()]
        places.make_private_folder(flag.parent)
        places.make_private_folder(projects)
        flag.touch(0o600)
        for path in (flag, flag.parent, *created):
            copying.sync_folder(path.parent)

    def _require_folder_if_used(self, state: Path) -> None:
        if problem := self.why_it_is_gone(state):
            raise OSError(problem)

    def why_it_is_gone(self, state: Path) -> str | None:
        """A folder that was used is never created again: it would be under the mount point of its disk."""
        projects = self.archive.projects
        try:
            is_gone = copying.status_of(projects) is None and self._used_flag(state).exists()
        except OSError:
            return None  # It cannot be reached for another reason, which the caller's next step reports.
        if not is_gone:
            return None
        return (
            f"the archive {self.archive.folder} is gone: plug its disk in. "
            f"If you removed it on purpose, run: mkdir -p {shlex.quote(str(projects))}"
        )

    def _explain(self, error: OSError, job: Job) -> str:
        path = Path(os.fsdecode(error.filename or ""))
        root = Path(job.event.transcript).parent.parent
        if isinstance(error, FileNotFoundError) and path.is_relative_to(root):
            cause = f"{path} was moved or deleted during the copy"
        elif isinstance(error, FileExistsError) and not path.is_dir() and path.suffix != ".partial":
            cause = f"{path} is a file or a broken link, and must be a folder"
        elif path.suffix == ".partial" and path.parent == self.archive.projects:
            # The temporary name means nothing to the user, who will never find that file.
            cause = explain(OSError(error.errno, error.strerror))
        else:
            cause = explain(error)
        return f"cannot copy to the archive {self.archive.folder}: {cause}"
