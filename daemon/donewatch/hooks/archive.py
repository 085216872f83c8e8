"""The `archive` hook: keeps a copy of the session, in Claude Code's own layout."""

import os
import shutil
import threading
import zlib
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path

from donewatch.archive import forgotten, writer
from donewatch.archive.comparing import Comparison
from donewatch.archive.layout import Archive
from donewatch.claude import folders, names, session_files
from donewatch.disk import copying, places
from donewatch.errors import explain
from donewatch.hooks import copies, keys
from donewatch.hooks.base import NEVER_GIVE_UP, CopyStatus, Hook, Job, KeptFiles, Question, Result
from donewatch.state.copies import Extent

_RECORDS = "archives"
_PATH_SUFFIX = ".path"
_UPDATES = "updates"
_FEW = 10
"""For more sessions than this, one listing of all project folders is quicker than a search for each."""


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
        return found is not None and Comparison(self.archive, abort).is_whole(found)

    def compare(
        self, questions: Sequence[Question], state: Path, abort: threading.Event
    ) -> Iterator[CopyStatus]:
        self._destination(state).require_if_used()
        search = session_files.by_listing(_UPDATES) if len(questions) > _FEW else session_files.everywhere
        comparison = Comparison(self.archive, abort, search)
        for transcript, may_add, plan, known in questions:
            if abort.is_set():
                raise InterruptedError
            try:
                found = session_files.find(transcript, search, plan=plan)
                if found is None or not (may_add or self._has_any_copy(transcript)):
                    yield CopyStatus(needs_update=False)
                elif comparison.is_whole(found, known):
                    extent = Extent(str(self.archive.folder), found.size, sum(found.sizes.values()))
                    yield CopyStatus(False, comparison.read_pairs, extent)
                else:
                    yield CopyStatus(True, comparison.read_pairs)
            except (OSError, UnicodeEncodeError):
                yield CopyStatus(needs_update=True)  # The attempt to copy it then reports the cause.

    def begin_using(self, state: Path) -> None:
        """Creates the archive if it has never been used, and keeps it in the catalog from now on."""
        destination = self._destination(state)
        destination.create_at_first_use()
        record, path = destination.flag.with_suffix(_PATH_SUFFIX), bytes(self.archive.folder)
        if not record.exists() or record.read_bytes() != path:
            with open(record, "wb", opener=places.open_private) as file:
                file.write(path)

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
        transcript, search = Path(job.event.transcript), _search_for(job)
        self._destination(job.state).require_if_used()
        live, held = session_files.find(transcript, search), job.held()
        if result := copies.result_if_forgotten(job, self.archive, [job.source, *held]):
            return result
        if job.event.trigger == "update" and not (
            self.takes_session(job.event) or self._has_any_copy(transcript)
        ):
            return copies.NOTHING_TO_UPDATE
        if unplugged := [copy for copy in job.archived_copies if not copy.parents[1].exists()]:
            return Result("failed", f"{unplugged[0]} is missing; is its disk unplugged?")
        others = (
            *(session_files.find(path, search, was_at=transcript) for path in held),
            *(session_files.find(path, search) for path in job.archived_copies if not self.contains(path)),
        )
        if not (sources := list(filter(None, (live, *others)))):
            has_copy = self._has_any_copy(transcript)
            return copies.result_for_missing_transcript(job, self.archive.folder, has_copy=has_copy)
        self.begin_using(job.state)
        if job.event.trigger == "test":
            return self._copy_sample(sources[0], job)
        return self._add(sources, job, is_being_written=live is not None and not job.session_is_free)

    def _add(self, sources: list[session_files.Source], job: Job, *, is_being_written: bool) -> Result:
        """The first source gives the current copy. The others are further branches of the session."""
        search, (first, *others) = _search_for(job), sources
        forgotten.remove(self.archive, job.event.session_id)
        is_current = job.source == first.transcript or not job.archived_copies
        added = [
            writer.add(
                self.archive,
                first,
                job.abort,
                to_last_byte=not is_being_written,
                is_current=is_current,
                search=search,
            )
        ]
        for other in others:
            if not Comparison(self.archive, job.abort, search).is_whole(other):
                added.append(
                    writer.add(
                        self.archive, other, job.abort, to_last_byte=True, is_current=False, search=search
                    )
                )
        extent = Extent(str(self.archive.folder), max(e.size for e in added), max(e.total for e in added))
        return Result("ok", "; ".join(each.summary for each in added), extent=extent)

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

    def why_it_is_waited_for(self, state: Path) -> str | None:
        return self._destination(state).why_it_is_waited_for()

    def _destination(self, state: Path) -> copies.Destination:
        archive = self.archive
        flag = state / _RECORDS / f"{zlib.crc32(bytes(archive.folder)):08x}"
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


def used_archives(state: Path) -> list[Archive]:
    """Every archive that a hook has used, whether or not the config still names it."""
    found = []
    with suppress(OSError):
        for record in sorted((state / _RECORDS).glob(f"*{_PATH_SUFFIX}")):
            found += [Archive(Path(os.fsdecode(path)))] if (path := record.read_bytes()) else []
    return found


def _search_for(job: Job) -> session_files.ProjectSearch:
    """Updates share a listing. So do the copies of one replay, and theirs is never older than the replay.

    The check before a closed script looks everywhere, and so does the second attempt that it may ask for.
    """
    if job.event.trigger in ("replay", "update") and job.attempt == 1:
        request = job.event.detected_at if job.event.trigger == "replay" else _UPDATES
        return session_files.by_listing(request, job.source)
    return session_files.everywhere
