"""The systemd user service."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import platformdirs

from donewatch.disk.checksums import CHECKSUM_LABEL
from donewatch.install.manager import Launch, Manager, raise_if_failed, run_program, template

UNIT = "donewatch.service"


class Systemd(Manager):
    name = "systemd"
    log_hint = "journalctl --user -u donewatch"

    @property
    def file(self) -> Path:
        return platformdirs.user_config_path() / "systemd/user" / UNIT

    def is_available(self) -> bool:
        return _systemctl("show-environment").returncode == 0

    def render(self, launch: Launch) -> str:
        # systemd refuses quotes and backslashes in the program's own path, and has no escape for `$`
        # there, so such a program is started through `env`.
        wrapper = ["/usr/bin/env"] if re.search(r"""["'\\$]""", launch.command[0]) else []
        # `$$` is a literal `$`. The `:` prefix would do that too, but systemd 239 refuses it.
        lines = [
            "ExecStart=" + " ".join(_quote(word.replace("$", "$$")) for word in wrapper + launch.command)
        ]
        lines += [f"Environment={_quote(f'{name}={value}')}" for name, value in launch.environment.items()]
        body = template(UNIT).partition("\n\n")[2]
        header = "# Written by `donewatch install`. Change it with `systemctl --user edit donewatch`."
        return f"{header}\n# {CHECKSUM_LABEL}\n\n" + re.sub(
            "(?m)^ExecStart=.*$", lambda _: "\n".join(lines), body
        )

    def installed(self) -> Launch | None:
        if not self.file.exists():
            return None
        launch = Launch([], {})
        for line in os.fsdecode(self.file.read_bytes()).splitlines():
            key, _, value = line.partition("=")
            with suppress(ValueError):
                if key == "ExecStart":
                    words = _unquote(value.replace("$$", "$"))
                    launch.command[:] = words[1:] if words[:1] == ["/usr/bin/env"] else words
                elif key == "Environment":
                    launch.environment.update(word.partition("=")[::2] for word in _unquote(value))
        return launch

    def restart(self) -> None:
        raise_if_failed(_systemctl("daemon-reload"))
        # The shell's XDG_CONFIG_HOME may differ from systemd's. Given a path, systemd links the unit in.
        raise_if_failed(_systemctl("enable", str(self.file)))
        _systemctl("reset-failed", UNIT)
        raise_if_failed(_systemctl("restart", UNIT))  # `enable --now` would leave an old version running

    def disable(self) -> None:
        raise_if_failed(_systemctl("stop", UNIT))
        raise_if_failed(_systemctl("disable", UNIT))

    def starts_at_login(self) -> bool:
        return _systemctl("is-enabled", UNIT).returncode == 0

    def after_removal(self) -> None:
        _systemctl("daemon-reload")
        _systemctl("reset-failed", UNIT)

    def pid(self) -> int | None:
        value = _show("MainPID")
        return (int(value) or None) if value.isdecimal() else None

    def last_error(self) -> str:
        if status := _show("StatusText"):
            return status
        if _show("Result") == "success":
            return "it was stopped, with no error"
        journal = run_program(
            "journalctl", "--user", "-u", UNIT, "-n", "10", "-o", "cat", "-q"
        ).stdout.strip()
        return journal or f"result {_show('Result')}, status {_show('ExecMainStatus')}"

    def logout_warning(self) -> str | None:
        linger = run_program("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value")
        if linger.stdout.strip() == "yes":
            return None
        return "linger is off, so the service stops at logout; `loginctl enable-linger` keeps it running"


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    return run_program("systemctl", "--user", *arguments)


def _show(name: str) -> str:
    return _systemctl("show", UNIT, f"--property={name}", "--value").stdout.strip()


def _quote(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'


def _unquote(value: str) -> list[str]:
    specifiers = {"%%": "%", "%h": str(Path.home())}
    return [re.sub("%[%h]", lambda match: specifiers[match[0]], word) for word in shlex.split(value)]
