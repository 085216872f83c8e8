import json
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from donewatch.claude import live_clients
from donewatch.claude.roots import Roots
from donewatch.events.clients import Clients
from donewatch.sessions import closing
from donewatch.sessions.session import Session
from donewatch.state.ledger import Process
from donewatch.state.store import Store
from tests.support.home import is_alive, until
from tests.support.records import append

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
LONG_AGO = "Thu Oct  1 18:05:48 2020"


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
    assert is_held(home, entry(procStart=LONG_AGO))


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


@pytest.fixture
def macos(monkeypatch):
    """Start times then come from the real `ps`, for a user who does not live in UTC."""
    monkeypatch.setattr(live_clients, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setenv("TZ", "JST-9")
    live_clients._last_answer.cache_clear()
    yield
    live_clients._last_answer.cache_clear()


@pytest.fixture
def ps(home, monkeypatch):
    """A script that counts its calls in the file `asked`, and runs the real `ps`."""
    script = append(home.path / "bin/ps", b"")
    script.write_text(f'#!/bin/sh\necho >> ~/asked\nexec {shutil.which("ps")} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)
    return script


def date_that_the_client_writes():
    command = f"LC_ALL=C TZ=UTC ps -o lstart= -p {os.getpid()}"
    return subprocess.check_output(command, shell=True, text=True).strip()


def set_the_clock(monkeypatch):
    real = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: real(process) + 3600)


def test_on_macos_a_containers_entry_is_believed_and_a_local_one_is_checked(home, macos):
    assert is_held(home, entry(pid=2**30, pidDomain="linux:abc:pid:[1]"))
    assert not is_held(home, entry(pid=2**30))
    assert is_held(home, entry(procStart=date_that_the_client_writes()))
    assert not is_held(home, entry(procStart=LONG_AGO))


@pytest.mark.parametrize("written", ["12345", 12345, "", None, "2020-10-01T18:05:48Z"])
def test_on_macos_a_start_time_of_another_form_is_believed(home, macos, written):
    assert is_held(home, entry(procStart=written))


def test_on_macos_a_padded_day_is_the_same_day(home, macos, ps):
    ps.write_text(f"#!/bin/sh\necho '{LONG_AGO}    '\n")
    assert is_held(home, entry(procStart=LONG_AGO))
    assert not is_held(home, entry(procStart=LONG_AGO.replace(":48", ":47")))


def test_on_macos_polling_asks_ps_once_and_sees_the_client_end(home, macos, ps):
    with home.client_holding(home.root / "-p/s.jsonl") as client:
        assert all(hold(home) for _ in range(5))
        client.kill()
        until(lambda: hold(home) is None)  # It has not been reaped yet.
    assert home.text("asked") == "\n"


def test_on_macos_a_holder_with_no_entry_is_remembered_when_the_clock_is_set(home, macos, ps, monkeypatch):
    clients = Clients(Roots([home.root]), Store.empty().holders)
    with home.client_holding(home.root / "-p/s.jsonl") as client:
        assert hold(home, clients)
        (home.claude / "sessions" / f"{client.pid}.json").unlink()
        set_the_clock(monkeypatch)
        assert hold(home, clients)
        assert home.text("asked") == "\n\n"
    assert hold(home, clients) is None


@pytest.mark.parametrize(
    "script", ["#!/bin/sh\nexit 1", "#!/bin/sh\necho what", "#!/bin/sh\nexec sleep 600", ""]
)
def test_on_macos_a_session_stays_open_until_ps_works_again(home, macos, ps, monkeypatch, script):
    working = ps.read_text()
    ps.write_text(script)
    with monkeypatch.context() as patch:
        if not script:
            patch.setenv("PATH", str(home.path / "empty"))
        assert is_held(home, entry(procStart=LONG_AGO))
    ps.write_text(working)
    assert hold(home)
    assert home.text("asked") == ""
    monkeypatch.setattr(live_clients, "_PS_RETRY_SECONDS", 0)
    assert hold(home) is None


@pytest.mark.parametrize("platform", [pytest.param("linux", marks=linux_only), "darwin"])
@pytest.mark.parametrize("stored", ["1", " ".join(LONG_AGO.split()), "at 123", ""])
def test_stored_holder_is_dropped_only_for_another_time_of_the_same_form(home, monkeypatch, platform, stored):
    monkeypatch.setattr(live_clients, "sys", SimpleNamespace(platform=platform))
    holders = Store.empty().holders
    holders.save("s", [Process(os.getpid(), stored, None)])
    is_another_process = stored == "1" if platform == "linux" else stored.endswith("2020")
    assert (hold(home, Clients(Roots([home.root]), holders)) is None) == is_another_process
