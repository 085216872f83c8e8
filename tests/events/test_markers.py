"""`settled`, `closed` and `reopened` on the real daemon, and the guard on `closed` scripts."""

import os
import time

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.records import append, line, marker, prompt, reply, title

QUICK = "settle_seconds = 0.05"
REMOVE = shell_hook("remove", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed")
UPLOAD = shell_hook("upload", "test -e ~/online", on="settled")


def reasons(home):
    return [delivery["reason"] for delivery in home.status()["waiting"] if delivery["hook"] == "remove"]


def outcome(home, hook):
    return [d["state"] for entry in home.json("history") for d in entry["deliveries"] if d["hook"] == hook]


def test_each_event_fires_once_in_order_with_a_kill_between_each(home):
    home.configure(QUICK, on=EVERY_EVENT)
    path = home.session()

    def reaches(*kinds):
        home.start()
        until(lambda: home.kinds() == list(kinds) and not home.status()["waiting"])
        home.kill()
        home.once()
        assert home.kinds() == list(kinds)

    home.once()
    with home.client_holding(path):
        append(path, prompt(), marker(), reply(stop_reason="tool_use"))
        reaches("done")
        append(path, reply())
        reaches("done", "settled")
    reaches("done", "settled", "closed")
    append(path, prompt("more"), reply(), prompt("and more"))
    reaches("done", "settled", "closed", "reopened")
    assert len({event["id"] for event in home.events()}) == 4
    assert len({event["marker_id"] for event in home.events()}) == 1


def test_settled_comes_by_timeout_without_a_reply_even_for_a_deleted_file(home):
    home.configure("settle_timeout_seconds = 0.5", on=EVERY_EVENT)
    home.start()
    path = home.session()
    with home.client_holding(path):
        append(path, marker())
        until(home.kinds)
        path.unlink()
        until(lambda: home.kinds() == ["done", "settled"])


def test_closed_follows_a_killed_client(home):
    home.configure(QUICK, on=EVERY_EVENT)
    home.start()
    path = home.session()
    with home.client_holding(path) as client:
        append(path, marker(), reply())
        until(lambda: "settled" in home.kinds())
        client.kill()
        until(lambda: "closed" in home.kinds())


def test_prompt_cancels_closed_and_a_forks_prompt_does_not(home):
    home.configure(QUICK, on=EVERY_EVENT)
    home.once()
    path = home.write(marker("1"), prompt(), done := marker("2"), reply())
    home.write(done | {"sessionId": path.stem}, reply(), prompt("in the fork"))
    home.start()
    until(lambda: "closed" in home.kinds())
    assert list(zip(home.kinds(), home.notes(), strict=True)) == [
        *((kind, "1") for kind in ("done", "settled", "reopened")),
        *((kind, "2") for kind in ("done", "settled", "closed")),
    ]


def test_old_marker_has_no_later_events(home):
    home.configure(QUICK, on=EVERY_EVENT)
    path = home.write(marker(), reply())
    home.once()
    append(path, prompt())
    home.once()
    assert home.kinds() == []


def test_with_no_sessions_folder_closed_takes_an_hour(home):
    (home.claude / "sessions").rmdir()
    home.configure(QUICK, on=EVERY_EVENT)
    home.once()
    path = home.write(marker(), reply())
    home.once()
    for minutes, expected in ((59, ["done", "settled"]), (61, ["done", "settled", "closed"])):
        os.utime(path, (time.time() - minutes * 60,) * 2)
        home.once()
        assert home.kinds() == expected


@pytest.fixture
def blocked(home):
    """A closed session whose removal waits for an upload that has failed."""
    home.configure(QUICK, UPLOAD + REMOVE)
    home.start()
    path = home.write(marker(), reply())
    until(lambda: reasons(home) == ["waits for hook upload to succeed on settled"])
    (home.path / "online").touch()
    return path


def test_closed_script_waits_until_the_earlier_one_has_succeeded(home, blocked):
    assert blocked.exists()
    home.cli("retry")
    until(lambda: not blocked.exists())


def test_closed_script_waits_while_the_session_is_open_again(home, blocked):
    with home.client_holding(blocked) as client:
        home.cli("retry")
        until(lambda: reasons(home) == [f"waits for Claude Code (pid {client.pid}) to close the session"])
        assert blocked.exists()
    until(lambda: not blocked.exists())


@pytest.mark.parametrize("daemon", ["running", "stopped"])
def test_closed_script_is_cancelled_by_a_prompt_even_an_unread_one(home, blocked, daemon):
    if daemon == "stopped":
        home.stop()
    append(blocked, prompt("one more thing"))
    home.cli("retry")
    if daemon == "stopped":
        home.once()
    until(lambda: outcome(home, "remove") == ["cancelled"])
    assert blocked.exists()


def test_closed_script_leaves_a_transcript_that_lost_its_marker(home, blocked):
    blocked.write_bytes(b"")
    append(blocked, title("A stub"))
    home.cli("retry")
    until(lambda: "still ends with its marker" in "".join(reasons(home)))
    assert blocked.exists()


def test_discarding_the_failure_frees_the_closed_script(home, blocked):
    assert "Discarded 1 delivery" in home.cli("retry", "--discard").stdout
    until(lambda: not blocked.exists())


def test_second_file_of_the_same_name_does_not_take_the_session_over(home):
    home.configure(QUICK, REMOVE, on=EVERY_EVENT)
    home.start()
    path = home.session()
    with home.client_holding(path):
        append(path, marker(), reply())
        until(lambda: "settled" in home.kinds())
        twin = append(home.root / "-other" / path.name, title("A stub"))
        home.fence()
    until(lambda: not path.exists())
    assert twin.exists()


def test_closed_fires_once_the_root_is_back(home):
    home.configure(f"{QUICK}\nsweep_seconds = 0.1", on=EVERY_EVENT)
    home.once()
    path = home.session()
    with home.client_holding(path):
        append(path, marker(), reply())
        until(lambda: home.once() and "settled" in home.kinds())
    away = home.root.rename(home.path / "away")
    home.start()
    home.cli("test", "seen")  # by now it has looked, and found nothing
    away.rename(home.root)
    until(lambda: "closed" in home.kinds())


def test_prompt_reopens_a_session_that_was_cut_down_to_a_stub(home):
    home.configure("settle_seconds = 0", on=["done", "reopened"])
    home.once()
    first = prompt()
    path = home.write(first, marker(timestamp=first["timestamp"]), reply())
    home.once()
    path.write_bytes(line(first))
    home.once()
    assert home.kinds() == ["done"]
    append(path, prompt("more"))
    home.once()
    assert home.kinds() == ["done", "reopened"]


@pytest.mark.parametrize(
    ("before", "last"),
    [
        ([], "reopened"),
        (["<task-notification>x</task-notification>"], "closed"),
        (["<task-notification>x</task-notification>", "[Request interrupted by user]"], "reopened"),
    ],
)
def test_prompt_that_is_too_long_to_read_is_known_by_its_reply(home, before, last):
    home.configure("settle_seconds = 0", on=EVERY_EVENT)
    home.once()
    home.write(marker(), reply(), *map(prompt, before), prompt("x" * (17 << 20)), reply())
    home.once()
    assert home.kinds()[-1] == last


@pytest.mark.parametrize("file", ["is gone", "is dated in the future"])
def test_runs_from_cron_settle_a_session_whose_file(home, file):
    home.configure("settle_timeout_seconds = 1.5", on=["done", "settled"])
    home.once()
    path = home.write(marker())
    home.once()
    path.unlink() if file == "is gone" else os.utime(path, (4e9, 4e9))
    until(lambda: home.once() and home.kinds() == ["done", "settled"])


def test_closed_script_is_retried_without_a_daemon_after_a_copy_of_the_last_lines(home):
    remove = shell_hook("remove", 'test -e ~/go && rm "$DONEWATCH_TRANSCRIPT"', on="closed")
    home.configure("settle_seconds = 0", f'{remove}[hooks.keep]\ntype = "archive"\npath = "kept"')
    home.once()
    path = home.write(marker(), reply())
    home.once(code=1)
    whole = append(path, title("Renamed later")).read_bytes()
    (home.path / "go").touch()
    home.cli("retry")
    assert not path.exists()
    assert list(tree(home.path / "kept").values()) == [whole]
