import tracemalloc
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from donewatch.claude.entries import Unreadable
from donewatch.claude.lines import Line, LineSplitter
from donewatch.sessions.session import Marked
from donewatch.sessions.transcript import Transcript
from tests.support.records import line, lines, look_alikes, marker, prompt, reply, title

PIECES = [
    *map(line, look_alikes().values()),
    *(line(marker(note, timestamp=None)) for note in ("café ✅", "two\nlines", "")),
    line(marker("bare", uuid=None)),
    line(prompt(timestamp=None)),
    line(reply()),
    line(title("Résumé")),
    line(prompt())[:90],
    b"\0\0\0",
    b"\n",
]


def cut(data, points):
    return [
        data[a:b] for a, b in pairwise([0, *sorted(point % (len(data) + 1) for point in points), len(data)])
    ]


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.lists(st.integers(0, 9999), max_size=30))
def test_any_way_of_cutting_a_transcript_gives_the_same_facts(pieces, points):
    data = b"".join(pieces)
    whole, parts = Transcript("s", ["done"]), Transcript("s", ["done"])
    assert [fact for chunk in cut(data, points) for fact in parts.feed(chunk)] == whole.feed(data)
    assert parts.session == whole.session
    assert parts.lines.offset == data.rfind(b"\n") + 1


@given(
    st.lists(st.sampled_from([b"a", b"b", b"ab", b"\n", b"\r", b"c" * 7]), max_size=40), st.integers(1, 12)
)
def test_splitter_agrees_with_split(pieces, size):
    data, splitter = b"".join(pieces), LineSplitter(limit=12)
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    expected, offset = [], 0
    for text in data.split(b"\n")[:-1]:
        if len(text) > 12 or b"ab" in text:
            expected.append(Line(offset, text if len(text) <= 12 else None))
        offset += len(text) + 1
    assert [found for chunk in chunks for found in splitter.feed(chunk, lambda: (b"ab",))] == expected


def test_line_over_the_limit_is_skipped_without_being_held():
    transcript, megabyte = Transcript("s", ["done"]), b"x" * (1 << 20)
    tracemalloc.start()
    for _ in range(64):
        transcript.feed(megabyte)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    skipped, found = transcript.feed(lines(b"\n", marker("after")))
    assert held < 1 << 20
    assert peak < 20 << 20
    assert skipped == Unreadable(0, "longer than 16 MiB")
    assert isinstance(found, Marked)
