import pytest

from donewatch.transcript.parser import Transcript
from tests.support.records import ago, lines, marker, prompt, reply, title, tool_result

DONE = marker(timestamp=ago(60))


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
    ],
)
def test_prompt_reopens(row):
    assert after(DONE, reply(), row).state == "reopened"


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
    ],
)
def test_other_records_do_not_reopen(row):
    assert after(DONE, reply(), row).state == "done"


def test_replayed_marker_does_not_make_a_reopened_session_done():
    assert after(DONE, prompt(), DONE).state == "reopened"


@pytest.mark.parametrize(
    ("row", "ended"),
    [
        (reply(), True),
        ({"type": "system", "subtype": "turn_duration"}, True),
        (reply("end_turn", stop_reason="tool_use"), False),
        (reply(isSidechain=True), False),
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
