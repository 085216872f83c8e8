import json
import os
import subprocess
import sys

import pytest

from donewatch.layout.roots import Roots
from donewatch.lifecycle.clients import Clients
from tests.support.home import is_alive, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def is_held(home, text, name=None):
    (home.claude / "sessions" / (name or f"{os.getpid()}.json")).write_text(text)
    return Clients().free_for("s", Roots([home.root])) is None


def entry(**fields):
    return json.dumps({"pid": os.getpid(), "sessionId": "s"} | fields)


def test_running_client_holds_its_own_session_only(home):
    assert is_held(home, entry())
    assert not is_held(home, entry(sessionId="other"))


def test_half_written_entry_of_a_running_client_might_hold_anything(home):
    assert is_held(home, '{"pid":')


@pytest.mark.parametrize(
    ("name", "fields"), [("1.key", {}), ("x.json", {"pid": 0}), ("x.json", {"pid": "1"})]
)
def test_other_files_hold_nothing(home, name, fields):
    assert not is_held(home, entry(**fields), name)


@linux_only
def test_killed_client_holds_nothing_even_before_it_is_reaped(home):
    with subprocess.Popen(["true"]) as client:
        until(lambda: not is_alive(client.pid))
        assert not is_held(home, entry(pid=client.pid))
    assert not is_held(home, entry(pid=client.pid))


@linux_only
def test_reused_pid_holds_nothing(home):
    with open("/proc/self/stat") as file:
        started = file.read().rpartition(")")[2].split()[19]
    assert is_held(home, entry(procStart=started))
    assert not is_held(home, entry(procStart=str(int(started) - 1)))


@linux_only
def test_client_in_a_container_is_believed(home):
    assert is_held(home, entry(pid=2**30, pidDomain="linux:abc:pid:[1]"))
