"""The `archive` hook: keeps a copy of the session, in Claude Code's own layout."""

import os
import shutil
import zlib
from collections.abc import Set
from contextlib import suppress
from functools import cache
from pathlib import Path

from donewatch.archive import comparing, forgotten, writer
from donewatch.archive.comparing import SessionSources
from donewatch.archive.layout import Archive
from donewatch.claude import session_files
from donewatch.claude.session_files import Source
from donewatch.disk import copying, icloud, places
from donewatch.disk.background import Heartbeat
from donewatch.errors import explain
from donewatch.hooks import copies, keys
from donewatch.hooks.base import NEVER_GIVE_UP, Comparer, CopyState, Hook, Job, KeptFiles, Result
from donewatch.state.copies import Extent

_RECORDS = "archives"
_PATH_SUFFIX = ".path"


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

    def comparer(self, state: Path, heartbeat: Heartbeat, *, every_byte: bool) -> Comparer:
        self._destination(state).require_if_used()

        def compare(session: SessionSources) -> CopyState:
            if not session.archived.get(self.archive):
                return CopyState.MISSING
            missing = comparing.missing_from(self.archive, session, heartbeat, every_byte=every_byte)
            return CopyState.BEHIND if any(missing) else CopyState.WHOLE

        return compare

    def begin_using(self, state: Path) -> None:
        """Creates the archive if it has never been used, and keeps it in the catalog from now on."""
        destination = self._destination(state)
        destination.create_at_first_use()
        record, path = destination.flag.with_suffix(_PATH_SUFFIX), bytes(self.archive.folder)
        if not record.exists() or record.read_bytes() != path:
            copying.write_whole(record, path)

    def kept_files(self, session_ids: Set[str], state: Path) -> KeptFiles:
        self._destination(state).require_if_used()
        exists = copying.status_of(self.archive.projects) is not None
        own = self.archive.everything_of(session_ids) if exists else []
        return KeptFiles(
            own, [], icloud.placeholders(self.archive.projects, f"*/{session_files.AGENT_FILES}")
        )

    def run(self, job: Job) -> Result:
        try:
            return self._copy(job)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped during the copy")
        except OSError as error:
            # Whatever failed first, an unplugged disk is the cause that the user needs to hear of.
            return copies.failure(self.why_it_is_gone(job.state) or self._explain(error), error)

    def _copy(self, job: Job) -> Result:
        self._destination(job.state).require_if_used()
        has_copy = bool(job.sources.archived.get(self.archive))
        if job.event.trigger == "update" and not (self.takes_session(job.event) or has_copy):
            return copies.NOTHING_TO_UPDATE
        if job.event.trigger == "test" and job.sources.live:
            return self._copy_sample(job.sources.live[0], job)
        # The current transcript is written first, so that no trouble with another file can keep it out.
        # It always goes through the writer, which also follows a move of the session.
        current = [*job.sources.live, *job.sources.held][:1]
        added = [self._add(source, job, is_current=True) for source in current]
        for source in comparing.missing_from(
            self.archive, job.sources.without(current), job.heartbeat, every_byte=True
        ):
            added.append(self._add(source, job, is_current=False))
        if not added:
            return copies.result_for_missing_transcript(job, self.archive.folder, has_copy=has_copy)
        extent = Extent(str(self.archive.folder), max(e.size for e in added), max(e.total for e in added))
        summaries = [each.summary for each in added if each.bytes_copied] or [added[0].summary]
        return Result("ok", "; ".join(summaries), extent=extent)

    def _add(self, source: Source, job: Job, *, is_current: bool) -> writer.Added:
        self.begin_using(job.state)
        forgotten.remove(self.archive, job.event.session_id)
        to_last_byte = job.session_is_free or source not in job.sources.live
        allowed = source._replace(
            companions=cache(lambda: list(filter(job.sources.may_copy, source.companions())))
        )
        others = [each.transcript for each in job.sources.all()]
        return writer.add(
            self.archive,
            allowed,
            job.heartbeat,
            to_last_byte=to_last_byte,
            is_current=is_current,
            others=others,
        )

    def _copy_sample(self, sample: Source, job: Job) -> Result:
        """The sample of `donewatch test` has a project folder to itself, which is removed again."""
        self.begin_using(job.state)
        try:
            writer.add(self.archive, sample, job.heartbeat, to_last_byte=True)
        finally:
            shutil.rmtree(self.archive.projects / sample.transcript.parent.name, ignore_errors=True)
            self.archive.creation_record(job.event.session_id).unlink(missing_ok=True)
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

    def _explain(self, error: OSError) -> str:
        path = Path(os.fsdecode(error.filename or ""))
        if isinstance(error, FileExistsError) and not path.is_dir() and path.suffix != ".partial":
            cause = f"{path} is a file or a broken link, and must be a folder"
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
