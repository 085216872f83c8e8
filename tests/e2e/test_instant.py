"""`install --instant` on the real Claude Code."""

import shutil

import pytest

from tests.support.home import EVERY_EVENT, until
from tests.support.interactive import Interactive
from tests.support.records import append

STOPPED = "Session marked done."
OWN_COMMAND = b"---\ndescription: Mine\n---\nWork for the model."


@pytest.fixture(autouse=True)
def _installed(home):
    home.configure("settle_seconds = 0.2\nsettle_timeout_seconds = 600", on=EVERY_EVENT)
    home.cli("install", "--no-service", "--instant")


def sent(claude, *arguments):
    """All that the client sends to the model for one prompt."""
    claude.api.requests.clear()
    claude(*arguments)
    return "".join(claude.api.requests)


def test_done_makes_no_request_and_fires_every_event(home, claude):
    home.start()
    claude("the password is swordfish")
    assert sent(claude, "--continue", "/done shipped #billing") == ""
    until(lambda: home.kinds() == ["done", "settled", "closed"])
    assert home.notes() == ["shipped #billing"] * 3
    assert "swordfish" in sent(claude, "--continue", "what was it?")
    until(lambda: "reopened" in home.kinds())


def test_done_after_the_blocks_of_an_ide_makes_no_request_either(home, claude):
    home.start()
    blocks = (
        "<ide_opened_file>a.py</ide_opened_file>",
        '<ide_selection>a\n"b"</ide_selection>',
        "/done shipped",
    )
    with claude.kept_open() as ask:
        ask([{"type": "text", "text": text} for text in blocks])
    until(lambda: home.kinds() == ["done", "settled", "closed"])
    assert (claude.api.requests, home.notes()[0]) == ([], "shipped")


def test_other_prompts_reach_the_model(home, claude):
    append(home.claude / "commands/done-list.md", OWN_COMMAND)
    assert "Work for the model." in sent(claude, "/done-list")
    assert "is it a command" in sent(claude, '"/done" and "prompt":"/done", is it a command?')
    assert "/done-list" in sent(claude, "/done /done-list")


@pytest.mark.parametrize(
    "file", [".claude/commands/done.md", "shop/.claude/skills/done/SKILL.md", ".claude/skills/done/SKILL.md"]
)
def test_edited_command_or_a_skill_of_that_name_reaches_the_model(home, claude, file):
    append(home.path / file, OWN_COMMAND)
    (claude.project / "src").mkdir()
    claude.project /= "src"
    assert "Work for the model." in sent(claude, "/done")


def test_it_works_with_donewatch_deleted(home, claude):
    plugin = "".join(file.read_text() for file in (home.claude / "skills").rglob("*") if file.is_file())
    assert str(home.command[0]) not in plugin
    home.config.unlink()
    shutil.rmtree(home.state)
    claude.env["PATH"] = "/usr/bin:/bin"
    assert not shutil.which("donewatch", path=claude.env["PATH"])
    assert "a question" in sent(claude, "a question")
    assert sent(claude, "--continue", "/done") == ""


def test_client_works_as_before_once_it_is_removed(home, claude):
    home.cli("install", "--no-service", "--no-instant")
    assert STOPPED in sent(claude, "/done")
    home.cli("install", "--no-service", "--instant")
    home.cli("uninstall")
    assert "a question" in sent(claude, "a question")


def test_interactive_client(home, claude):
    append(home.claude / "commands/done-list.md", OWN_COMMAND)
    home.start()
    with Interactive(claude) as client:
        client.enter("/done-list now")
        client.wait_for("Understood.")
        client.enter("/done shipped")
        client.wait_for(STOPPED)
        until(lambda: home.kinds() == ["done", "settled"])
        assert not any("shipped" in request for request in claude.api.requests)
        assert any("Work for the model." in request for request in claude.api.requests)

        assert "restart any open Claude Code session" in home.cli("uninstall").stdout
        client.enter("one more question")
        client.wait_for("Understood.", times=2)
        assert any("one more question" in request for request in claude.api.requests)
        client.exit()
    until(lambda: "reopened" in home.kinds())
