"""`install` and `uninstall`. Every step is safe to repeat, so running it again is also the upgrade."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from donewatch import config as configuration
from donewatch.commands import sample
from donewatch.config import Config
from donewatch.errors import UserError, explain
from donewatch.layout.roots import Roots
from donewatch.places import tilde
from donewatch.service import checksums, plan
from donewatch.service.manager import Manager
from donewatch.store import lock

Say = Callable[[str, str], None]

_START_SECONDS = 15
_PAST_TENSE = {
    "write": "wrote",
    "update": "updated",
    "append": "extended",
    "unchanged": "unchanged",
    "keep": "kept",
}


def install(config: Config, state: Path, manager: Manager | None, say: Say, *, archive: bool) -> None:
    for step in plan.steps(config, state, manager, archive=archive):
        with _naming_step(f"writing {step.path}"):
            plan.apply(step)
        say(_PAST_TENSE[step.action], tilde(step.path))
        if manager and (step.action, step.path) == ("keep", manager.file):
            say("note", "you wrote or edited that file, so it was not updated. Remove it to get a new one.")
    if manager is None:
        return
    with _naming_step("starting the service"):
        pid = _start(manager, state)
    say("started", f"the {manager.name} service (pid {pid}); its log: {manager.log_hint}")
    with _naming_step("sending a test notification"):
        delivery = sample.test_notification(configuration.load(config.file), state).delivery
        if delivery.state in ("waiting", "running"):
            raise UserError(f"the service did not answer. Its log: {manager.log_hint}")
    if delivery.state == "ok":
        say("sent", "a test notification through the service")
    else:
        say("note", f"the service answered, but could show no notification: {delivery.reason}")
        say("", "Run `donewatch doctor` to see how to fix that.")
    if warning := manager.logout_warning():
        say("note", warning)


def uninstall(roots: Iterable[str], state: Path, manager: Manager, say: Say) -> None:
    """Never touches the config, the state or an archive."""
    files = [path for root in Roots(roots).all for path in sorted(root.claude_folder.glob("commands/*.md"))]
    files = [
        path
        for path in dict.fromkeys(files)
        if path.is_file() and checksums.CHECKSUM_LABEL.encode() in path.read_bytes()
    ]
    has_service = manager.file.exists()
    if has_service and manager.is_available():
        manager.disable()
        say("stopped", f"the {manager.name} service")
    elif has_service and (holder := lock.holder(state)):
        raise UserError(
            f"this shell cannot reach {manager.name} to stop the service (pid {holder.pid}), so nothing was "
            "removed. Run this from your own login session, not through su or sudo."
        )
    for path in [manager.file, *files] if has_service else files:
        if checksums.is_unedited(path):
            path.unlink()
            say("removed", tilde(path))
        else:
            say("kept", f"{tilde(path)} (it is not as `install` wrote it)")
    if has_service:
        manager.after_removal()
    elif not files:
        say("note", "nothing was installed")


def _start(manager: Manager, state: Path) -> int:
    """Starts or restarts the service, and returns the daemon's pid once it is ready."""
    before = lock.holder(state)
    if before and before.ready and before.pid != manager.pid():
        raise UserError(f"a daemon that is not the service is running (pid {before.pid}). Stop it first.")
    began = time.time()
    try:
        manager.restart()
    except UserError as error:
        raise UserError(f"{error}\nThe service said: {manager.last_error()}") from None
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        holder = lock.holder(state)
        if holder and holder.started_at >= began:
            if holder.ready:
                return holder.pid
            # The daemon is alive. Its first start may take long if there are many transcripts.
            deadline = time.monotonic() + _START_SECONDS
        time.sleep(0.05)
    raise UserError(
        f"no daemon started with the state folder {state}.\nThe service said: {manager.last_error()}"
    )


@contextmanager
def _naming_step(doing: str) -> Iterator[None]:
    """Adds the name of the step to any error that it raises."""
    try:
        yield
    except (UserError, OSError) as error:
        raise UserError(
            f"install failed while {doing}: {explain(error)}\n"
            "Fix that, then run `donewatch install` again to finish."
        ) from error
