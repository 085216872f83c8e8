"""Whatever the user typed or chose is in the conversation once, under "You", and nothing else is."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch.cli import show
from donewatch.config import loading
from donewatch.notes import document
from donewatch.sessions.event import SessionInfo
from donewatch.sessions.session import Prompted, Reopened
from donewatch.sessions.transcript import outline_of, session_of
from tests.support import shapes
from tests.support.library import opened_library, sessions_with
from tests.support.records import ago, append, lines, marker, prompt, reply, title
from tests.support.shapes import call, messages_of, queue, refusal, result

CASES = {
    **{name: ("You", make) for name, make in (shapes.PROMPTS | shapes.OTHER_WORDS_OF_THE_USER).items()},
    **shapes.OF_OTHERS,
    **{name: (None, make) for name, make in shapes.LEFT_OUT.items()},
}
# The last three hold a prompt beside their other words.
WITH_A_PROMPT = {
    *shapes.PROMPTS,
    "a reminder after the text",
    "the footer of a plan",
    "queued words beside a result",
}


def body(*rows):
    info = SessionInfo(session_id="s", transcript="t")
    return "".join(document.render(document.parts(info, messages_of(*rows), None)))


def speakers(shown, word):
    """The heading above each place that has the word."""
    parts = re.split(r"(?m)^## (.*)$", shown)
    return [who for who, said in zip(parts[1::2], parts[2::2], strict=True) for _ in range(said.count(word))]


@pytest.mark.parametrize("name", CASES)
def test_each_shape_is_under_its_speaker_and_only_prompts_reopen(name):
    speaker, make = CASES[name]
    rows = [marker(timestamp=ago(9)), reply(timestamp=ago(8)), *make("zebra"), reply()]
    assert speakers(body(*rows), "zebra") == [speaker] * bool(speaker)
    facts = []
    session = session_of("s", ["done"], [lines(*rows)], facts.append)
    answers = [session.reopened, outline_of("s", ["done"], [lines(*rows)]).reopened]
    answers += [any(isinstance(fact, kind) for fact in facts) for kind in (Reopened, Prompted)]
    assert answers == [name in WITH_A_PROMPT] * 4


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.sampled_from(sorted(CASES)), min_size=1, max_size=12), st.data())
def test_in_any_order_and_with_replayed_records_each_text_is_shown_once_and_found(names, choices):
    rows = [title("A title")]
    for number, name in enumerate(names):
        # Input is left in the queue when the client exits, so a prompt is the next thing that happens.
        ending = [prompt()] if name == "left in the queue at an exit" else []
        for row in (*CASES[name][1](f"word{number}x"), *ending, reply()):
            rows.append(row | {"timestamp": f"2026-03-01T12:00:00.{len(rows):04}Z"})
        if choices.draw(st.booleans()):  # Compaction appends a run of old records again.
            rows += rows[choices.draw(st.integers(0, len(rows))) :]
    with tempfile.TemporaryDirectory() as folder:
        path = append(Path(folder, "projects/-p/s.jsonl"), *rows)
        loaded = loading.load(Path(folder, "none.toml"), roots=[path.parents[1]])
        _, parts = show.document_of(loaded, Path(folder, "state"), "s", pytest.fail, redact=False)
        shown = "".join(document.render(parts))
        with opened_library(loaded, Path(folder, "state"), pytest.fail) as library:
            for number, name in enumerate(names):
                speaker, word = CASES[name][0], f"word{number}x"
                found = bool(sessions_with(library, word))
                assert (speakers(shown, word), found) == ([speaker] * bool(speaker), bool(speaker)), name


def test_the_same_words_queued_twice_come_twice_where_the_model_got_them():
    first, second = queue("enqueue", "yes", timestamp=ago(2)), queue("enqueue", "yes", timestamp=ago(1))
    shown = body(
        first, second, reply("A"), queue("remove"), reply("B"), queue("remove"), reply("C"), prompt("yes")
    )
    assert re.findall(r"(?m)^\w+$", shown) == ["A", "yes", "B", "yes", "C", "yes"]


def test_prompt_that_was_queued_before_the_marker_reopens_nothing():
    rows = (
        queue("enqueue", "more", timestamp=ago(9)),
        marker(),
        queue("enqueue", shapes.NOTICE),
        queue("remove"),
    )
    assert not session_of("s", ["done"], [lines(*rows)]).reopened


def test_refused_call_says_so_and_no_other_does():
    calls = (
        call("Read", "a", file_path="x"),
        call("Bash", "b", command="rm x"),
        call("Read", "c", file_path="y"),
    )
    shown = body(*calls, result("ok", "a"), refusal("", "b"), shapes.question(), refusal("", "q1"))
    assert shown.split("\n\n")[2:] == [
        "- Read: `x`\n- Bash (refused): `rm x`\n- Read: `y`",
        *("Which one?", "*Refused by the user.*\n"),
    ]


def test_rewind_keeps_the_dropped_turns_and_says_so_once():
    first = prompt("first try", parentUuid="p")
    shown = body(
        first, reply("dropped"), first, prompt("second try", parentUuid="p"), prompt("a"), prompt("b")
    )
    assert re.findall(r"try|dropped|rewound", shown) == ["try", "dropped", "rewound", "try"]


def test_only_the_exchanges_that_match_are_shown_with_a_line_in_each_gap(home):
    turns = [(prompt(f"ask{n}"), call("Edit", file_path=f"file{n}"), reply(f"say{n}")) for n in range(7)]
    path = home.write(title("T"), *(row for turn in turns for row in turn), refusal("STRASSE"), reply("end"))
    shown = home.cli(
        "show", path.stem, *(f"--matching={word}" for word in ("ASK1", "say2", "file4", "straße"))
    )
    assert re.findall(r"(?:ask|say)\d|left out|end", shown.stdout.partition("# T")[2]) == [
        *("left out", "ask1", "say1", "ask2", "say2", "left out", "ask4", "say4", "left out"),
        *("ask6", "say6", "end"),
    ]
    assert "ask" not in home.cli("show", path.stem, "--matching", "nowhere").stdout
    assert "is empty" in home.cli("show", path.stem, "--matching", " ", code=2).stderr
