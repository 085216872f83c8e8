"""launchd cannot run here, so the plist is parsed and the calls go to a stand-in."""

import json
import os
import plistlib
import sys
from pathlib import Path

import pytest

from tests.support.home import is_alive, until
from tests.support.needs import PROJECT
from tests.support.records import marker

SERVICE = f"gui/{os.getuid()}/local.donewatch"
# The types that launchd.plist(5) gives these keys.
KEYS = {"Label": str, "ProgramArguments": list, "EnvironmentVariables": dict, "RunAtLoad": bool}
KEYS |= {"KeepAlive": dict, "ExitTimeOut": int, "ProcessType": str}


@pytest.fixture
def plist(home):
    stand_in = home.path / "bin & <more>/launchctl"
    stand_in.parent.mkdir()
    stand_in.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('launchctl.py').read_text()}")
    stand_in.chmod(0o755)
    home.env["PATH"] = f"{stand_in.parent}:{home.env['PATH']}"
    home.patch(
        "from donewatch import service; service.local_manager = service.Launchd\n"
        "from donewatch.service import setup; setup._START_SECONDS = 5"
    )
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
    assert agent["ExitTimeOut"] > 10


def test_install_upgrade_and_uninstall(home, plist):
    home.cli("install")
    agent = plistlib.loads(plist.read_bytes())
    assert {key: type(value) for key, value in agent.items()} == KEYS
    assert agent["Label"] == plist.stem
    assert agent["EnvironmentVariables"] == {k: v for k, v in home.env.items() if k not in ("HOME", "LANG")}
    bootstrap = ["bootstrap", f"gui/{os.getuid()}", str(plist)]
    assert changes(home)[-2:] == [["enable", SERVICE], bootstrap]
    home.write(marker("x"))
    until(home.notes)
    assert "daemon.ready" in Path(agent["ProgramArguments"][-1]).read_text()

    first = home.status()["pid"]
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


def test_daemon_started_by_hand_is_in_the_way(home, plist):
    home.start()
    assert f"pid {home.daemon.pid}" in home.cli("install", code=1).stderr
