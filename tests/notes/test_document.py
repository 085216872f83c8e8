"""Whole transcripts, through the pure renderer."""

import io
import json
import unicodedata
from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from donewatch.claude import reading
from donewatch.notes import content, document, folder
from donewatch.redact.redactor import Redactor
from donewatch.sessions import describe
from donewatch.sessions.event import SessionInfo
from donewatch.text import clean
from tests.support import viewers
from tests.support.records import line, lines, marker, prompt, record, reply, title, tool_result
from tests.support.shapes import messages_of

INFO = SessionInfo(session_id="s", transcript="/t/s.jsonl", workspace="shop")
TOKEN = "ghp_" + "a1B2" * 9


def body(*rows, redact=None, info=INFO):
    return "".join(document.render(document.parts(info, messages_of(*rows), redact)))


def call(name, **inputs):
    return record("assistant", [{"type": "tool_use", "id": "t1", "name": name, "input": inputs}])


def test_a_conversation_has_a_heading_for_each_turn_and_a_line_for_each_tool_call():
    text = body(
        prompt([{"type": "text", "text": "\n\nwhy is it slow?\n"}, {"type": "image"}]),
        reply("Let me look."),
        call("Bash", command="cd app\nmake   test"),
        tool_result(),
        call("mcp__db__tables"),
        reply("An index was missing."),
        prompt("a summary", isCompactSummary=True),
        prompt("<bash-input>git status</bash-input>"),
        marker("fixed #db"),
    )
    assert text.split("\n\n") == [
        *("\n# shop", "## You", "why is it slow?", "*(image)*", "## Claude", "Let me look."),
        *("- Bash: `cd app make test`\n- mcp__db__tables", "An index was missing."),
        *("*The conversation was compacted here.*", "## You", "`! git status`", "/done fixed #db\n"),
    ]


def test_a_record_comes_once_but_the_same_words_typed_again_come_twice():
    first, unnamed = prompt("first"), prompt("unnamed", uuid=None)
    bare = prompt("bare", uuid=None, timestamp=None)
    text = body(first, unnamed, bare, prompt("yes"), first, unnamed, bare, prompt("yes"))
    assert text.split()[4:] == ["first", "unnamed", "bare", "yes", "bare", "yes"]


def test_whole_records_are_found_in_damaged_lines():
    torn = line(prompt("torn"))[:120]
    text = body(b"\xef\xbb\xbf", prompt("a \ud83d"), torn, prompt("b"), b"\xff\n", line(prompt("c"))[:-1])
    assert text.split()[4:] == ["a", "\ufffd", "b", "c"]


def test_a_line_over_the_limit_loses_only_its_long_strings():
    image = {"type": "image", "source": {"data": "A" * (17 << 20)}}
    text = body(
        prompt([image, {"type": "text", "text": 'see "this"'}]), reply('\\"' * (5 << 20)), reply("end")
    )
    assert text.split("\n\n")[2:] == [
        *("*(image)*", 'see "this"', "## Claude"),
        *("(21 MB of text are left out here. The transcript has them.)", "end\n"),
    ]


@given(st.lists(st.text('\\"a,\n', max_size=12), max_size=6), st.integers(1, 9))
def test_long_strings_are_found_wherever_a_piece_ends(texts, piece_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_LONGEST_STRING", 8)
        patch.setattr(reading, "_PIECE_BYTES", piece_bytes)
        file = io.BytesIO(line(texts) + b"next")
        kept = json.loads(reading._without_long_strings(reading._pieces_of_line(file)))
    assert file.read() == b"next"
    assert [None if "left out" in text else text for text in kept] == [
        text if len(json.dumps(text)) <= 10 else None for text in texts
    ]


HOSTILE = st.lists(st.sampled_from([*viewers.TOKENS, *viewers.LINE_STARTS, "\n", "\n\n", "\0"])).map("".join)
ROWS = st.one_of(
    *map(HOSTILE.map, (prompt, reply, marker)),
    st.builds(call, HOSTILE, command=HOSTILE),
    st.builds(reply, HOSTILE, isApiErrorMessage=st.just(True)),
)


@given(st.lists(ROWS, max_size=6), HOSTILE)
@example([call("Bash", command="ls"), reply("    <b>")], "")
@example([reply("- a"), reply("\0\n  ```\n<b>")], "")
def test_no_message_changes_how_the_next_is_read(rows, heading):
    viewers.assert_inert(body(*rows, info=SessionInfo(session_id="s", transcript="t", title=clean(heading))))


@given(st.text(st.characters()).map(clean) | HOSTILE.map(clean))
@example("\n---\nkey: [\ufeff\uffff\x85\u2028\x7f 😀")
@example("2026-12-26")
@example("<img src=x> ![a](b)")
def test_the_front_matter_parses_whatever_it_holds(text):
    rendered = document.front_matter(
        SessionInfo(session_id="s", transcript="t", title=text, tags=(text, "1"))
    )
    fields = viewers.front_matter(rendered)
    assert (fields["title"], fields["tags"], fields["cwd"]) == (text, [text, "1"], None)
    assert list(fields) == list(SessionInfo(session_id="", transcript="").fields())
    viewers.assert_inert(rendered)


def test_a_secret_is_redacted_before_a_tool_call_is_shortened():
    text = body(call("Bash", command="x" * 185 + f" {TOKEN} " + "y" * 5_000_000), redact=Redactor())
    assert text.endswith("x [redacted] yy…`\n")


def test_a_secret_is_redacted_before_a_title_or_note_is_shortened():
    long_title, long_note = "t" * 185 + f" {TOKEN}", f"#{TOKEN} #db ".ljust(describe.NOTE_BYTES - 12) + TOKEN
    info = SessionInfo(
        session_id="s-42",
        transcript="t",
        git_branch="acme-42",
        title=long_title[: describe.TITLE_LENGTH],
        note=describe.cut_note(long_note),
        tags=(TOKEN, "db"),
    )
    transcript = io.BytesIO(lines(title(long_title), marker(long_note)))
    redacted = content.redacted_info(info, transcript, Redactor([r"\w+-42"]))
    assert "ghp_" not in document.front_matter(redacted)
    assert redacted.title.endswith("t [redacted]")
    assert redacted.note.endswith(" [redacted]")
    assert (redacted.tags, redacted.git_branch, redacted.session_id) == (("db",), "[redacted]", "s-42")


@given(st.text(st.characters(), max_size=300), st.text(min_size=1, max_size=300), st.booleans())
@example("../../.hidden/CON: a?b*.", "3821dc0d-1", False)
@example("한" * 200, "x" * 300, True)
@example("a (2)", "b", False)
def test_a_name_is_safe_on_every_disk_and_is_known_again(label, session_id, has_whole_id):
    whole_id = folder.id_in_name(session_id)
    stem = folder.note_stem(date(2026, 12, 26), [label], whole_id if has_whole_id else whole_id[:8])
    name = folder.note_name(stem, 12)
    assert name.startswith("2026-12-26 ")
    assert max(len(name.encode()), len(unicodedata.normalize("NFD", name).encode())) <= 255
    assert name.isprintable()
    assert not set(name) & set('/\\:*?"<>|#^[]')
    assert folder._parse_name(name, session_id) == (stem, 12)
    assert folder._parse_name(folder.note_name(stem, 1), session_id) == (stem, 1)
