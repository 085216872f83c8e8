"""`mark` and `reopen`, and `replay` of the sessions that are not done."""

import json

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.jobs import HOSTILE
from tests.support.records import append, line, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'


def test_mark_is_one_line_of_its_own_and_all_follows_as_for_a_typed_done(home):
    path = home.write(prompt(), line(reply(cwd="/home/me/shop/api", stop_reason="tool_use"))[:-1])
    before = path.read_bytes()
    home.configure("settle_seconds = 0", on=EVERY_EVENT)
    home.once()
    home.cli("mark", path.stem[:8], path, "--note", f"#late {HOSTILE}")
    home.once()
    assert home.kinds() == ["done", "settled", "closed"]
    event = home.events()[0]
    assert (event["note"], event["tags"], event["cwd"]) == (f"#late {HOSTILE}", ["late"], "/home/me/shop/api")
    empty, added, end = path.read_bytes().removeprefix(before).split(b"\n")
    assert (empty, end, "uuid" in json.loads(added)) == (b"", b"", False)
    assert [row["marker_id"] for row in home.json("list")] == [event["marker_id"]]


def test_reopen_fires_once_and_cancels_a_waiting_script(home):
    hooks = shell_hook("upload", "test -e ~/go") + shell_hook("remove", "touch ~/removed", on="closed")
    home.configure("settle_seconds = 0", hooks, on=EVERY_EVENT, after=[])
    home.once()
    path = home.write(marker(), reply())
    home.once(code=1)
    home.cli("reopen", path.stem)
    assert "already" in home.cli("reopen", path.stem).stdout
    (home.path / "go").touch()
    home.cli("retry")
    home.once()
    assert (home.kinds(), home.json("list")[0]["state"]) == (EVERY_EVENT, "reopened")
    assert (home.status()["waiting"], (home.path / "removed").exists()) == ([], False)


def test_mark_with_another_command_and_before_the_daemons_first_run(home):
    home.configure('commands = ["done", "park"]')
    path = home.write(prompt())
    assert "never run" in home.cli("mark", path.stem, "--command", "/park").stdout
    assert home.json("list")[0]["command"] == "park"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["mark", "abc1", "zzz"], "zzz"),
        (["mark", "abc"], "several"),
        (["mark", "abc1", "--command", "park"], "`commands`"),
        (["mark", "Downloads/old.jsonl"], "not a transcript in the roots"),
        (["replay", "old", "--hook", "seen"], "donewatch restore old"),
        (["reopen", "old"], "not marked"),
        (["reopen", "abc1"], "not marked"),
    ],
)
def test_bad_request_changes_nothing(home, arguments, advice):
    home.configure(hooks=KEEP)
    for name in (
        ".claude/projects/-p/abc1",
        ".claude/projects/-p/abc2",
        "kept/projects/-p/old",
        "Downloads/old",
    ):
        append(home.path / f"{name}.jsonl", prompt())
    before = tree(home.path)
    assert advice in home.cli(*arguments, code=1).stderr
    assert tree(home.path) == before


@pytest.mark.parametrize("is_open", [False, True])
def test_marked_session_resumes_in_the_real_client_with_its_history(home, claude, is_open):
    home.configure("settle_seconds = 0.2", on=EVERY_EVENT)
    home.start()
    with claude.kept_open() as ask:
        ask("the password is swordfish")
        (path,) = until(lambda: [p for p in home.root.glob("*/*.jsonl") if b"Understood" in p.read_bytes()])
        if is_open:
            home.cli("mark", path.stem, "--note", "only for donewatch")
            until(lambda: home.kinds() == ["done", "settled"])
    if not is_open:
        home.cli("mark", path.stem, "--note", "only for donewatch")
    until(lambda: home.kinds() == ["done", "settled", "closed"])
    claude.api.requests.clear()
    claude("--resume", path.stem, "what was it?")
    assert any("swordfish" in request and "what was it?" in request for request in claude.api.requests)
    assert not any("only for donewatch" in request for request in claude.api.requests)
    until(lambda: home.kinds() == EVERY_EVENT)
    assert home.events()[0]["headless"] is True


def test_replay_closes_free_sessions_for_archives_and_hooks_that_spell_out_states(home):
    notes = '[hooks.notes]\ntype = "markdown"\npath = "notes"\n'
    home.configure(hooks=KEEP + notes, on="closed", states=["unmarked"])
    reopened, unmarked, held = home.write(marker(), prompt()), home.write(prompt()), home.write(prompt())
    with home.client_holding(held):
        assert "left out 1 session" in home.cli("replay", "--all").stderr
        assert "pid" in home.cli("replay", held.stem).stderr
    assert [(event["session_id"], event["trigger"]) for event in home.events()] == [(unmarked.stem, "replay")]
    assert (list(tree(home.path / "kept/projects/-home-me-shop")), tree(home.path / "notes")) == (
        [reopened.name],
        {},
    )
    home.cli("replay", reopened.stem)
    assert len(tree(home.path / "notes")) == 1


def test_replayed_script_gets_a_current_copy_first_under_hook_too(home):
    remove = shell_hook("remove", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed", states=["unmarked"])
    home.configure(hooks=f'{remove}{KEEP}states = ["unmarked"]')
    path = home.write(prompt(), reply())
    whole = path.read_bytes()
    home.cli("replay", "--all", "--hook", "remove")
    assert (path.exists(), list(tree(home.path / "kept").values())) == (False, [whole])


def test_replay_of_a_session_that_no_hook_takes_says_what_to_do(home):
    path = home.write(prompt())
    assert f"donewatch mark {path.stem[:8]}" in home.cli("replay", path.stem, code=1).stderr
