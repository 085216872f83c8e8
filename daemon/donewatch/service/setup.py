"""`install` and `uninstall`. Every step is safe to repeat, so a second run carries on or upgrades."""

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
from donewatch.service import owned, plan
from donewatch.service.manager import Manager
from donewatch.store import lock

Say = Callable[[str, str], None]

_START_SECONDS = 15
_DID = {"write": "wrote", "update": "updated", "append": "extended", "unchanged": "unchanged", "keep": "kept"}


def install(config: Config, state: Path, manager: Manager | None, say: Say, *, archive: bool) -> None:
    for step in plan.steps(config, state, manager, archive=archive):
        with _step(f"writing {step.path}"):
            plan.carry_out(step)
        say(_DID[step.action], tilde(step.path))
        if manager and (step.action, step.path) == ("keep", manager.file):
            say("note", "that file is your own, so its PATH and folders stay. Remove it to get a new one.")
    if manager is None:
        return
    with _step("starting the service"):
        pid = _start(manager, state)
    say("started", f"the {manager.name} service (pid {pid}); its log: {manager.log_hint}")
    with _step("sending a test notification"):
        delivery = sample.test_notification(configuration.load(config.file), state).delivery
        if delivery.state in ("waiting", "running"):
            raise UserError(f"the service did not answer. Its log: {manager.log_hint}")
    if delivery.state == "ok":
        say("sent", "a test notification through the service")
    else:
        say("note", f"the service answered, but could show no notification: {delivery.reason}")
        say("", "`donewatch doctor` gives the fix")
    if advice := manager.advice():
        say("note", advice)


def uninstall(roots: Iterable[str], state: Path, manager: Manager, say: Say) -> None:
    """Never touches the config, the state or an archive."""
    files = [path for root in Roots(roots).all for path in sorted(root.claude_folder.glob("commands/*.md"))]
    files = [
        path for path in dict.fromkeys(files) if path.is_file() and owned.MARK.encode() in path.read_bytes()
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
        if owned.is_ours(path):
            path.unlink()
            say("removed", tilde(path))
        else:
            say("kept", f"{tilde(path)} (it is not as `install` wrote it)")
    if has_service:
        manager.forget()
    elif not files:
        say("note", "nothing was installed")


def _start(manager: Manager, state: Path) -> int:
    before = lock.holder(state)
    if before and before.ready and before.pid != manager.pid():
        raise UserError(f"a daemon that is not the service is running (pid {before.pid}). Stop it first.")
    began = time.time()
    try:
        manager.restart()
    except UserError as error:
        raise UserError(f"{error}\nThe service said: {manager.last_words()}") from None
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        holder = lock.holder(state)
        if holder and holder.started_at >= began:
            if holder.ready:
                return holder.pid
            deadline = time.monotonic() + _START_SECONDS  # alive, and taking the sizes of many files
        time.sleep(0.05)
    raise UserError(f"no daemon came up on {state}.\nThe service said: {manager.last_words()}")


@contextmanager
def _step(doing: str) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        raise UserError(
            f"install failed while {doing}: {explain(error)}\n"
            "Mend that and run `donewatch install` again: it carries on."
        ) from error
