"""Whether a session is excluded, as one table of cases for all that ask."""

import pytest

from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.transcript import session_of
from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.records import append, lines, marker, prompt, reply, title

EXCLUDE = 'settle_seconds = 0\nexclude = ["/secret"]'
STATES = ["done", "reopened", "unmarked"]
KEEP = f'[hooks.keep]\ntype = "archive"\npath = "kept"\nstates = {STATES}\n'
SECRET = {"cwd": "/secret/x"}


def cases():
    """The records of each session. Those whose names begin with "hush" are excluded."""
    return {
        "done": [prompt(), marker()],
        "unmarked": [prompt()],
        "only-the-model-went-there": [prompt(), reply(**SECRET), marker()],
        "a-prompt-names-no-directory": [prompt(), prompt(cwd=None), marker()],
        "hush-began-there": [reply(**SECRET), prompt(), marker()],
        "hush-marked-there": [prompt(), marker(**SECRET)],
        "hush-a-prompt-before-the-marker": [prompt(), prompt(**SECRET), prompt(), marker()],
        "hush-an-earlier-marker": [prompt(), marker(**SECRET), prompt(), marker()],
        "hush-reopened-there": [prompt(), marker(), reply(), prompt(**SECRET)],
        "hush-unmarked": [prompt(), prompt(**SECRET), prompt()],
        "hush-the-marker-names-no-directory": [prompt(), marker(cwd=None)],
        "hush-a-network-share": [prompt(), prompt(cwd="\\\\server\\share"), marker()],
    }


ALLOWED = {name for name in cases() if not name.startswith("hush")}


def write_all(home):
    for name, rows in cases().items():
        append(home.session().with_stem(name), title(name.upper()), *rows, reply())


def reached(home):
    """The sessions that a script has heard of, and those that the archive holds."""
    return {e["session_id"] for e in home.events()}, {path.stem for path in home.path.glob("kept/*/*/*")}


@pytest.mark.parametrize("name", cases())
def test_the_rule(name):
    session = session_of("s", ["done"], [lines(*cases()[name])])
    assert is_excluded(["/secret"], session) is (name not in ALLOWED)
    assert not is_excluded([], session)


def test_the_daemon(home):
    home.configure(EXCLUDE, KEEP, on=EVERY_EVENT, states=STATES)
    home.once()
    write_all(home)
    home.once()
    assert reached(home) == (ALLOWED, ALLOWED)
    assert not any(b"HUSH" in data for data in tree(home.state).values())


@pytest.mark.parametrize("sessions", [["--all"], list(cases())], ids=["all", "named"])
def test_replay(home, sessions):
    home.configure(EXCLUDE, KEEP, on=EVERY_EVENT, states=STATES)
    write_all(home)
    home.cli("replay", *sessions)
    assert reached(home) == (ALLOWED, ALLOWED)


@pytest.mark.parametrize("has_daemon", [False, True])
def test_retry_of_what_was_queued_before_the_exclusion(home, has_daemon):
    run = 'test -e ~/online && cat >> "$HOME/seen"'
    hook = shell_hook("up", run, on=["done", "closed"], states=["unmarked"])
    home.config.write_text(f"settle_seconds = 0\n{hook}")
    home.once()
    write_all(home)
    home.once(code=1)
    home.config.write_text(f"{EXCLUDE}\n{hook}")
    (home.path / "online").touch()
    if has_daemon:
        home.start()
    home.cli("retry")
    assert reached(home)[0] == ALLOWED


@pytest.mark.parametrize("has_daemon", [False, True])
def test_what_waits_is_cancelled_if_the_session_goes_on_in_an_excluded_directory(home, has_daemon):
    upload = shell_hook("upload", "test ! -f ~/kept && touch ~/uploaded", retries=9)
    home.configure(EXCLUDE, KEEP + upload, on=EVERY_EVENT)
    home.once()
    (home.path / "kept").touch()
    path = home.write(prompt(), marker(), reply())
    home.once(code=1)
    append(path, prompt(**SECRET), reply(), marker(), reply())
    home.once(code=None)  # After this, the state holds nothing of the session's directories.
    (home.path / "kept").unlink()
    if has_daemon:
        home.start()
    home.cli("retry")
    if not has_daemon:
        home.once()
    until(lambda: not home.status()["waiting"])
    assert ((home.path / "kept").exists(), (home.path / "uploaded").exists()) == (False, False)
    assert home.kinds() == ["done", "settled"]
