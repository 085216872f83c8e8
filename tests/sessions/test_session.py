import pytest

from donewatch.sessions.describe import session_info
from donewatch.sessions.session import Prompted
from donewatch.sessions.transcript import Transcript
from tests.support.records import ago, line, lines, marker, prompt, queued_prompt, reply, title, tool_result

JUST_BEFORE = ago(60.002)
DONE = marker(timestamp=ago(60))


def state(*rows):
    session = after(*rows)
    return session.state_for(session.marker)


def after(*rows):
    transcript = Transcript("s", ["done"])
    transcript.feed(lines(*rows))
    return transcript.session


@pytest.mark.parametrize(
    "row",
    [
        prompt("one more thing"),
        prompt([{"type": "image", "source": {}}]),
        prompt("undated", timestamp=None),
        prompt("a fork gives all records one promptId", promptId=DONE["promptId"]),
        marker(name="review"),
        queued_prompt(),
        queued_prompt([{"type": "image", "source": {}}]),
    ],
)
def test_prompt_reopens(row):
    assert state(DONE, reply(), row) == "reopened"


@pytest.mark.parametrize(
    "row",
    [
        prompt("the command's body", isMeta=True),
        prompt("a subagent's task", isSidechain=True),
        prompt("a summary", isCompactSummary=True),
        tool_result(),
        prompt("<command-name>/exit</command-name>\n<command-message>exit</command-message>"),
        prompt("<local-command-stdout>Bye</local-command-stdout>"),
        prompt("<bash-input>ls</bash-input>"),
        prompt("<task-notification>finished</task-notification>"),
        prompt([{"type": "text", "text": "[Request interrupted by user]"}]),
        marker(name="stacked", promptId=DONE["promptId"]),
        prompt("replayed", timestamp=ago(120)),
        {"type": "last-prompt", "lastPrompt": "user"},
        marker("a second marker"),
        queued_prompt("a task has finished", mode="task-notification"),
        prompt("Stop hook feedback:\n[./check]: commit first"),
        prompt("Operation stopped by hook: marked"),
        prompt("[Your previous response had no visible output. Please continue.]"),
    ],
)
def test_other_records_do_not_reopen(row):
    assert state(DONE, reply(), row) == "done"


def test_replayed_marker_does_not_make_a_reopened_session_done():
    assert state(DONE, prompt(), DONE) == "reopened"


@pytest.mark.parametrize(
    ("row", "ended"),
    [
        (reply(), True),
        ({"type": "system", "subtype": "turn_duration"}, True),
        (reply("end_turn", stop_reason="tool_use"), False),
        (reply(isSidechain=True), False),
        ({"type": "system", "subtype": "informational", "preventContinuation": True}, True),
        (prompt("Operation stopped by hook: marked"), True),
        ({"type": "system", "preventContinuation": True, "timestamp": JUST_BEFORE}, True),
        ({"type": "system", "preventContinuation": True, "timestamp": ago(120)}, False),
        (reply(timestamp=ago(120)), False),
    ],
)
def test_turn_end(row, ended):
    assert after(reply(), DONE, row).turn_ended is ended


def test_title_is_the_last_custom_one_else_the_last_generated_and_never_a_prompt():
    custom = {"type": "custom-title", "customTitle": "Mine"}
    assert after(title("One"), title("Two")).title == "Two"
    assert after(custom, title("Later")).title == "Mine"
    assert after(prompt("my password"), {"type": "summary", "summary": "Other"}).title is None
    assert after(title("x" * 300)).title == "x" * 200


def prompts(*rows):
    facts = Transcript("s", ["done"]).feed(lines(*rows))
    return [fact.prompt.id for fact in facts if isinstance(fact, Prompted)]


def test_prompts_leave_out_those_that_are_stacked_or_older_than_the_marker():
    first, last = prompt(timestamp="2025-01-01T00:00:00Z"), prompt()
    stacked = marker(name="stacked", promptId=DONE["promptId"])
    assert prompts(first, tool_result(), DONE, stacked, first, last, first) == [first["uuid"], last["uuid"]]


def test_prompt_that_is_glued_to_a_torn_tool_result_is_read():
    first, glued = prompt(), prompt()
    assert prompts(first, line(tool_result("x" * 200))[:250], glued) == [first["uuid"], glued["uuid"]]


@pytest.mark.parametrize(
    ("cwd", "project", "workspace"),
    [
        ("/home/me/shop/", "shop", "shop"),
        ("/home/me/shop/.claude/worktrees/x/db", "db", "shop"),
        ("C:\\Users\\me\\shop", "shop", "shop"),
        ("C:\\shop\\.claude\\worktrees\\x", "x", "shop"),
        ("/odd\\name", "odd\\name", "odd\\name"),
        ("/", "/", "/"),
    ],
)
def test_project_and_workspace(cwd, project, workspace):
    session = after(marker(cwd=cwd))
    info = session_info("s", "/s.jsonl", session, session.marker)
    assert (info.project, info.workspace) == (project, workspace)
