"""The real Claude Code, with the command file that `install` writes."""

import shutil

from tests.support.home import EVERY_EVENT, until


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
