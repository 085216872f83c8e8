"""Each case is fed whole, a byte at a time, and with more data after it. The verdicts are model-labelled."""

import json

import pytest

from donewatch.claude.entries import Unreadable
from donewatch.sessions.describe import tags as tags_of
from donewatch.sessions.session import Marked
from donewatch.sessions.transcript import Transcript
from tests.support.records import line, lines, look_alikes, marker, prompt, reply, tags

NAME = "<command-name>/done</command-name>"


def notes(data):
    found = []
    for chunks in ([data], [data[n : n + 1] for n in range(len(data))], [data + b'{"half":']):
        transcript = Transcript("s", ["done"])
        facts = [fact for chunk in chunks for fact in transcript.feed(chunk)]
        found.append([fact.marker.note for fact in facts if isinstance(fact, Marked)])
    assert found[0] == found[1] == found[2]
    return found[0]


def whole(row):
    return line(row).rstrip(b"\n")


MARKERS = {
    "current client": (line(marker()), ""),
    "with a note": (line(marker("shipped & <b>ok</b> café ✅")), "shipped & <b>ok</b> café ✅"),
    "a note that holds tags": (line(marker(f"a\n</command-args> {NAME}")), f"a\n</command-args> {NAME}"),
    "old client": (line(prompt(f"<command-message>done is running…</command-message>\n{NAME}")), ""),
    "name first": (
        line(
            prompt(f"{NAME}\n   <command-message>done</command-message>\n   <command-args>x</command-args>")
        ),
        "x",
    ),
    "name alone": (line(prompt(NAME + "\n")), ""),
    "text block": (line(prompt([{"type": "image"}, {"type": "text", "text": tags(note="x")}])), "x"),
    "bare record": (line({"type": "user", "message": {"content": tags()}}), ""),
    "respaced": (json.dumps(marker("x"), sort_keys=True).encode() + b"\n", "x"),
    "escaped": (line(marker("x")).replace(b"<", b"\\u003c").replace(b"/", b"\\/"), "x"),
    "BOM": (b"\xef\xbb\xbf" + line(marker("x")), "x"),
    "CRLF": (whole(marker("x")) + b"\r\n", "x"),
    "lone surrogate and NUL": (line(marker("a\ud83db\0c")), "a\ufffdbc"),
    "invalid UTF-8": (line(marker("aXb")).replace(b"aXb", b"a\xffb"), "a\ufffdb"),
    "raw line separator": (line(marker("a\u2028b")), "a\u2028b"),
    "fields of the wrong type": (line(marker("x", uuid=7, cwd=[], timestamp={}, gitBranch=1)), "x"),
    "after a torn record": (whole(prompt())[:130] + line(marker('a "}{" \\')), 'a "}{" \\'),
    "before a torn record": (whole(marker("x")) + whole(prompt())[:130] + b"\n", "x"),
    "torn after a key": (b'{"type":"assistant","requestId":' + line(marker("x")), "x"),
    "torn after a count": (b'{"message":{"usage":{"input_tokens":' + line(marker("x")), "x"),
    "glued to another": (whole(prompt()) + line(marker("x")), "x"),
    "torn, then two whole": (whole(prompt())[:130] + whole(marker("x")) + line(reply()), "x"),
    "between NULs": (b"\0" * 50 + whole(marker("x")) + b"\0" * 50 + b"\n", "x"),
    "torn, NULs, whole": (whole(prompt())[:130] + b"\0" * 9 + line(marker("x")), "x"),
    "after bottomless nesting": (b"[" * 5000 + b"x" + line(marker("x")), "x"),
}
NOT_MARKERS = {name: line(row) for name, row in look_alikes().items()} | {
    "command not installed": line(prompt("/done")),
    "no slash": line(prompt("<command-name>done</command-name>")),
    "space before the tags": line(prompt(" " + tags())),
    "in an array": line([marker()]),
    "torn itself": whole(marker())[:-1] + b"\n",
    "nested in a torn record": b'{"type":"progress","data":{"message":' + line(marker()),
    "in a torn record's list": b'{"type":"progress","messages":[' + line(marker()),
    "nested, and one brace short": b'{"type":"progress","data":{"message":' + whole(marker()) + b"}\n",
    "nested, then a whole record": b'{"type":"progress","data":' + whole(marker()) + line(reply()),
    "nested in the second of two torn": b'{"a":"b{"type":"progress","data":' + line(marker()),
    "no newline yet": whole(marker()),
    "foreign": b"command-name \xff\xfe\x00\n",
    "odd shapes": lines(*(prompt(odd, note="command-name") for odd in (1, {}, [1], [{"type": "text"}]))),
}


@pytest.mark.parametrize("case", MARKERS)
def test_marker(case):
    data, note = MARKERS[case]
    assert notes(data) == [note]


@pytest.mark.parametrize("case", NOT_MARKERS)
def test_not_a_marker(case):
    assert notes(NOT_MARKERS[case]) == []


def test_marker_survives_a_tear_anywhere_but_where_an_object_could_be_nested():
    torn, after = whole(prompt('say "hi", {or}: [not]')), line(marker("x"))
    facts = {torn[:at]: Transcript("s", ["done"]).feed(torn[:at] + after) for at in range(len(torn))}
    lost = [prefix for prefix, found in facts.items() if not isinstance(found[-1], Marked)]
    assert [prefix.rpartition(b",")[2] for prefix in lost] == [b'"message":', b'"content":']


def test_long_note_is_cut_at_16_kib_between_characters():
    (fact,) = Transcript("s", ["done"]).feed(line(marker("✅" * 9000)))
    assert fact.marker.note == "✅" * 5461


def test_damaged_line_is_reported_with_its_offset():
    first = line(prompt())
    facts = Transcript("s", ["done"]).feed(first + b"command-name?\n")
    assert facts[1:] == [Unreadable(len(first), "not valid JSON")]


def test_marker_without_uuid_is_known_by_session_offset_and_text():
    def ids(session, *rows):
        return [fact.marker.id for fact in Transcript(session, ["done"]).feed(lines(*rows))]

    bare = marker("x", uuid=None)
    assert ids("a", bare) == ids("a", bare)
    assert len({*ids("a", bare, bare), *ids("b", bare), *ids("a", marker("y", uuid=None))}) == 4


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("shipped #billing, (#ops/on-call). #billing", ("billing", "ops/on-call")),
        ("C# and a#b, x.org/#top, &#39; # ##", ()),
        ("#请求 #हिन्दी #v1.2.", ("请求", "हिन्दी", "v1.2")),
    ],
)
def test_tags(note, expected):
    assert tags_of(note) == expected
