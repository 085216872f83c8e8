"""launchd cannot run here, so the plist is parsed and the calls go to a stand-in."""

import json
import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.home import EXECUTABLE, is_alive, shell_hook, tree, until
from tests.support.needs import PROJECT
from tests.support.records import append, marker

SERVICE = f"gui/{os.getuid()}/local.donewatch"
# The types that launchd.plist(5) gives these keys.
KEYS = {"Label": str, "ProgramArguments": list, "EnvironmentVariables": dict, "RunAtLoad": bool}
KEYS |= {"KeepAlive": dict, "ExitTimeOut": int, "ProcessType": str, "MaterializeDatalessFiles": bool}
AS_ON_A_MAC = (
    "from donewatch.install import setup; setup.local_manager = setup.Launchd\n"
    "from donewatch.install import setup; setup._START_SECONDS = 5"
)


@pytest.fixture
def plist(home):
    stand_in = home.path / "bin & <more>/launchctl"
    stand_in.parent.mkdir()
    stand_in.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('launchctl.py').read_text()}")
    stand_in.chmod(0o755)
    home.env["PATH"] = f"{stand_in.parent}:{home.env['PATH']}"
    home.patch(AS_ON_A_MAC)
    yield home.path / "Library/LaunchAgents/local.donewatch.plist"
    if home.text("launchd.pid") and is_alive(pid := int(home.text("launchd.pid"))):
        os.kill(pid, 9)


def changes(home):
    calls = [json.loads(row) for row in home.text("launchd.calls").splitlines()]
    (home.path / "launchd.calls").unlink()
    return [call for call in calls if call[0] != "print"]


def test_shipped_plist():
    agent = plistlib.loads((PROJECT / "launchd/local.donewatch.plist").read_bytes())
    assert {key: type(value) for key, value in agent.items()} == KEYS
    assert (agent["KeepAlive"], agent["ProcessType"]) == ({"SuccessfulExit": False}, "Interactive")
    assert (agent["ExitTimeOut"] > 10, agent["MaterializeDatalessFiles"]) == (True, True)


def test_the_shipped_plist_by_hand_as_the_manual_says(home, plist):
    (home.path / ".local/bin").mkdir(parents=True)
    (home.path / ".local/bin/donewatch").symlink_to(EXECUTABLE)
    _, script = re.findall(r"(?s)```sh\n(.*?)```", (PROJECT / "docs/service.md").read_text())
    env = home.env | {"PATH": f"{home.env['PATH']}:{EXECUTABLE.parent}"}
    subprocess.run(["bash", "-ec", script], env=env, cwd=PROJECT, check=True)
    until(lambda: "daemon.ready" in home.text("Library/Logs/donewatch/daemon.log"))


def test_install_upgrade_and_uninstall(home, plist):
    home.cli("install")
    agent = plistlib.loads(plist.read_bytes())
    assert {key: type(value) for key, value in agent.items()} == KEYS | {"StandardErrorPath": str}
    assert "--wait-for-config" in agent["ProgramArguments"]
    assert agent["Label"] == plist.stem
    assert agent["EnvironmentVariables"] == {k: v for k, v in home.env.items() if k not in ("HOME", "LANG")}
    bootstrap = ["bootstrap", f"gui/{os.getuid()}", str(plist)]
    assert changes(home)[-2:] == [["enable", SERVICE], bootstrap]
    home.write(marker("x"))
    until(home.notes)
    assert "daemon.ready" in Path(agent["ProgramArguments"][-1]).read_text()

    first = home.status()["pid"]
    said = home.cli("install", "--no-service").stdout
    assert ("was not restarted" in said, "Start the daemon" in said) == (True, False)
    home.cli("install")
    calls = changes(home)
    assert (calls[0], calls[-2:]) == (["bootout", SERVICE], [bootstrap, bootstrap])
    assert home.status()["pid"] not in (first, None)

    home.cli("uninstall")
    assert changes(home)[0] == ["bootout", SERVICE]
    until(lambda: not home.status()["running"])
    assert not plist.exists()
    assert home.notes() == ["x"]


def test_failed_start_shows_the_daemons_own_error(home, plist):
    home.state.touch()
    said = home.cli("install", code=1).stderr
    assert "while starting the service" in said
    assert "cannot keep state" in said


def test_error_from_before_the_log_is_open_is_kept(home, plist):
    broken = append(home.path / "broken/donewatch", b"#!/bin/sh\necho 'No module named x' >&2; exit 1\n")
    broken.chmod(0o755)
    home.patch(f"{AS_ON_A_MAC}\nimport sys; sys.argv[0] = {str(broken)!r}")
    assert "No module named x" in home.cli("install", code=1).stderr
    assert "No module named x" in home.cli("doctor", code=1).stdout


def test_shipped_plist_keeps_that_error_too(home):
    append(home.path / ".local/bin/donewatch", b'#!/bin/sh\necho "$@" >&2\n').chmod(0o755)
    agent = plistlib.loads((PROJECT / "launchd/local.donewatch.plist").read_bytes())
    subprocess.run(agent["ProgramArguments"], env=home.env, check=True)
    assert home.text("Library/Logs/donewatch/stderr.log").startswith("run --wait-for-config --log-file /")


def test_folders_that_macos_protects_are_named(home, plist):
    home.cli("install")
    assert "Full Disk Access" not in home.cli("doctor").stdout
    archive = '[hooks.keep]\ntype = "archive"\npath = "~/Documents/archive"\n'
    home.configure(hooks=archive + shell_hook("up", 'sh "$HOME/Desktop/up.sh" /Volumes/disk /tmp'))
    for said in (home.cli("install").stdout, home.cli("doctor").stdout):
        assert "access to ~/Documents/archive/projects, ~/Desktop/up.sh, /Volumes/disk, with" in said
        assert "Full Disk Access" in said


def test_notification_through_osascript_is_not_taken_as_shown(home, plist):
    append(home.path / "bin & <more>/osascript", b"#!/bin/sh\n").chmod(0o755)
    as_mac = "from donewatch.hooks import desktop; desktop.is_macos = lambda: True"
    script = f"#!{sys.executable}\n{AS_ON_A_MAC}\n{as_mac}\nfrom donewatch.__main__ import main; main()"
    home.command = [append(home.path / "mac/donewatch", script.encode())]
    home.command[0].chmod(0o755)
    for said in (home.cli("install").stdout, home.cli("doctor").stdout):
        assert "open Script Editor, run `display notification" in said
        assert not re.search(r"(?m)^sent |^ok +desktop", said)


def test_daemon_started_by_hand_is_in_the_way(home, plist):
    home.start()
    assert f"pid {home.daemon.pid}" in home.cli("install", code=1).stderr


def test_service_that_was_just_started_makes_the_first_copies(home, plist):
    path = home.write(marker())
    assert "copied    1 session" in home.cli("install", "--archive").stdout
    assert list(tree(home.default_archive).values()) == [path.read_bytes()]
    assert home.events() == []
    assert home.status()["running"]
