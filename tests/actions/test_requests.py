"""`test`, `retry` and `replay`: through the daemon, and without one."""

import os

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.needs import ANY_BYTES_IN_NAMES
from tests.support.records import ago, append, marker, prompt, reply
from tests.support.terminal import PROGRESS_AT_ONCE, on_terminal

NOTE_THE_BAR = """
import pathlib, rich.progress
def add_task(bar, label, real=rich.progress.Progress.add_task, **keys):
    if label == "Running hooks":
        (pathlib.Path.home() / "drawn").touch()
    return real(bar, label, **keys)
rich.progress.Progress.add_task = add_task
"""


@pytest.fixture(params=["through the daemon", "directly"])
def ready(request, home):
    """Call it once the config is written."""
    return home.start if request.param == "through the daemon" else home.once


def test_sample_has_disposable_files_and_ignores_filters(home, ready):
    run = 'cd "$DONEWATCH_CWD" && rm "$DONEWATCH_TRANSCRIPT" && echo "parent $PPID"'
    home.configure('exclude = ["/"]', shell_hook("remove", run, on="closed", tags=["never"]))
    ready()
    said = home.cli("test").stdout
    (event,) = home.events()
    assert event["trigger"] == "test"
    assert not os.path.exists(event["cwd"])
    assert "ok        remove on closed" in said
    assert home.daemon is None or f"parent {home.daemon.pid}" in said


def test_failed_test_shows_its_output_and_leaves_nothing_to_retry(home, ready):
    home.configure(hooks=shell_hook("bad", "echo no route; false", retries=3))
    ready()
    assert "| no route" in home.cli("test", "bad", code=1).stdout
    assert home.events() == []
    assert (home.status()["failed"], home.status()["waiting"]) == ([], [])


def test_test_leaves_no_sample_in_the_archive(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    assert "copied" in home.cli("test", "keep").stdout
    assert tree(home.path / "kept") == {}


def test_retry_runs_a_failure_again_with_the_same_id(home, ready):
    home.configure(hooks=shell_hook("up", 'echo "$DONEWATCH_ID $DONEWATCH_ATTEMPT" >> ~/ids; test -e ~/go'))
    home.once()
    home.write(marker("x"))
    home.once(code=1)
    ready()
    assert "failed    up" in home.cli("retry", code=1).stdout
    (home.path / "go").touch()
    assert "ok        up" in home.cli("retry").stdout
    assert home.text("ids").splitlines() == [f"{home.events()[0]['id']} {attempt}" for attempt in (1, 2, 3)]
    assert home.cli("retry").stdout == "Nothing has failed.\n"


@pytest.mark.parametrize(("settings", "on"), [('exclude = ["/home/me"]', "done"), ("", "closed")])
def test_retry_is_cancelled_if_the_config_no_longer_wants_it(home, ready, settings, on):
    home.configure(hooks=shell_hook("up", "false"))
    home.once()
    home.write(marker())
    home.once(code=1)
    home.configure(settings, shell_hook("up", "touch ~/ran", on=on))
    ready()
    assert "cancelled" in home.cli("retry").stdout
    assert not (home.path / "ran").exists()


def test_replay_sends_done_and_settled_for_past_sessions(home, ready):
    home.configure('exclude = ["/secret"]', shell_hook("other", "touch ~/other"), on=["done", "settled"])
    home.write(marker("old", timestamp=ago(30 * 86400)))
    recent = home.write(marker("recent", timestamp=ago(60)))
    home.write(marker("reopened"), prompt())
    home.write(marker("excluded", cwd="/secret"))
    ready()
    assert recent.stem[:8] in home.cli("replay", "--all", "--dry-run").stdout
    assert home.events() == []
    home.cli("replay", "--all", "--hook", "seen")
    assert home.notes() == ["old", "old", "recent", "recent"]
    assert home.kinds() == ["done", "settled"] * 2
    assert not (home.path / "other").exists()
    home.cli("replay", "--since", "7d")
    home.cli("replay", recent.stem[:8])
    until((home.path / "other").exists)
    assert home.notes()[4:] == ["recent"] * 4
    assert len({event["id"] for event in home.events()}) == 8
    assert {event["trigger"] for event in home.events()} == {"replay"}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["test", "nope"], "The hooks are: seen"),
        (["retry", "--hook", "nope"], "The hooks are: seen"),
        (["replay", "--all", "--hook", "nope"], "The hooks are: seen"),
        (["replay", "zzz"], "abc1"),
        (["replay", "abc"], "abc2"),
        (["replay", "--since", "7 days"], "7d"),
        (["replay"], "--all"),
        (["replay", "abc1", "--all"], "together"),
    ],
)
def test_bad_request_gets_the_candidates(home, arguments, advice):
    for name in ("abc1", "abc2"):
        path = home.write(marker())
        path.rename(path.with_stem(name))
    done = home.cli(*arguments, code=None)
    assert done.returncode != 0
    assert advice in done.stderr
    assert home.events() == []


def test_request_under_another_config_takes_nothing_from_the_daemon(home):
    home.configure("settle_seconds = 0", on=["done", "settled"])
    home.once()
    path = home.write(marker("1"))
    home.once()
    append(path, marker("2"), reply())
    other = append(home.path / "other.toml", shell_hook("other", "true").encode())
    home.cli("test", "--config", other)
    home.once()
    assert home.notes() == ["1", "1", "2", "2"]


def test_request_right_after_an_edit_runs_the_new_hook(home):
    home.configure(hooks=shell_hook("up", "echo old"))
    home.start()
    home.configure(hooks=shell_hook("up", "echo new"))
    assert "| new" in home.cli("test", "up").stdout


@pytest.mark.skipif(not ANY_BYTES_IN_NAMES, reason="APFS refuses such a name")
def test_error_that_quotes_a_path_which_is_not_utf8_is_stored(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"\non = "done"')
    home.once()
    project = os.fsdecode(b"-caf\xe9")
    append(home.path / "kept/projects" / project, b"a file in the way")
    append(home.session(project), marker())
    home.once(code=1)
    assert "caf\ufffd" in home.status()["waiting"][0]["reason"]


def test_request_under_another_config_leaves_other_deliveries_alone(home):
    home.configure(hooks=shell_hook("up", "true"))
    home.once()
    path = home.write(marker())
    home.configure(hooks=shell_hook("up", "kill -9 $PPID"))
    home.once(code=-9)
    hooks = shell_hook("try", "true") + shell_hook("up", "true", on="closed")
    home.cli(
        "replay", path.stem, "--hook", "try", "--config", append(home.path / "other.toml", hooks.encode())
    )
    assert "up" in [delivery["hook"] for delivery in home.status()["waiting"]]


def test_retry_says_so_when_the_hook_has_left_the_config(home):
    home.configure(hooks=shell_hook("up", "false"))
    home.once()
    home.write(marker())
    home.once(code=1)
    home.configure()
    assert "hook up was removed from the config" in home.cli("retry", code=1).stderr


def test_replay_ends_with_a_total_on_stderr(home, ready):
    home.configure(hooks=shell_hook("up", 'test "$DONEWATCH_NOTE" = good'))
    assert home.cli("replay", "--all").stderr == ""
    home.write(marker("good"))
    home.write(marker("bad"))
    ready()
    home.patch(PROGRESS_AT_ONCE)
    assert home.cli("replay", "--all", "--dry-run").stderr == ""
    done = home.cli("replay", "--all", code=1)
    assert done.stderr == "donewatch: replayed 2 sessions in 4 deliveries: 3 ok, 1 failed\n"
    assert sorted(row.split()[0] for row in done.stdout.splitlines()) == ["failed", "ok", "ok", "ok"]


def test_replay_shows_progress_on_a_terminal(home, ready):
    """The hook goes on with the second session only once the bar has been drawn."""
    wait = "test -e ~/first && until test -e ~/drawn; do sleep 0.01; done; touch ~/first"
    home.configure(hooks=shell_hook("up", wait))
    home.write(marker())
    home.write(marker())
    ready()
    home.patch(PROGRESS_AT_ONCE + NOTE_THE_BAR)
    screen = on_terminal(home, "replay", "--all", "--hook", "up")
    assert "Running hooks" in screen
    assert screen.endswith("2 ok\n")


@pytest.mark.parametrize(
    ("more", "typed", "asks", "runs"),
    [
        ([], "n\n", True, False),
        ([], "y\n", True, True),
        (["--yes"], "", False, True),
        (["--hook", "seen"], "", False, True),
    ],
)
def test_replay_to_every_hook_asks_first_on_a_terminal(home, more, typed, asks, runs):
    home.write(marker())
    said = on_terminal(home, "replay", "--all", *more, typed=typed)
    assert ("1 session would go to hook seen" in said, bool(home.events())) == (asks, runs)
