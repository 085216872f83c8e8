"""A script on `done` or `settled` cannot take the only copy of a session."""

import shutil

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.records import ago, append, lines, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
REMOVE = 'rm "$DONEWATCH_TRANSCRIPT"'


def session(home):
    data = lines(prompt("the only copy"), reply(), marker())
    path = home.session()
    append(path.with_suffix("") / "out.txt", b"side")
    return append(path, data), data


def kept(home):
    return sorted(tree(home.path / "kept/projects").values())


@pytest.mark.parametrize(
    ("script", "on"),
    [
        (REMOVE, "done"),
        (REMOVE, "settled"),
        ('gzip "$DONEWATCH_TRANSCRIPT"', "done"),
        ('mv "$DONEWATCH_TRANSCRIPT" ~/moved', "done"),
        (f"(while ! test -e ~/go; do sleep 0.01; done; {REMOVE}) >/dev/null 2>&1 &", "done"),
    ],
)
def test_the_bytes_reach_the_archive_and_are_then_no_longer_held(home, script, on):
    timeout = 0.05 if on == "settled" else 600
    home.configure(
        f"settle_seconds = 600\nsettle_timeout_seconds = {timeout}", KEEP + shell_hook("mine", script, on=on)
    )
    home.start()
    path, data = session(home)
    until(lambda: "mine" in {entry["hook"] for entry in home.logged("hook.ok")})
    (home.path / "go").touch()
    until(lambda: not path.exists() and kept(home) == sorted([data, b"side"]))
    until(lambda: not tree(home.state / "held"))
    assert not home.logged("hook.failed")


def test_a_script_that_takes_nothing_costs_no_copy_in_the_state(home):
    home.configure("settle_seconds = 0", KEEP)
    home.once()
    append(session(home)[0], reply())
    home.once()
    assert (len(home.events()), (home.state / "held").exists()) == (1, False)


@pytest.fixture
def held(home):
    home.configure(hooks=KEEP + shell_hook("mine", REMOVE))
    home.cli("test", "keep")
    (home.path / "kept").rename(home.path / "away")
    home.once()
    path, data = session(home)
    home.once(code=1)
    assert (path.exists(), data in tree(home.state / "held").values()) == (False, True)
    (home.path / "away").rename(home.path / "kept")
    return path, data


@pytest.mark.parametrize("has_database", [True, False])
def test_they_are_held_until_the_archive_is_back(home, held, has_database):
    assert held[0].stem[:8] in home.cli("doctor", code=None).stdout
    for file in () if has_database else home.state.glob("state.db*"):
        file.unlink()
    home.cli("retry")
    home.once()
    assert (kept(home), tree(home.state / "held")) == (sorted([held[1], b"side"]), {})


@pytest.mark.parametrize("because", ["forgotten", "excluded"])
def test_they_go_when_the_session_is_forgotten_or_excluded(home, held, because):
    if because == "forgotten":
        home.cli("forget", held[0].stem, "--yes")
    else:
        home.configure('exclude = ["/home/me"]', KEEP)
        home.cli("retry")
        home.once()
    assert (kept(home), tree(home.state / "held")) == ([], {})


def test_a_replay_without_a_daemon_saves_them_too(home):
    _, data = session(home)
    home.configure(hooks=KEEP + shell_hook("mine", REMOVE))
    home.cli("replay", "--all", "--hook", "mine")
    home.once()
    assert data in kept(home)


def test_a_file_that_goes_after_the_daemon_has_ended_is_kept_with_its_tasks(home):
    home.configure("settle_seconds = 600", KEEP)
    home.once()
    path, data = session(home)
    append(home.claude / f"tasks/{path.stem}/1.json", b"a task")
    home.once()
    shutil.rmtree(path.parent)
    home.once()
    assert kept(home) == sorted([data, b"a task"])


def test_a_forget_from_before_the_held_marker_does_not_remove_it(home, held):
    append(home.path / "kept/forgotten" / held[0].stem, ago(3600).encode())
    for file in home.state.glob("state.db*"):
        file.unlink()
    home.once()
    assert held[1] in kept(home)
