"""`closed` for sessions that are reopened or unmarked."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.records import ago, append, marker, prompt, queued_prompt, reply, title

BOTH = ["reopened", "unmarked"]
KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'


def configure(home, settings="", hooks="", states=BOTH, **keys):
    home.configure(f"settle_seconds = 0\n{settings}", hooks, on="closed", states=states, **keys)


@pytest.fixture(autouse=True)
def _watching(home):
    configure(home)
    home.once()


def closes(home):
    home.once()
    return [event["state"] for event in home.events()]


def rows(home, table):
    with closing(sqlite3.connect(home.state / "state.db")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_unmarked_session_closes_once_for_each_visit(home):
    path, where = home.session(), "/home/me/shop/.claude/worktrees/x"
    with home.client_holding(path):
        append(path, prompt(cwd=where, entrypoint="cli"), reply(), prompt(), last := reply())
        assert closes(home) == []
    assert closes(home) == ["unmarked"]
    fields = ("marker_id", "command", "done_at", "project", "workspace", "headless", "last_active_at")
    expected = [None, None, None, "x", "shop", False, last["timestamp"]]
    assert [home.events()[0][name] for name in fields] == expected
    append(path, title("Bookkeeping"), prompt("<command-name>/exit</command-name>"))
    assert closes(home) == ["unmarked"]
    append(path, queued_prompt(), reply())
    assert closes(home) == ["unmarked"] * 2
    assert len({event["id"] for event in home.events()}) == 2


def test_visit_settles_before_it_closes(home):
    path = home.write(prompt(), reply(stop_reason="tool_use"))
    assert closes(home) == []
    append(path, reply())
    assert closes(home) == ["unmarked"]


@pytest.mark.parametrize("is_old", [False, True])
def test_reopened_session_carries_its_last_marker(home, is_old):
    if is_old:
        shutil.rmtree(home.state)
    path = home.write(done := marker("shipped #x"), reply())
    home.once()
    append(path, prompt(), reply())
    assert closes(home) == ["reopened"]
    assert [home.events()[0][name] for name in ("marker_id", "tags")] == [done["uuid"], ["x"]]


def test_default_archive_gets_one_more_prompt_and_a_default_script_does_not(home):
    home.configure("settle_seconds = 0", KEEP, on="closed")
    home.once()
    path = home.write(marker(), reply(), prompt("one more thing"), reply())
    unmarked = home.write(prompt(), reply())
    assert closes(home) == []
    assert tree(home.path / "kept/projects") == {f"-home-me-shop/{path.name}": path.read_bytes()}
    assert unmarked.stem not in home.cli("history", "--json").stdout


def test_fork_counts_as_unmarked_and_only_its_own_prompts_are_new(home):
    parent = home.write(prompt(), reply(), marker(), reply())
    home.once()
    fork = home.write(parent.read_bytes())
    home.write(prompt(forkedFrom={"sessionId": parent.stem}), reply())
    assert closes(home) == []
    append(fork, prompt(), reply())
    assert closes(home) == ["unmarked"]
    assert (home.events()[0]["session_id"], home.events()[0]["marker_id"]) == (fork.stem, None)


def test_parent_keeps_its_prompts_when_its_fork_is_read_first(home):
    parent = home.session()
    asked = prompt(sessionId=parent.stem)
    home.write(asked, reply())
    append(parent, asked, reply("x" * 100_000))
    assert closes(home) == ["unmarked"]
    assert home.events()[0]["session_id"] == parent.stem


def test_moved_rewritten_and_repeated_prompts_are_not_new(home):
    path = home.write(asked := prompt(), reply())
    assert closes(home) == ["unmarked"]
    path = path.parent.rename(home.root / "-moved") / path.name
    path.write_bytes(path.read_bytes().replace(b'","', b'", "'))
    append(path, asked, reply())
    assert closes(home) == ["unmarked"]


def test_prompts_from_before_the_first_watch_or_ignore_before_are_not_new(home):
    home.write(prompt(timestamp=ago(3600)), reply())
    assert closes(home) == []
    configure(home, f"ignore_before = {ago(-3600)}")
    home.write(prompt(), reply())
    assert closes(home) == []


def test_hook_gets_no_visit_that_began_before_it_took_the_state(home):
    path = home.session()
    with home.client_holding(path):
        append(path, prompt(), reply())
        home.once()
        configure(home, hooks=shell_hook("late", "touch ~/late", on="closed", states=BOTH))
        home.once()
    assert (closes(home), (home.path / "late").exists()) == (["unmarked"], False)
    append(path, prompt(), reply())
    assert (closes(home), (home.path / "late").exists()) == (["unmarked"] * 2, True)


def test_one_prompt_in_an_excluded_directory_excludes_the_session(home):
    configure(home, 'exclude = ["/secret"]')
    path = home.write(prompt(), title("Hush"), prompt(cwd="/secret/x"), reply())
    home.once()
    append(path, prompt(), reply())
    assert closes(home) == []
    assert not any(b"Hush" in data for data in tree(home.state).values())


def test_headless_sessions_can_be_kept_from_a_hook(home):
    run = 'echo "$DONEWATCH_HEADLESS $DONEWATCH_STATE" >> ~/env'
    configure(home, hooks=shell_hook("env", run, on="closed", states=BOTH), headless=False)
    home.once()
    home.write(prompt(entrypoint="sdk-cli"), reply())
    taken_over = home.write(prompt(entrypoint="sdk-cli"), reply(), prompt(entrypoint="cli"), reply())
    assert closes(home) == ["unmarked"]
    assert home.events()[0]["session_id"] == taken_over.stem
    assert sorted(home.text("env").splitlines()) == ["false unmarked", "true unmarked"]


def test_user_who_asks_for_no_state_gets_no_rows(home):
    home.configure("settle_seconds = 0", on="closed")
    home.once()
    home.write(prompt(), reply())
    home.once()
    assert [rows(home, table) for table in ("prompts", "visits", "events")] == [0, 0, 0]


@pytest.mark.parametrize("then", ["nothing", "a prompt", "a marker", "a prompt that no daemon has read"])
def test_script_waits_for_a_copy_and_is_cancelled_if_the_session_goes_on(home, then):
    remove = shell_hook("remove", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed", states=["unmarked"])
    home.config.write_text(f'settle_seconds = 0\n{remove}{KEEP}on = "settled"\nstates = ["unmarked"]')
    home.once()
    (home.path / "kept").touch()
    path = home.write(prompt(), reply())
    whole = path.read_bytes()
    home.once(code=1)
    (home.path / "kept").unlink()
    if then != "nothing":
        append(path, marker() if then == "a marker" else prompt())
    if then != "a prompt that no daemon has read":
        home.once(code=None)
    home.cli("retry")
    home.once()
    assert path.exists() == (then != "nothing")
    assert next(iter(tree(home.path / "kept").values())).startswith(whole)
    assert home.status()["waiting"] == []


def test_restore_cancels_the_closed_that_is_owed_and_its_prompts_are_not_new(home):
    path = home.session()
    with home.client_holding(path):
        append(path, prompt(), reply())
        home.once()
        append(path, prompt("never read"), reply())
        copy = home.default_archive / "projects/-home-me-shop" / path.name
        append(copy, path.read_bytes())
        path.unlink()
    home.cli("restore", path.stem)
    assert closes(home) == []
    append(path, prompt(), reply())
    assert closes(home) == ["unmarked"]


def test_script_that_takes_a_state_which_no_archive_takes_is_warned_of(home):
    configure(home, hooks=KEEP)
    home.start()
    (warning,) = until(lambda: home.logged("hook.no_copy"))
    assert "unmarked" in warning["problem"]


@pytest.mark.parametrize("commands", [(["done"], ["done", "park"]), (["done", "park"], ["done"])])
def test_changing_the_commands_makes_no_old_prompt_new(home, commands):
    before, after = (f"commands = {names}" for names in commands)
    states = ["reopened"] if "park" in after else ["unmarked"]
    configure(home, before, states=states)
    home.once()
    home.write(marker(name="park"), reply(), *([prompt(), reply()] if "park" in after else []))
    home.once()
    configure(home, after, states=states)
    assert closes(home) == []
