"""The life of the service under the real launchd, in the real home folder of a throwaway user."""

import os
import signal
import subprocess
from pathlib import Path

from tests.support.home import Home, until
from tests.support.records import marker


def fires(note):
    home.write(marker(note))
    until(lambda: note in home.notes() and not home.status()["waiting"], 60)


def restarted_since(pid):
    until(lambda: home.status()["pid"] not in (pid, None), 60)


home = Home(Path.home())
plist = home.path / "Library/LaunchAgents/local.donewatch.plist"

print("install")
assert "started   the launchd service" in home.cli("install", "--archive").stdout
subprocess.run(["plutil", "-lint", plist, "launchd/local.donewatch.plist"], check=True)
fires("first")
until(lambda: home.json("list", "--archived"), 120)
home.cli("doctor")

print("kill -9")
os.kill(pid := home.status()["pid"], signal.SIGKILL)
fires("while it was down")
restarted_since(pid)

print("a second install restarts it")
pid = home.status()["pid"]
home.cli("install")
restarted_since(pid)
fires("after the upgrade")

print("uninstall")
home.cli("uninstall")
until(lambda: not home.status()["running"])
assert not plist.exists()
assert home.notes() == ["first", "while it was down", "after the upgrade"]
print("all held")
