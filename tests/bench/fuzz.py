"""Fuzzes the line splitter and the record reader with atheris. Takes libFuzzer's flags."""

import sys
import tempfile
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["donewatch"]):
    from donewatch.claude.lines import LineSplitter
    from donewatch.sessions import describe
    from donewatch.sessions.event import Event
    from donewatch.sessions.session import Marked, Session
    from donewatch.sessions.transcript import Transcript, outline_of

from tests.support import shapes
from tests.support.records import line, lines, look_alikes, marker, prompt, reply, title

LIMIT = 300


def check(data):
    """The first byte is the size of the pieces."""
    size, data = (data[0] + 1 if data else 1), data[1:]
    pieces = [data[at : at + size] for at in range(0, len(data), size)]

    splitter = LineSplitter(limit=LIMIT)
    found = [found.data for piece in pieces for found in splitter.feed(piece, lambda: (b"user", b"{{"))]
    plain = [row if len(row) <= LIMIT else None for row in data.split(b"\n")[:-1]]
    assert found == [row for row in plain if row is None or b"user" in row or b"{{" in row]
    assert splitter.offset == data.rfind(b"\n") + 1

    whole, cut = (Transcript("s", ["done"]) for _ in range(2))
    facts = whole.feed(data + b"\n")
    assert facts == [fact for piece in (*pieces, b"\n") for fact in cut.feed(piece)]
    assert whole.session == cut.session == msgspec.json.decode(msgspec.json.encode(cut.session), type=Session)
    outline = outline_of("s", ["done"], pieces)
    assert set(outline.branches) <= set(whole.session.branches)  # It does not read every prompt.
    assert msgspec.structs.replace(outline, branches=whole.session.branches) == whole.session.outline()
    for fact in facts:
        if isinstance(fact, Marked):
            event = Event.of(
                describe.session_info("s", "/s.jsonl", whole.session, fact.marker), "done", "now"
            )
            assert len(event.as_json().encode().splitlines()) == 1
            assert not any(b"\0" in text.encode() for text in event.as_text().values())


with tempfile.TemporaryDirectory() as corpus:
    seeds = [
        lines(prompt(), title("A \ud83d title"), marker("café #tag"), reply(), prompt()),
        line(prompt())[:90] + line(marker(forkedFrom={"sessionId": "x"}, uuid=None)),
        *(lines(marker(), row) for row in look_alikes().values()),
        *(lines(marker(), *make("word")) for make in shapes.EVERY_SHAPE.values()),
    ]
    for count, seed in enumerate(seeds):
        Path(corpus, str(count)).write_bytes(b"\x40" + seed)
    atheris.Setup([*sys.argv, "-timeout=5", "-print_final_stats=1", corpus], check)
    atheris.Fuzz()
