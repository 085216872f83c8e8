"""The life of the service, run as a throwaway user under a real `systemd --user`.

It takes the executable, and a folder with the project's `docs/` and `systemd/`.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.home import Home, shell_hook, until
from tests.support.records import append, marker

ODD = '50% of $HOME "quoted" it\'s'


def systemctl(*arguments):
    return subprocess.check_output(["systemctl", "--user", *arguments], text=True).strip()


def shown(name):
    return systemctl("show", "donewatch", "--value", f"--property={name}")


def fires(note):
    home.write(marker(note))
    until(lambda: note in home.notes() and not home.status()["waiting"])


def restarted_since(pid):
    return until(lambda: home.status()["pid"] not in (pid, None))


home = Home(Path.home())
odd = home.path / ODD
odd.mkdir()
home.root, home.config, home.state = odd / "claude/projects", odd / "config.toml", odd / "state"
home.env |= {"DONEWATCH_CONFIG": str(home.config), "DONEWATCH_STATE_DIR": str(home.state)}
home.env |= {"CLAUDE_CONFIG_DIR": str(odd / "claude"), "PATH": f"{odd}:/usr/bin:/bin"}
home.env["XDG_RUNTIME_DIR"] = os.environ["XDG_RUNTIME_DIR"]
(odd / "only-on-my-path").symlink_to("/usr/bin/touch")
home.configure(hooks=shell_hook("mine", "only-on-my-path ~/found"))
unit = home.path / ".config/systemd/user/donewatch.service"
append(unit.with_suffix(".service.d") / "quick.conf", b"[Service]\nWatchdogSec=4\nRestartSec=0.2\n")
# With no display, the bus would try to start dunst for each notification, until the call timed out.
systemctl("mask", "dunst")

print("a failed install shows the service's own error")
home.command = [sys.argv[1]]
home.state.touch()
said = home.cli("install", code=1).stderr
assert "while starting the service" in said, said
assert "The service said: cannot keep state" in said, said
home.state.unlink()

print("install carries on, from any path, and a second one restarts the service")
pid = None
for folder in (odd, home.path / "50% of $HOME"):
    folder.mkdir(exist_ok=True)
    home.command = [shutil.copy(sys.argv[1], folder)]
    assert "linger" in home.cli("install").stdout
    assert home.status()["pid"] == int(shown("MainPID")) != pid
    pid = home.status()["pid"]
assert home.events() == []
subprocess.run(["systemd-analyze", "--user", "--recursive-errors=no", "verify", unit], check=True)
fires("first")
assert (home.path / "found").exists()
home.cli("doctor")

print("kill -9")
os.kill(pid, signal.SIGKILL)
fires("while it was down")
restarted_since(pid)

print("a frozen daemon")
os.kill(pid := home.status()["pid"], signal.SIGSTOP)
restarted_since(pid)
fires("after the freeze")

print("reload")
pid = home.status()["pid"]
systemctl("reload", "donewatch")
fires("after the reload")
assert home.status()["pid"] == pid

print("doctor sees a disabled service, and a daemon that is not the service")
systemctl("disable", "donewatch")
assert "disabled" in home.cli("doctor", code=1).stdout
systemctl("stop", "donewatch")
home.start()
assert "started by hand" in home.cli("doctor", code=1).stdout
home.stop()
home.cli("install")

print("a shell that cannot reach systemd removes nothing")
runtime = home.env.pop("XDG_RUNTIME_DIR")
assert "cannot reach systemd" in home.cli("uninstall", code=1).stderr
assert "not restarted" in home.cli("install").stdout
assert unit.exists()
home.env["XDG_RUNTIME_DIR"] = runtime

print("with a wrong config it waits, continues by itself once that is corrected, and loses no marker")
good = home.config.read_text()
home.config.write_text("nonsense = 1")
systemctl("restart", "donewatch")
pid, restarts = shown("MainPID"), shown("NRestarts")
assert "nonsense" in shown("StatusText")
assert "nonsense is not a known key" in home.cli("status", code=None).stdout
assert home.cli("status", code=None).returncode
said = home.cli("doctor", code=1).stdout
assert "waits for the config" in said, said
home.write(marker("while the config was wrong"))
first_sign_of_life = int(shown("WatchdogTimestampMonotonic"))
until(lambda: int(shown("WatchdogTimestampMonotonic")) > first_sign_of_life + 5e6)  # Longer than WatchdogSec.
systemctl("reload", "donewatch")
home.config.write_text(good)
until(lambda: "while the config was wrong" in home.notes())
assert (shown("ActiveState"), shown("MainPID"), shown("NRestarts")) == ("active", pid, restarts)
home.cli("doctor")

print("run by hand, it still exits on a wrong config")
(wrong := home.path / "wrong.toml").write_text("nonsense = 1")
home.cli("run", "--config", wrong, code=78)

print("uninstall")
home.cli("uninstall")
assert (shown("LoadState"), home.status()["running"]) == ("not-found", False)
assert not list((odd / "claude/commands").iterdir())
assert home.config.read_text() == good
assert (home.state / "state.db").exists()
fired = ["first", "while it was down", "after the freeze", "after the reload", "while the config was wrong"]
assert home.notes() == fired

print("the shipped unit, by hand")
(home.path / ".local/bin").mkdir(parents=True)
shutil.copy(sys.argv[1], home.path / ".local/bin")
script, _ = re.findall(r"(?s)```sh\n(.*?)```", Path(sys.argv[2], "docs/service.md").read_text())
path = f"{home.path}/.local/bin:/usr/bin:/bin"
subprocess.run(["sh", "-ec", script], env=os.environ | {"PATH": path}, cwd=sys.argv[2], check=True)
subprocess.run(["systemd-analyze", "--user", "--recursive-errors=no", "verify", unit], check=True)
assert shown("ActiveState") == "active"
print("all held")
