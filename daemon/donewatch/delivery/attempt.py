"""One attempt at a delivery, on its hook's own thread: what happens just before and after the hook runs."""

import itertools
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from donewatch.archive import held
from donewatch.archive.comparing import SessionSources
from donewatch.catalog import coverage
from donewatch.catalog.contents import SessionContents
from donewatch.catalog.inventory import Inventory
from donewatch.config.settings import Config
from donewatch.disk import files
from donewatch.disk.background import UNWATCHED
from donewatch.errors import explain
from donewatch.hooks import copies
from donewatch.hooks.base import Hook, Job, Result
from donewatch.logs import log
from donewatch.sessions import forgetting
from donewatch.sessions.forgetting import Forgetting
from donewatch.state.deliveries import Cause

_QUICK_TRIES = 5
_QUICK_PAUSE_SECONDS = 0.05
_PAUSE_SECONDS = 2.0


def run_script(hook: Hook, job: Job) -> Result:
    """Runs a script that may move, empty or delete a session which an archive takes.

    The session is held first. The transcript stays open, so that what it gains meanwhile can be held too.

    A script on `failed` may be how the user hears of a full disk, and runs for a whole backlog when an
    archive is unplugged. So its session is held only afterwards, if the script has taken the transcript.
    """
    transcript, holds_first = Path(job.event.transcript), job.event.event != "failed"
    with ExitStack() as stack:
        try:
            file = stack.enter_context(files.opened(transcript))
            before = _size_and_time(file)
            if holds_first:
                _hold(transcript, file, job)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped while it held the session")
        except OSError as error:
            is_gone = isinstance(error, FileNotFoundError) and not os.path.exists(transcript)
            if is_gone or not holds_first:
                return hook.run(job)
            reason = f"waits until the session can be held in {job.state / held.NAME}: {explain(error)}"
            return Result("postponed", reason)
        result = hook.run(job)
        is_safe = _size_and_time(file) == before if holds_first else _has_its_name(transcript, file)
        if not is_safe:
            _hold_what_was_gained(transcript, file, job)
        return result


def _hold(transcript: Path, file: BinaryIO, job: Job) -> None:
    """Another hook's script may be removing the session's files right now, which is no lasting failure."""
    for _ in range(_QUICK_TRIES):
        with suppress(*copies.FILE_HAS_GONE):
            held.hold(job.state, transcript, file, job.heartbeat)
            return
        time.sleep(_QUICK_PAUSE_SECONDS)
    held.hold(job.state, transcript, file, job.heartbeat)


def _hold_what_was_gained(transcript: Path, file: BinaryIO, job: Job) -> None:
    """If the script has taken the transcript, only the open file has these bytes, so this keeps trying."""
    for tries in itertools.count():
        try:
            _hold(transcript, file, job._replace(heartbeat=UNWATCHED))  # A stop must not cut it short.
            return
        except OSError as error:
            if not tries:
                log.error("session.not_saved", session_id=job.event.session_id, error=explain(error))
        if _has_its_name(transcript, file) or job.heartbeat.stop.wait(_PAUSE_SECONDS):
            return


def _has_its_name(transcript: Path, file: BinaryIO) -> bool:
    with suppress(OSError):
        return os.path.samefile(transcript, file.fileno())
    return False


def _size_and_time(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def run_copy(name: str, config: Config, in_the_state: Forgetting, job: Job) -> Result:
    """Runs a hook that keeps copies, on all the files that the session has now."""
    transcript = job.event.transcript

    def try_copy(job: Job) -> Result:
        sources = Inventory(config, job.state, transcript).find(transcript, map(str, job.archived_copies))
        try:
            return _copy(name, config, in_the_state, job, sources)
        except copies.FILE_HAS_GONE as error:
            return copies.failure(explain(error), error)

    for _ in range(_QUICK_TRIES - 1):
        if (result := try_copy(job)).then != "retry at once":
            return result
        time.sleep(_QUICK_PAUSE_SECONDS)
    # A transcript that had only moved would have been found by now.
    return try_copy(job._replace(was_there=job.was_there and os.path.lexists(transcript)))


def _copy(name: str, config: Config, in_the_state: Forgetting, job: Job, sources: SessionSources) -> Result:
    hook = config.hooks[name]
    contents = SessionContents(config, sources)
    if (known := contents.forgetting(job.event.session_id, in_the_state)).is_in_force():
        return Result("skipped", forgetting.REASON, forgetting=known)
    if job.event.trigger != "test" and contents.is_excluded():
        # With this cause, the guard does not ask for the copy again.
        return Result("skipped", "one of the session's files is excluded", cause=Cause.GUARD)
    return hook.run(job._replace(sources=coverage.sources_for(name, config, sources)))
