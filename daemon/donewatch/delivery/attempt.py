"""One attempt at a delivery, on its hook's own thread: what happens just before and after the hook runs."""

import itertools
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from donewatch.archive import held
from donewatch.catalog import coverage
from donewatch.catalog.contents import SessionContents
from donewatch.catalog.inventory import Inventory
from donewatch.config.settings import Config
from donewatch.disk import copying
from donewatch.disk.background import UNWATCHED
from donewatch.errors import explain
from donewatch.hooks.base import Hook, Job, Result
from donewatch.logs import log
from donewatch.sessions import forgetting
from donewatch.sessions.forgetting import Forgetting

_QUICK_TRIES = 5
_QUICK_PAUSE_SECONDS = 0.05
_PAUSE_SECONDS = 2.0


def run_script(hook: Hook, job: Job) -> Result:
    """Runs a script that may move, empty or delete a session which an archive takes.

    The session is held first. The transcript stays open, so that what it gains meanwhile can be held too.
    """
    transcript = Path(job.event.transcript)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(copying.open_nonblocking(transcript))
            before = _size_and_time(file)
            _hold(transcript, file, job)
        except InterruptedError:
            return Result("interrupted", "donewatch was stopped while it held the session")
        except OSError as error:
            if not os.path.isfile(transcript) and isinstance(error, FileNotFoundError):
                return hook.run(job)  # An earlier script has taken it, so there is nothing to lose.
            reason = f"waits until the session can be held in {job.state / held.NAME}: {explain(error)}"
            return Result("postponed", reason)
        result = hook.run(job)
        if _size_and_time(file) != before:
            _hold_what_was_gained(transcript, file, job)
        return result


def _hold(transcript: Path, file: BinaryIO, job: Job) -> None:
    """Another hook's script may be removing the session's files right now, which is no lasting failure."""
    for _ in range(_QUICK_TRIES):
        with suppress(FileNotFoundError, copying.ShrankError):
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
        has_its_name = os.path.exists(transcript) and os.path.samefile(transcript, file.fileno())
        if has_its_name or job.heartbeat.stop.wait(_PAUSE_SECONDS):
            return


def _size_and_time(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def run_copy(name: str, config: Config, in_the_state: Forgetting, job: Job) -> Result:
    """Runs a hook that keeps copies, on all the files that the session has now."""
    if held.has(job.state, job.event.transcript):
        # What is held may be released in the middle of the attempt, so one failure does not count.
        with suppress(OSError):
            if (result := _copy(name, config, in_the_state, job)).verdict != "failed":
                return result
        time.sleep(_QUICK_PAUSE_SECONDS)
    return _copy(name, config, in_the_state, job)


def _copy(name: str, config: Config, in_the_state: Forgetting, job: Job) -> Result:
    hook, transcript = config.hooks[name], job.event.transcript
    sources = Inventory(config, job.state, transcript).find(transcript, map(str, job.archived_copies))
    contents = SessionContents(config, sources)
    if (known := contents.forgetting(job.event.session_id, in_the_state)).is_in_force():
        return Result("skipped", forgetting.REASON, forgetting=known)
    if job.event.trigger != "test" and contents.is_excluded():
        return Result("excluded", "one of the session's files is excluded")
    usable = coverage.sources_for(name, config, sources)
    source = usable.live[0].transcript if usable.live else None
    if source is None and (standing := SessionContents(config, usable).standing()):
        source = standing[0]
    return hook.run(job._replace(sources=usable, source=source))
