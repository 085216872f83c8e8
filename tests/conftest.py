import gc
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, is_hypothesis_test, settings

from tests.support import needs
from tests.support.claude import Claude
from tests.support.desktop import Desktop
from tests.support.home import EXECUTABLE, Home
from tests.support.launching import Launcher
from tests.support.rig import Rig

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "first-failure", settings.get_profile("seeded"), phases=[Phase.explicit, Phase.generate]
)
settings.load_profile("seeded")
Home.launcher = Launcher(EXECUTABLE)

# A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not (item.path.parent.name == "e2e" or is_hypothesis_test(item.obj)))
    gc.freeze()  # Otherwise each full collection walks all the tests and modules again.


@pytest.fixture(autouse=True)
def _nothing_of_the_real_user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.resolve()))
    if sys.platform == "darwin":
        monkeypatch.setenv("PATH", str(needs.PROJECT / "tests/support/on-macos"), prepend=os.pathsep)
    for name in list(os.environ):
        if name.startswith(("XDG_", "DONEWATCH_", "CLAUDE_", "DBUS_")):
            monkeypatch.delenv(name)


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path) as scratch:
        yield scratch
    assert "Traceback" not in scratch.text("log")


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
def bus(home):
    """A desktop whose notification server has not started yet."""
    needs.programs("dunst", "xvfb-run", "xauth", "dbus-run-session", package="dunst, xvfb, xauth and dbus")
    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        closing(Desktop(Path(folder))) as it,
    ):
        home.env["DBUS_SESSION_BUS_ADDRESS"] = it.address
        yield it


@pytest.fixture
def desktop(bus):
    bus.start_dunst()
    return bus


@pytest.fixture
def claude(home):
    with closing(Claude(home, needs.claude())) as client:
        yield client


@pytest.fixture
def namespace(home):
    """Puts donewatch in a user and mount namespace. Gives a function that runs a script in there."""
    needs.user_namespaces()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", "echo; exec cat"], **pipes) as keeper:
        keeper.stdout.readline()
        enter = ["nsenter", "-t", str(keeper.pid), "-U", "-m", "--preserve-credentials"]
        home.command = enter + home.command
        yield lambda script: subprocess.check_output([*enter, "sh", "-ec", script], env=home.env, text=True)


@pytest.fixture
def unprivileged(home):
    """File modes then bind donewatch, even when the tests run as root."""
    if os.geteuid() == 0:
        needs.programs("setpriv", package="util-linux")
        home.command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *home.command]
