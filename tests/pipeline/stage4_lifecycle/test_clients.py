import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from donewatch.claude import processes
from donewatch.claude.roots import Roots
from donewatch.kept.store import Store
from donewatch.pipeline.stage4_lifecycle.clients import Clients
from donewatch.sessions import closing
from donewatch.sessions.session import Session
from tests.support.home import is_alive, until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def hold(home, clients=None):
    clients = clients or Clients(Roots([home.root]), Store.empty().holders)
    clients.expire()
    return closing.why_open(clients.evidence("s", f"{home.root}/-p/s.jsonl", Session(), quiet=0))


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


def test_entry_that_stays_torn_holds_only_the_session_that_it_last_named(home):
    clients = Clients(Roots([home.root]), Store.empty().holders)
    file = home.claude / "sessions" / f"{os.getpid()}.json"
    for named, is_ours in (("other", False), ("s", True)):
        file.write_text(entry(sessionId=named))
        hold(home, clients)
        file.write_text('{"pid":')
        os.utime(file, (time.time() - 6,) * 2)
        assert (hold(home, clients) is not None) == is_ours


def test_torn_file_of_a_plugin_holds_nothing(home):
    assert not is_held(home, "{", "notes.json")


def test_torn_entry_that_is_dated_in_the_future_holds_for_five_seconds_at_most(home):
    assert is_held(home, "{")
    os.utime(home.claude / "sessions" / f"{os.getpid()}.json", (4e9, 4e9))
    assert hold(home).seconds <= 5


def test_on_macos_a_containers_entry_is_believed_and_a_local_one_is_checked(home, monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    assert is_held(home, entry(pid=2**30, pidDomain="linux:abc:pid:[1]"))
    assert not is_held(home, entry(pid=2**30))
    assert is_held(home, entry(procStart="Sat Dec 26 09:00:00 2026"))
