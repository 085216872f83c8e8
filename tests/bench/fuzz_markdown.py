"""Fuzzes the Markdown renderer with atheris, against real parsers. Takes libFuzzer's flags."""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["donewatch"]):
    from donewatch.claude import parser, reading
    from donewatch.notes import content, document
    from donewatch.redact.redactor import Redactor
    from donewatch.sessions import conversation
    from donewatch.sessions.event import SessionInfo
    from donewatch.text import clean

from tests.support import shapes, viewers
from tests.support.records import line, lines, look_alikes, marker, prompt, reply, title

TOKEN = "ghp_" + "a1B2" * 9
PIECES = [*viewers.TOKENS, *viewers.LINE_STARTS, *viewers.OF_PLUGINS, *["\n"] * 16]
redact = Redactor()


def check(data):
    """The first byte says what the rest is: a transcript, a message, or numbers of Markdown's pieces."""
    mode, data = (data[0] % 3 if data else 0), data[1:]
    text = (
        "".join(PIECES[byte % len(PIECES)] for byte in data) if mode == 2 else data.decode(errors="replace")
    )
    rows = [data + b"\n"] if mode == 0 else [prompt(f"{text} {TOKEN}"), *map(reply, text.split("***"))]
    transcript = io.BytesIO(lines(*rows))

    info = SessionInfo(session_id="s", transcript="t", title=clean(text[:50]))
    info = content.redacted_info(info, transcript, redact)
    body = "".join(
        document.render(
            document.parts(info, conversation.messages(reading.entries(transcript, parser.MESSAGES)), redact)
        )
    )
    rendered = document.front_matter(info) + body
    assert viewers.front_matter(rendered)["title"] == info.title
    assert TOKEN not in rendered
    viewers.assert_inert(rendered)
    parts = document.parts(
        info,
        conversation.messages(reading.entries(transcript, parser.MESSAGES)),
        redact,
        content.label(info, transcript, redact),
    )
    note = "".join(document.render(parts, partial(document.as_markdown, for_a_vault=True)))
    viewers.assert_inert(note)
    viewers.assert_nothing_runs(note)


with tempfile.TemporaryDirectory() as corpus:
    seeds = [
        b"\0" + lines(prompt(TOKEN), title("A \ud83d title"), marker("café #tag"), reply("```\n<b>")),
        b"\0" + line(prompt())[:90] + line(reply()),
        *(b"\0" + line(row) for row in look_alikes().values()),
        *(b"\1" + f"{start}{token}\n{start}<b>".encode() for start in ("", "- ") for token in viewers.TOKENS),
        *(b"\0" + lines(*make("word")) for make in shapes.EVERY_SHAPE.values()),
        b"\2" + bytes(range(len(PIECES))),
    ]
    for count, seed in enumerate(seeds):
        Path(corpus, str(count)).write_bytes(seed)
    # cmarkgfm, which judges the output, leaks memory at each call.
    flags = ["-timeout=5", "-max_len=2000", "-rss_limit_mb=8192", "-print_final_stats=1"]
    atheris.Setup([*sys.argv, *flags, corpus], check)
    atheris.Fuzz()
