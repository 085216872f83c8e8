"""What a reader sees of each shape of record. The shapes follow those of the real client."""

import pytest

from donewatch.claude import parser
from donewatch.claude.entries import Message
from donewatch.claude.lines import Line
from tests.support import viewers
from tests.support.records import (
    append,
    line,
    marker,
    prompt,
    queued_prompt,
    record,
    reply,
    title,
    tool_result,
)

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def messages(row):
    return [message for entry in parser.entries_in(Line(0, line(row)[:-1])) for message in entry.messages]


def text(words):
    return {"type": "text", "text": words}


def call(name, inputs):
    return record("assistant", [{"type": "tool_use", "id": "t1", "name": name, "input": inputs}])


def queued(mode):
    attachment = {"type": "queued_command", "commandMode": mode, "prompt": "also this"}
    return {"type": "attachment", "attachment": attachment}


SEEN = {
    "a prompt as a string": (prompt("why?"), [Message("prompt", "why?")]),
    "a prompt with an image": (
        prompt([text("see"), IMAGE]),
        [Message("prompt", "see"), Message("attachment", "image")],
    ),
    "a prompt after blocks that the editor added": (
        prompt([text("<ide_opened_file>a.py</ide_opened_file>"), text("why?")]),
        [Message("prompt", "why?")],
    ),
    "a prompt after a reminder": (
        prompt("<system-reminder>x</system-reminder>\nwhy?"),
        [Message("prompt", "why?")],
    ),
    "a marker": (marker("shipped #db"), [Message("command", "shipped #db", "/done")]),
    "a command with long arguments": (
        marker("x" * 20_000, "ask"),
        [Message("command", "x" * 20_000, "/ask")],
    ),
    "a built-in command": (
        prompt("<command-name>/clear</command-name>\n   <command-message>clear</command-message>"),
        [Message("command", "", "/clear")],
    ),
    "a prompt typed while the model works": (queued("prompt"), [Message("prompt", "also this")]),
    "a mark from the shell": (
        {"type": "donewatch-mark", "id": "1", "command-name": "done", "note": "late"},
        [Message("command", "late", "/done")],
    ),
    "a reopening from the shell": (
        {"type": "donewatch-reopen", "id": "2", "command-name": "done"},
        [Message("notice", "Reopened with `donewatch reopen`.")],
    ),
    "a shell command": (prompt("<bash-input>ls -l</bash-input>"), [Message("shell", "ls -l")]),
    "an interruption": (
        prompt([text("[Request interrupted by user]")]),
        [Message("notice", "Interrupted by the user.")],
    ),
    "a compaction summary": (
        prompt("This session is being continued", isCompactSummary=True),
        [Message("notice", "The conversation was compacted here.")],
    ),
    "a reply": (reply("An index."), [Message("reply", "An index.")]),
    "a reply as a string": (record("assistant", "An index."), [Message("reply", "An index.")]),
    "an API error": (reply("API Error: 400", isApiErrorMessage=True), [Message("notice", "API Error: 400")]),
    "a tool call": (
        call("Bash", {"description": "Test it", "command": "make test"}),
        [Message("tool", "make test", "Bash", "t1")],
    ),
    "an unknown tool": (
        call("mcp__db", {"limit": 5, "sql": "select"}),
        [Message("tool", "select", "mcp__db", "t1")],
    ),
    "a tool call of no known shape": (call(None, [1]), [Message("tool", "", "Tool", "t1")]),
}

UNSEEN = {
    "tool output": tool_result(),
    "thinking": record("assistant", [{"type": "thinking", "thinking": "hmm"}]),
    "a subagent's prompt": prompt(isSidechain=True),
    "a subagent's reply": reply(isSidechain=True),
    "a meta record": prompt(isMeta=True),
    "a command's output": prompt("<local-command-stdout>Compacted</local-command-stdout>"),
    "a shell command's output": prompt("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>"),
    "a task's notification": prompt("<task-notification>done</task-notification>"),
    "a queued notification": queued("task-notification"),
    "text that the client injects": prompt("Stop hook feedback: go on"),
    "a filler reply": reply("No response requested."),
    "a request blob": {"type": "api-request-blob", "message": {"role": "user", "content": "why?"}},
    "a title": title("Slow login"),
    "a reply with no message": {"type": "assistant", "message": 5},
    "blocks of no known shape": record("assistant", [5, {"type": ["text"]}, {"type": "text", "text": 5}]),
}


@pytest.mark.parametrize(("row", "expected"), SEEN.values(), ids=SEEN)
def test_a_reader_sees(row, expected):
    assert messages(row) == expected
    assert any(needle in line(row) for needle in parser.MESSAGES)


@pytest.mark.parametrize("row", UNSEEN.values(), ids=UNSEEN)
def test_a_reader_sees_nothing_of(row):
    assert messages(row) == []


# A record that holds the word, whether the user typed it, and whether it is a prompt.
TYPED = {
    "a-prompt": (lambda word: prompt(word), True, True),
    "a-queued-prompt": (lambda word: queued_prompt(word), True, True),
    "a-custom-command": (lambda word: marker(word, "review"), True, True),
    "a-built-in-command": (
        lambda word: prompt(f"<command-name>/model</command-name><command-args>{word}</command-args>"),
        True,
        False,
    ),
    "a-meta-record": (lambda word: prompt(word, isMeta=True), False, False),
    "a-subagents-prompt": (lambda word: prompt(word, isSidechain=True), False, False),
    "tool-output": (lambda word: tool_result(word), False, False),
    "a-tasks-notice": (lambda word: prompt(f"<task-notification>{word}"), False, False),
    "a-queued-notice": (lambda word: queued_prompt(word, "task-notification"), False, False),
}


def test_what_the_user_typed_is_the_same_for_all_that_ask(home):
    home.configure("settle_seconds = 0", '[hooks.notes]\ntype = "markdown"\npath = "vault"', on="reopened")
    home.once()
    for name, (make, _, _) in TYPED.items():
        append(home.session().with_stem(name), marker(), reply(), make("zebra"), reply())
    home.once()
    typed, prompts = ({name for name, case in TYPED.items() if case[column]} for column in (1, 2))
    notes = [note.read_text() for note in home.path.glob("vault/*.md")]
    assert {viewers.front_matter(text)["session_id"] for text in notes if "zebra" in text} == typed
    assert {name for name in TYPED if "zebra" in home.cli("show", name).stdout} == typed
    assert set(home.cli("search", "zebra", "--ids").stdout.split()) == typed
    assert set(home.cli("list", "--state", "reopened", "--ids").stdout.split()) == prompts
    assert {event["session_id"] for event in home.events()} == prompts
