"""The real Claude Code, with the command file that `install` writes."""

import shutil

from tests.support.home import EVERY_EVENT, until
from tests.support.interactive import Interactive


def test_done_fires_once_and_not_for_its_fork(home, claude):
    home.cli("install", "--no-service")
    home.start()
    claude("fix the login redirect, then /done")
    note = "shipped & <b>ok</b> #billing"
    claude("--continue", f"/done {note}")
    home.expect(note)
    assert any("Session marked done" in request for request in claude.api.requests)
    claude("--continue", "--fork-session", "a question in a fork")
    home.expect(note)
    event = home.events()[0]
    assert (event["cwd"], event["tags"]) == (str(claude.project), ["billing"])
    assert [row["session_id"] for row in home.json("list") if row["note"] == note] == [event["session_id"]]
    assert "ok       format" in home.cli("doctor", code=None).stdout


def test_archived_session_is_restored_and_resumed(home, claude):
    home.configure("settle_seconds = 0.2\nsettle_timeout_seconds = 5", on=EVERY_EVENT)
    home.cli("install", "--no-service", "--archive")
    home.start()
    claude("the password is swordfish")
    claude("--continue", "/done shipped")
    until(lambda: home.kinds() == ["done", "settled", "closed"] and not home.status()["waiting"])
    (transcript,) = home.root.glob("*/*.jsonl")
    (copy,) = home.json("list", "--archived")
    assert (home.path / copy["transcript"]).read_bytes() == transcript.read_bytes()

    shutil.rmtree(transcript.parent)
    assert f"claude --resume {transcript.stem}" in home.cli("restore", transcript.stem[:8]).stdout
    claude.api.requests.clear()
    claude("--resume", transcript.stem, "what was it?")
    assert any("swordfish" in request and "what was it?" in request for request in claude.api.requests)
    until(lambda: "reopened" in home.kinds())
    home.fence()
    assert home.kinds() == EVERY_EVENT


def test_a_deleted_session_is_found_in_browse_and_carried_on(home, claude):
    claude("the password is swordfish")
    claude("something else")
    home.cli("install", "--no-service", "--archive-all")
    shutil.rmtree(next(home.root.iterdir()))
    (home.path / "bin").mkdir()
    (home.path / "bin/claude").symlink_to(claude.executable)
    claude.env = home.env | claude.env | {"PATH": f"{home.path}/bin:{home.env['PATH']}"}
    with Interactive(claude, "browse", through=home.command) as terminal:
        terminal.wait_for("2 sessions")
        terminal.type("swordf")
        terminal.press("Enter", "Claude Code")
        terminal.enter("what was it?")
        until(lambda: any("swordfish" in asked and "what was it?" in asked for asked in claude.api.requests))
        terminal.wait_for("Understood.", 2)
        terminal.exit()
