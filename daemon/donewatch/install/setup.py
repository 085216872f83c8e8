"""`install` and `uninstall`. Every step is safe to repeat, so running it again is also the upgrade."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from donewatch.actions import run_hooks
from donewatch.claude import command_files, folders, instant
from donewatch.claude.roots import Root, Roots
from donewatch.config import loading
from donewatch.config.settings import Config
from donewatch.disk import checksums
from donewatch.disk.places import tilde
from donewatch.errors import UserError, explain
from donewatch.hooks import desktop
from donewatch.install import launchd, plan
from donewatch.install.launchd import Launchd
from donewatch.install.manager import Manager
from donewatch.install.systemd import Systemd
from donewatch.state import ignore_before, lock

Say = Callable[[str, str], None]

_START_SECONDS = 15
_PAST_TENSE = {
    "write": "wrote",
    "update": "updated",
    "append": "extended",
    "remove": "removed",
    "unchanged": "unchanged",
    "keep": "kept",
}


def install(config: Config, state: Path, manager: Manager | None, choices: plan.Choices, say: Say) -> None:
    _write_files(config, plan.steps(config, state, manager, choices), manager, say)
    if manager:
        with _naming_step("starting the service"):
            pid = _start(manager, state)
        say("started", f"the {manager.name} service (pid {pid}); its log: {manager.log_hint}")
    # This comes after the restart, because until then an older daemon may be using the state.
    with _naming_step("recording the time of the install"):
        ignore_before.remember(state)
    if manager:
        config = loading.load(config.file)
        with _naming_step("sending a test notification"):
            _send_test_notification(config, state, manager, say)
        if warning := manager.logout_warning():
            say("note", warning)
        if warning := launchd.privacy_warning(config, manager):
            say("note", f"{warning}. {launchd.privacy_fix()}")


def _write_files(config: Config, steps: list[plan.Step], manager: Manager | None, say: Say) -> None:
    roots = Roots(config.roots).all
    empty_roots = [root for root in roots if _is_taken_for_projects_folder(root)]
    for step in steps:
        with _naming_step(f"{'removing' if step.action == 'remove' else 'writing'} {step.path}"):
            plan.apply(step)
        say(_PAST_TENSE[step.action], tilde(step.path))
        if manager and (step.action, step.path) == ("keep", manager.file):
            say("note", "you wrote or edited that file, so it was not updated. Remove it to get a new one.")
    _tidy_plugin_folders([root.claude_folder for root in roots], say)
    for root in empty_roots:
        inner_root = tilde(folders.root_in(Path(root.folder)))
        say(
            "note",
            f"{tilde(root.folder)} is empty, so it is taken for a folder of projects, and the command file "
            f'went beside it. If it is a Claude config folder, put "{inner_root}" in '
            "`roots` and run `donewatch install` again.",
        )


def _is_taken_for_projects_folder(root: Root) -> bool:
    """Whether the root is an empty folder whose name does not say what it is for."""
    folder = Path(root.folder)
    try:
        return not folders.is_named_as_a_root(folder) and not any(folder.iterdir())
    except OSError:
        return False


def _send_test_notification(config: Config, state: Path, manager: Manager, say: Say) -> None:
    delivery = run_hooks.test_notification(config, state).delivery
    if delivery.state in ("waiting", "running"):
        raise UserError(f"the service did not answer. Its log: {manager.log_hint}")
    if delivery.state != "ok":
        say("note", f"the service answered, but could show no notification: {delivery.reason}")
        say("", "Run `donewatch doctor` to see how to fix that.")
    elif desktop.is_macos():
        say("note", f"the service gave macOS a test notification, but {desktop.MACOS_DOUBT}.")
        say("", desktop.MACOS_FIX)
    else:
        say("sent", "a test notification through the service")


def uninstall(roots: Iterable[str], state: Path, manager: Manager, say: Say) -> None:
    """Never touches the config, the state or an archive."""
    claude_folders = list(dict.fromkeys(root.claude_folder for root in Roots(roots).all))
    files = [path for folder in claude_folders for path in _installed_files(folder)]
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
        elif os.path.lexists(path):  # It is gone if two roots reach it through a symlink.
            say("kept", f"{tilde(path)} (it is not as `install` wrote it)")
    _tidy_plugin_folders(claude_folders, say)
    if has_service:
        manager.after_removal()
    elif not files:
        say("note", "nothing was installed")
    if not has_service and (holder := lock.holder(state)):
        say("note", f"a daemon that you started by hand still runs. To stop it: kill {holder.pid}")


def _installed_files(claude_folder: Path) -> list[Path]:
    """The files that `install` wrote in a Claude config folder, including those edited since."""
    commands = command_files.all_command_files(claude_folder)
    label = checksums.CHECKSUM_LABEL.encode()
    return [path for path in commands if label in path.read_bytes()] + instant.installed_files(claude_folder)


def _tidy_plugin_folders(claude_folders: list[Path], say: Say) -> None:
    with_plugin = [folder for folder in claude_folders if instant.folder(folder).exists()]
    for folder in with_plugin:
        instant.remove_empty_folders(folder)
    if not all(instant.folder(folder).exists() for folder in with_plugin):
        say("note", instant.AFTER_REMOVAL)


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


def local_manager() -> Manager:
    """The service manager of this operating system. It may not be running."""
    return Launchd() if sys.platform == "darwin" else Systemd()
