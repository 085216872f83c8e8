"""A job for calling a hook directly, without a daemon."""

from donewatch.catalog.coverage import sources_for
from donewatch.catalog.inventory import Inventory
from donewatch.config.settings import Config
from donewatch.delivery import attempt as attempts
from donewatch.disk.background import Heartbeat
from donewatch.hooks.base import CopyState, Job
from donewatch.sessions.event import Event, SessionInfo
from donewatch.sessions.forgetting import Forgetting

HOSTILE = "$(touch ran) `touch ran` '; touch ran; ' {cwd} %s <b>&amp; \x1b[2J\x9b\u2028\nsecond line"


def job(folder, kind="done", attempt=1, **fields):
    about = {"marker_id": "m", "session_id": "s", "transcript": "/t/s.jsonl", "command": "done"} | fields
    return Job(
        Event.of(SessionInfo(**about), kind, "2026-12-25T17:05:00.000Z"),
        attempt,
        folder,
        folder / "state",
        Heartbeat(),
    )


def _config_with(hook, folder):
    return Config(hooks={"keep": hook}, file=folder / "config.toml", exists=False, is_empty=True)


def copy(hook, job):
    """One attempt of a hook that keeps copies."""
    return attempts.run_copy("keep", _config_with(hook, job.folder), Forgetting(), job)


def is_whole(hook, folder, transcript):
    """What the guard asks before a closed script."""
    try:
        compare = hook.comparer(folder / "state", Heartbeat(), every_byte=True)
        config = _config_with(hook, folder)
        sources = Inventory(config, folder / "state", str(transcript)).find(str(transcript))
        return bool(sources.live) and compare(sources_for("keep", config, sources)) is CopyState.WHOLE
    except OSError:
        return False
