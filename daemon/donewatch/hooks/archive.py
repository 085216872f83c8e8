"""The `archive` hook: keeps a copy of the session, in Claude Code's own layout."""

import os
import shutil
import threading
import zlib
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from donewatch.archive import comparing, writer
from donewatch.archive.layout import Archive
from donewatch.claude import folders, names, session_files
from donewatch.disk import copying, places
from donewatch.errors import explain
from donewatch.hooks import copies, keys
from donewatch.hooks.base import NEVER_GIVE_UP, Hook, Job, KeptFiles, Result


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

    def contains(self, copy: Path) -> bool:
        return copying.is_same(Path(folders.root_of(copy)), self.archive.projects)

    def fingerprint(self, transcript: Path) -> int | None:
        try:
            found = session_files.find(transcript)
        except OSError:
            return None  # The guard then asks for a new copy, which reports the error.
        return found.fingerprint if found else None

    def has_current_copy(self, transcript: Path, state: Path, abort: threading.Event) -> bool:
        self._destination(state).require_if_used()
        found = session_files.find(transcript)
        return found is not None and comparing.holds_session(self.archive, found, abort)

    def kept_files(self, session_ids: Set[str], state: Path) -> KeptFiles:
        self._destination(state).require_if_used()
        exists = copying.status_of(self.archive.projects) is not None
        return KeptFiles(removable=self.archive.everything_of(session_ids) if exists else [], edited=[])

    def run(self, job: Job) -> Result:
        try:
            return self._copy(job)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped during the copy")
        except OSError as error:
            # Whatever failed first, an unplugged disk is the cause that the user needs to hear of.
            return Result("failed", self.why_it_is_gone(job.state) or self._explain(error, job))

    def _copy(self, job: Job) -> Result:
        transcript = job.source
        self._destination(job.state).require_if_used()
        if job.event.trigger == "update" and not self._has_any_copy(transcript):
            return copies.NOTHING_TO_UPDATE
        search = _search_for(job)
        if (found := session_files.find(transcript, search)) is None:
            has_copy = self._has_any_copy(transcript)
            return copies.result_for_missing_transcript(job, self.archive.folder, has_copy=has_copy)
        self._destination(job.state).create_at_first_use()
        if job.event.trigger == "test":
            return self._copy_sample(found, job)
        if job.archived_copies:
            return self._copy_from_other_archives(job, search)
        summary = writer.add(self.archive, found, job.abort, to_last_byte=job.session_is_free, search=search)
        return Result("ok", summary)

    def _copy_from_other_archives(self, job: Job, search: session_files.ProjectSearch) -> Result:
        """For a session that is not live. Each of its copies is taken, and not only the standing one."""
        summaries = []
        for copy in job.archived_copies:
            if (found := session_files.find(copy, search)) is None:
                if copy.parents[1].exists():
                    continue  # The user has deleted it since.
                return Result("failed", f"{copy} is missing; is its disk unplugged?")
            if not (self.contains(copy) or comparing.holds_session(self.archive, found, job.abort, search)):
                is_current = copy == job.source
                summaries.append(
                    writer.add(
                        self.archive,
                        found,
                        job.abort,
                        to_last_byte=True,
                        is_current=is_current,
                        search=search,
                    )
                )
        return Result("ok", "; ".join(summaries) or "already archived")

    def _has_any_copy(self, transcript: Path) -> bool:
        return self.archive.projects.exists() and bool(
            self.archive.current_copies(names.current_name(transcript))
        )

    def _copy_sample(self, sample: session_files.Source, job: Job) -> Result:
        """The sample of `donewatch test` has a project folder to itself, which is removed again."""
        try:
            writer.add(self.archive, sample, job.abort, to_last_byte=True)
        finally:
            shutil.rmtree(self.archive.projects / sample.transcript.parent.name, ignore_errors=True)
        return Result("ok", f"copied to {self.archive.folder}, and removed again")

    def why_it_is_gone(self, state: Path) -> str | None:
        """None if the archive is there, was never used, or cannot be reached for another reason."""
        with suppress(OSError):
            return self._destination(state).why_it_is_gone()
        return None

    def _destination(self, state: Path) -> copies.Destination:
        archive = self.archive
        flag = state / "archives" / f"{zlib.crc32(bytes(archive.folder)):08x}"
        return copies.Destination(archive.projects, flag, f"the archive {archive.folder}")

    def _explain(self, error: OSError, job: Job) -> str:
        path = Path(os.fsdecode(error.filename or ""))
        root = folders.root_of(job.source)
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


def _search_for(job: Job) -> session_files.ProjectSearch:
    """The copies of one replay share a listing, which is never older than the replay itself.

    The check before a closed script looks everywhere, and so does the second attempt that it may ask for.
    """
    if job.event.trigger == "replay" and job.attempt == 1:
        return session_files.by_listing(job.event.detected_at, job.source)
    return session_files.everywhere
