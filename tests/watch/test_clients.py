import json
import os
import subprocess
import sys

import pytest

from donewatch.layout.roots import Roots
from donewatch.lifecycle import closing
from donewatch.lifecycle.clients import Clients
from donewatch.store import Store
from donewatch.transcript.session import Session
from tests.support.home import is_alive, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def hold(home, clients=None):
    clients = clients or Clients(Roots([home.root]), Store.empty().holders)
    clients.expire()
    return closing.hold(clients.evidence("s", f"{home.root}/-p/s.jsonl", Session(), quiet=0))


def is_held(home, text, name=None):
    (home.claude / "sessions" / (name or f"{os.getpid()}.json")).write_text(text)
    return hold(home) is not None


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
