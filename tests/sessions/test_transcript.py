"""A session's fields depend on its bytes alone: not on who asks, nor on which lines were parsed."""

from unittest import mock

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch.sessions.transcript import Transcript, outline_of, session_of
from tests.support import viewers
from tests.support.home import EVERY_EVENT
from tests.support.records import append, lines, look_alikes, marker, prompt, queued_prompt, reply, title

SHAPES = [
    *look_alikes().values(),
    *(prompt(), prompt("[Request interrupted by user]"), prompt("<task-notification>"), queued_prompt()),
    *(marker("a"), marker("b"), marker("c", forkedFrom={"sessionId": "x"}), title("T")),
    *(reply(), reply(stop_reason="tool_use"), {"type": "system", "subtype": "turn_duration"}),
    *({"type": f"donewatch-{kind}", "id": kind, "command-name": "done"} for kind in ("mark", "reopen")),
]
FIELDS = st.fixed_dictionaries(
    {
        "entrypoint": st.sampled_from([None, "cli", "sdk-cli", "sdk-cli"]),
        "cwd": st.sampled_from([None, "/a", "/b"]),
        "version": st.sampled_from([None, "1", "2"]),
        "timestamp": st.sampled_from([None, *(f"2026-01-0{day}T00:00:00Z" for day in "123")]),
    }
)
ROWS = st.builds(
    lambda row, fields: {key: value for key, value in (row | fields).items() if value is not None},
    st.sampled_from(SHAPES),
    FIELDS,
)


@settings(max_examples=300)
@given(st.lists(ROWS, max_size=10))
def test_lines_that_are_passed_over_change_nothing(rows):
    data = [lines(*rows)]
    with mock.patch.object(Transcript, "_wanted", return_value=(b"{",)):
        from_every_line = session_of("s", ["done"], data)
    assert session_of("s", ["done"], data) == from_every_line
    outline = msgspec.structs.asdict(outline_of("s", ["done"], data))
    del outline["branches"]  # It takes every prompt to know these.
    assert outline == {name: getattr(from_every_line, name) for name in outline}


# The entry point of a first prompt, of a second one, and of the marker. Then whether it is headless.
HEADLESS = {
    "always": (["sdk-cli", "sdk-py", "sdk-cli"], True),
    "never": (["cli", "cli", "cli"], False),
    "taken-over-in-between": (["sdk-cli", "cli", "sdk-cli"], False),
    "marked-by-a-person": (["sdk-cli", "sdk-cli", "cli"], False),
    "begun-by-a-person": (["cli", "sdk-cli", "sdk-cli"], False),
    "an-old-client": ([None, None, None], False),
    "an-old-client-at-first": ([None, "sdk-cli", None], True),
    "an-old-client-and-then-a-person": ([None, "cli", "sdk-cli"], False),
}


@pytest.mark.parametrize("states", [["done"], ["done", "unmarked"]], ids=["markers only", "visits too"])
def test_headless_is_the_same_for_all_that_ask(home, states):
    notes = '[hooks.notes]\ntype = "markdown"\npath = "vault"\non = "settled"'
    home.configure("settle_seconds = 0", notes, on=EVERY_EVENT, states=states)
    home.once()
    for name, ((first, second, last), _) in HEADLESS.items():
        rows = prompt(entrypoint=first), reply(), prompt(entrypoint=second), marker(entrypoint=last), reply()
        append(home.session().with_stem(name), *rows)
    answers = {"list, before the daemon": home.json("list"), "search": home.json("search", "login")}
    home.once()
    answers |= {
        kind: [e for e in home.events() if e["event"] == kind] for kind in ("done", "settled", "closed")
    }
    answers["list, after the daemon"] = home.json("list")
    answers["the notes"] = [viewers.front_matter(note.read_text()) for note in home.path.glob("vault/*.md")]
    expected = {name: is_headless for name, (_, is_headless) in HEADLESS.items()}
    for who, rows in answers.items():
        assert {row["session_id"]: row["headless"] for row in rows} == expected, who
