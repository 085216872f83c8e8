"""Whether a session is free: the rule as a table, and then on the real daemon."""

import json
import math
import os
import time
from contextlib import closing

import pytest

from donewatch.sessions.closing import Client, Evidence, why_open
from donewatch.state.store import Store
from tests.support.home import EVERY_EVENT, until
from tests.support.records import append, marker, prompt, reply

HOUR = 3600
VANISHED = Client(7, "s", has_entry=False)
# The evidence, and then words from the reason with the seconds that the hold lasts. None means free.
CASES = {
    "no client": ({}, None),
    "a client of another session": ({"clients": [Client(7, "other")]}, None),
    "a client that names it": ({"clients": [Client(7, "s")], "quiet": 9 * HOUR}, ("pid 7", math.inf)),
    "a client that names the id in its marker": (
        {"clients": [Client(7, "old")], "session_ids": ["s", "old"]},
        ("pid 7", math.inf),
    ),
    "a vanished entry": ({"clients": [VANISHED], "quiet": 600}, ("vanished", 3000)),
    "a vanished entry, after an hour": ({"clients": [VANISHED], "quiet": HOUR}, None),
    "a vanished entry beside a live one": (
        {"clients": [VANISHED, Client(8, "s")], "quiet": HOUR},
        ("pid 8", math.inf),
    ),
    "a client on another system": (
        {"clients": [Client(7, "s", is_elsewhere=True)], "quiet": 9 * HOUR},
        ("another system", math.inf),
    ),
    "no sessions folder": ({"has_clients_folder": False, "quiet": 600}, ("no sessions/", 3000)),
    "no sessions folder, after an hour": ({"has_clients_folder": False, "quiet": HOUR}, None),
    "an old version": ({"version": "2.1.225"}, ("2.1.225", HOUR)),
    "an old version that sorts late as text": ({"version": "2.1.42"}, ("2.1.42", HOUR)),
    "an old version, after an hour": ({"version": "2.1.42", "quiet": HOUR}, None),
    "an old version that did write an entry": ({"version": "2.1.119", "was_ever_open": True}, None),
    "the first reliable version": ({"version": "2.1.226"}, None),
    "a version that is no number": ({"version": "nightly"}, None),
    "an entry that was torn just now": ({"torn_for": 1}, ("being written", 4)),
    "an entry that stays torn": ({"torn_for": 5}, None),
}


@pytest.mark.parametrize("case", CASES)
def test_rule(case):
    changes, expected = CASES[case]
    verdict = why_open(Evidence(["s"], [], quiet=0)._replace(**changes))
    if expected is None:
        assert verdict is None
    else:
        assert (expected[0] in verdict.reason, verdict.seconds) == (True, expected[1])


@pytest.fixture
def path(home):
    home.configure("settle_seconds = 0", on=EVERY_EVENT)
    home.once()
    return home.session()


def reasons(home):
    return "".join(held["reason"] for held in home.status()["open"])


@pytest.mark.parametrize("end", ["the process ends", "it names another session"])
def test_vanished_entry_holds_across_a_kill_of_the_daemon(home, path, end):
    home.start()
    with home.client_holding(path) as client:
        append(path, marker(), reply())
        until(lambda: "settled" in home.kinds() and not home.status()["waiting"])
        home.kill()
        entry = home.claude / f"sessions/{client.pid}.json"
        entry.unlink()
        home.once()
        assert home.kinds() == ["done", "settled"]
        assert "vanished" in reasons(home)
        assert f"pid {client.pid}" in home.cli("history").stdout
        if end == "it names another session":
            entry.write_text(json.dumps({"pid": client.pid, "sessionId": "next"}))
        else:
            client.communicate()
        home.once()
        assert home.kinds() == ["done", "settled", "closed"]


def test_entry_that_vanished_before_the_marker_still_holds(home, path):
    with home.client_holding(path) as client:
        append(path, prompt(), reply())
        home.once()
        (home.claude / f"sessions/{client.pid}.json").unlink()
        append(path, marker(), reply())
        home.once()
        assert home.kinds() == ["done", "settled"]


def test_client_that_keeps_the_id_from_before_a_clear_holds(home, path):
    earlier = home.session()
    with home.client_holding(earlier):
        append(path, marker(sessionId=earlier.stem), reply())
        home.once()
        assert home.kinds() == ["done", "settled"]
    home.once()
    assert home.kinds()[-1] == "closed"


@pytest.mark.parametrize(
    "fields",
    [{"pidDomain": f"linux:{'0' * 32}:pid:[4026531836]"}, {"pidDomain": "win32:x"}, {"cwd": "C:\\me"}],
)
def test_entry_from_elsewhere_holds_while_it_stays(home, path, fields):
    entry = append(home.claude / "sessions/9.json", {"pid": 2**30, "sessionId": path.stem} | fields)
    append(path, marker(), reply())
    home.start()
    until(lambda: "settled" in home.kinds())
    home.fence()
    assert "another system" in home.cli("status").stdout
    assert home.kinds() == ["done", "settled"]
    entry.unlink()
    until(lambda: "closed" in home.kinds())


def test_old_client_without_an_entry_holds_for_an_hour(home, path):
    append(path, marker(version="2.1.42"), reply())
    home.once()
    assert (home.kinds(), "2.1.42" in reasons(home)) == (["done", "settled"], True)
    os.utime(path, (time.time() - HOUR - 60,) * 2)
    home.once()
    assert home.kinds()[-1] == "closed"


def test_old_client_that_wrote_an_entry_is_believed_when_it_leaves(home, path):
    with home.client_holding(path):
        append(path, marker(version="2.1.119"), reply())
        home.once()
    home.once()
    assert home.kinds() == ["done", "settled", "closed"]


def test_holder_from_before_the_marker_is_remembered_across_a_kill(home, path):
    home.start()
    with home.client_holding(path) as client, closing(Store.read(home.state)) as store:
        until(lambda: store.holders.was_ever_open(path.stem))
        home.kill()
        (home.claude / f"sessions/{client.pid}.json").unlink()
        append(path, marker(), reply())
        home.once()
        assert home.kinds() == ["done", "settled"]
