"""Checks on the service, the running daemon, its state, and the file events that it relies on."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from donewatch import __version__
from donewatch.claude import folders
from donewatch.claude.folders import is_named_as_a_root
from donewatch.claude.roots import Roots
from donewatch.config.settings import SWEEP_SECONDS, Config
from donewatch.disk import mounts
from donewatch.disk.places import tilde
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import UserError
from donewatch.events.clients import open_sessions
from donewatch.install import launchd
from donewatch.install.manager import Launch, Manager
from donewatch.state import database
from donewatch.state.lock import DaemonInfo
from donewatch.state.store import Store, explained
from donewatch.text import count

_REINSTALL = "Run `donewatch install` again."
_MOST_SESSIONS = 10

_LIMITS = (Path("/proc/sys/fs/inotify/max_user_watches"), Path("/proc/sys/user/max_inotify_watches"))
_QUICK_SWEEP_SECONDS = 5


def service(manager: Manager, launch: Launch | None, running: DaemonInfo | None) -> Iterator[Finding]:
    if launch and not (launch.command and os.access(launch.command[0], os.X_OK)):
        gone = tilde(launch.command[0]) if launch.command else f"none is named in {tilde(manager.file)}"
        yield problem("executable", f"the service's executable is gone: {gone}", _REINSTALL)
    if running and running.version != __version__:
        text = f"the daemon runs version {running.version}, and this is {__version__}"
        yield problem("version", text, _REINSTALL if launch else "Restart the daemon.")
    yield _service_state(manager, launch, running)
    if launch and (warning := manager.logout_warning()):
        yield note("service", warning)


def _service_state(manager: Manager, launch: Launch | None, running: DaemonInfo | None) -> Finding:
    is_reachable = manager.is_available()
    if not (launch or running):
        fix = (
            "Run `donewatch install`."
            if is_reachable
            else f"There is no {manager.name} here: start `donewatch run`."
        )
        return problem("service", "not installed, and no daemon is running", fix)
    if not running and is_reachable and (pid := manager.pid()):
        text = f"pid {pid} is not watching yet: it waits for the config to be correct, or is starting"
        return problem("service", text, f"Correct the config if it is wrong. The log: {manager.log_hint}")
    if not running:
        reason = f"; when it last ended: {manager.last_error()}" if is_reachable else ""
        return problem(
            "service", f"installed, but not running{reason}", f"{_REINSTALL} Its log: {manager.log_hint}"
        )
    if launch and is_reachable and manager.pid() is None:
        text = f"installed, but not running: pid {running.pid} was started by hand"
        return problem("service", text, f"Stop that one. {_REINSTALL}")
    if launch and is_reachable and not manager.starts_at_login():
        return problem("service", "running, but disabled, so it will not start at the next login", _REINSTALL)
    return ok("service", f"running, pid {running.pid}" + ("" if launch else ", started by hand"))


def same_folders(
    config_file: Path, state: Path, launch: Launch | None, running: DaemonInfo | None
) -> Iterator[Finding]:
    """Checks that commands in this shell use the same config, state and Claude folder as the daemon."""
    if not (launch or running):
        return
    given = launch.environment if launch else {}
    claude = running.claude_folder if running else folders.config_folder(given)
    pairs = {
        "config": (config_file, running.config if running else given.get("DONEWATCH_CONFIG", config_file)),
        "state folder": (state, given.get("DONEWATCH_STATE_DIR", state)),
        folders.CONFIG_VARIABLE: (folders.config_folder(), claude),
    }
    differing = [
        problem(
            "folders",
            f"this shell's {what} is {tilde(ours)}, but the service's is {tilde(theirs)}",
            "Set this shell's to match, or run `donewatch install` here to move the service.",
        )
        for what, (ours, theirs) in pairs.items()
        if os.path.realpath(ours) != os.path.realpath(theirs)
    ]
    yield from differing or [ok("folders", "this shell and the daemon use the same folders")]


def stored_state(state: Path, manager: Manager, running: DaemonInfo | None) -> Iterator[Finding]:
    if running and (trouble := running.problems.get("store")):
        yield problem("state", trouble, "Remove that cause. The daemon then continues by itself.")
        return
    failing = []
    try:
        with explained(state):
            database.verify(state)
            with Store.reading(state) as store:
                failing = [delivery for delivery in store.deliveries.unfinished() if delivery.failures]
    except UserError as error:
        yield problem("state", "the database cannot be used", str(error))
        return
    for hook in dict.fromkeys(delivery.hook for delivery in failing):
        own = [delivery for delivery in failing if delivery.hook == hook]
        text = f"{count(len(own), 'delivery', 'deliveries')} failing ({hook}: {own[-1].reason})"
        fix = "See `donewatch history --failed`, fix the cause, and run `donewatch retry`."
        if manager.protected_folders() and any(
            launchd.PRIVACY_REFUSAL in delivery.reason for delivery in own
        ):
            fix += f" macOS has probably refused the service a folder. {launchd.privacy_fix()}"
        yield problem("state", text, fix)
    if not failing:
        yield ok("state", "the database is intact, and no delivery has failed")


def waiting_to_close(config: Config, state: Path) -> Iterator[Finding]:
    """Says why each session that is owed a `closed` has not had it yet."""
    sessions = []
    # `stored_state` reports a state that cannot be read.
    with suppress(UserError), explained(state), Store.reading(state) as store:
        sessions = list(open_sessions(config.roots, store))
    for session in sessions[:_MOST_SESSIONS]:
        name = " in ".join(filter(None, (str(session["session_id"])[:8], session["workspace"])))
        yield note("sessions", f"{name} has not closed yet: {session['reason']}")
    if rest := sessions[_MOST_SESSIONS:]:
        yield note("sessions", f"and {len(rest)} more", "`donewatch status --json` lists them all.")


def roots(config: Config, running: DaemonInfo | None) -> Iterator[Finding]:
    folders = [root.folder for root in Roots(config.roots).distinct]
    for folder in folders:
        yield _root(folder, config.sweep_seconds or SWEEP_SECONDS)
    if running and (trouble := running.problems.get("watch")):
        yield problem("inotify", "the daemon gets no file events, so hooks may come late", f"{trouble}.")
    elif limit := _watch_limit():
        needed = sum(1 for folder in folders for _ in os.walk(folder))
        text = f"the roots need {needed:,} of {limit:,} inotify watches"
        fix = f"Run `sudo sysctl fs.inotify.max_user_watches={max(needed * 4, 524288)}`."
        yield problem("inotify", text, fix) if needed > limit * 0.9 else ok("inotify", text)


def _root(folder: str, sweep_seconds: float) -> Finding:
    if not os.path.isdir(folder):
        if os.path.isdir(os.path.dirname(folder)) and is_named_as_a_root(folder):
            return note("root", f"{tilde(folder)} will appear with Claude Code's first session")
        return problem(
            "root",
            f"{tilde(folder)} is missing",
            "Start Claude Code once, correct `roots`, or mount its disk.",
        )
    if not os.access(folder, os.R_OK | os.X_OK):
        return problem("root", f"{tilde(folder)} cannot be read", "Correct its owner or its mode.")
    kind = mounts.network_file_system(folder)
    if kind and sweep_seconds > _QUICK_SWEEP_SECONDS:
        delay = f"hooks may come {sweep_seconds:g} s late, or more"
        text = f"{tilde(folder)} is on {kind}, which may send no file events, so {delay}"
        return problem("root", text, "Set `sweep_seconds = 2` in the config.")
    return ok("root", tilde(folder))


def _watch_limit() -> int | None:
    return min((int(path.read_text()) for path in _LIMITS if path.exists()), default=None)
