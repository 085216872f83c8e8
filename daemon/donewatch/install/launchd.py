"""The launchd user agent, and the paths that macOS may refuse it although a terminal can use them."""

import os
import plistlib
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

from donewatch.claude.roots import Roots
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.disk.checksums import CHECKSUM_LABEL
from donewatch.disk.places import tilde
from donewatch.hooks.shell import ShellHook
from donewatch.install.manager import Launch, Manager, raise_if_failed, run_program, template

LABEL = "local.donewatch"
_BOOTOUT_SECONDS = 30
_EXIT_STILL_LOADED = 5
_PROTECTED = ("Desktop", "Documents", "Downloads", "Library/CloudStorage", "Library/Mobile Documents")

PRIVACY_REFUSAL = "Operation not permitted"
"""The error with which macOS refuses a path."""


class Launchd(Manager):
    name = "launchd"

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{LABEL}"
        self._stderr = places.log_file().with_name("stderr.log")
        self.log_hint = places.tilde(places.log_file())

    @property
    def file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"

    def is_available(self) -> bool:
        return run_program("launchctl", "print", self._domain).returncode == 0

    def render(self, launch: Launch) -> str:
        agent = plistlib.loads(template(f"{LABEL}.plist").encode())
        agent["ProgramArguments"] = [*launch.command, "--log-file", str(places.log_file())]
        agent["EnvironmentVariables"] = launch.environment
        # An error from before the daemon opens its log, as after an upgrade of Python, shows only here.
        agent["StandardErrorPath"] = str(self._stderr)
        text = plistlib.dumps(agent, sort_keys=False).decode()
        return text.replace(
            "<plist ", f"<!-- Written by `donewatch install`. {CHECKSUM_LABEL} -->\n<plist ", 1
        )

    def installed(self) -> Launch | None:
        try:
            agent = plistlib.loads(self.file.read_bytes())
        except FileNotFoundError:
            return None
        except (ValueError, ExpatError):
            return Launch([], {})
        return Launch(agent.get("ProgramArguments", []), agent.get("EnvironmentVariables", {}))

    def restart(self) -> None:
        # `kickstart -k` would restart the job with the plist that it was loaded from, so unload it first.
        self.disable()
        # launchd neither creates this file's folder nor rotates the file.
        places.make_private_folder(self._stderr.parent)
        open(self._stderr, "wb", opener=places.open_private).close()
        raise_if_failed(run_program("launchctl", "enable", self._service))
        deadline = time.monotonic() + _BOOTOUT_SECONDS
        while True:
            result = run_program("launchctl", "bootstrap", self._domain, str(self.file))
            # `bootout` returns before the job has gone, and until then `bootstrap` fails with 5.
            if result.returncode != _EXIT_STILL_LOADED or time.monotonic() > deadline:
                return raise_if_failed(result)
            time.sleep(0.5)

    def disable(self) -> None:
        run_program("launchctl", "bootout", self._service)  # This fails harmlessly if it is not loaded.
        raise_if_failed(run_program("launchctl", "disable", self._service))

    def pid(self) -> int | None:
        """Apple does not promise to keep the form of this output."""
        match = re.search(r"(?m)^\s*pid = (\d+)$", run_program("launchctl", "print", self._service).stdout)
        return int(match[1]) if match else None

    def last_error(self) -> str:
        logs = [path for path in (places.log_file(), self._stderr) if path.is_file() and path.stat().st_size]
        if not logs:
            return "it has written no log"
        latest = max(logs, key=lambda path: path.stat().st_mtime)
        return "\n".join(latest.read_text(errors="replace").splitlines()[-3:])

    def protected_folders(self) -> list[Path]:
        return [Path("/Volumes"), *(Path.home().resolve() / name for name in _PROTECTED)]


def privacy_warning(config: Config, manager: Manager) -> str | None:
    paths = ", ".join(map(tilde, _protected_paths(config, manager)))
    return f'macOS may refuse the service access to {paths}, with "{PRIVACY_REFUSAL}"' if paths else None


def privacy_fix() -> str:
    return (
        f"Use another folder, or add {os.path.realpath(sys.executable)} under System Settings, "
        "Privacy & Security, Full Disk Access. `donewatch test` then tries each hook in the service."
    )


def _protected_paths(config: Config, manager: Manager) -> Iterator[Path]:
    paths = [config.folder, *(Path(root.folder) for root in Roots(config.roots).all)]
    for hook in config.hooks.values():
        if target := hook.writes_to():
            paths.append(target)
        if isinstance(hook, ShellHook):
            paths += _named_paths(hook)
    for path in dict.fromkeys(paths):
        if any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in manager.protected_folders()):
            yield path


def _named_paths(hook: ShellHook) -> list[Path]:
    words = hook.command.split() if isinstance(hook.command, str) else hook.command
    plain = (word.strip("\"'").replace("$HOME/", "~/", 1) for word in words)
    return [Path(os.path.expanduser(word)) for word in plain if word.startswith(("/", "~/"))]
