"""The size of what `show` and the `markdown` hook take, and texts that could make them slow."""

import os
import shutil
import time
import timeit

from donewatch.notes import blocks
from donewatch.redact.redactor import Redactor
from tests.bench.measure import TURN, megabytes, peak_and_seconds, show, target
from tests.support.home import until
from tests.support.records import append, lines, marker, prompt, reply

NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"'

# Each is repeated to fill a message. It begins a secret or a piece of Markdown, and never completes it.
UNFINISHED = [
    *("sk-", "sk-proj-", "AKIA", "secretkey ", "ghp_a ", "glpat-a ", "xoxb-a ", "ya29.", "ya29...", "1//0a "),
    *("eyJ", "eyJaaaaaaa.", "eyJaaaaaaa-", "://", "://a:", "://a:1", "://a@", "?password= ", "-----BEGIN"),
    *("-----BEGIN PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\n", "-----END", "-", " ", "\t", "\n", "\\"),
    *("`", "` ``", "`<a", "~", "> ", "- ", "* ", "1. ", "[", "[a", "](", "](a", "](()", '](a "', "![", "<"),
    *("<http://", "www.", "&a", "|", "|-", "-|\n", "- a\n  ", "> a\n", "```\n", "\x1b"),
    *(
        "hf_",
        "re_A",
        "AQ.",
        "hvs.",
        "nvapi-",
        "EAAB",
        "SG.",
        "pat",
        "dp.st.",
        "key-",
        "pscale_pw_.",
        ":aa1",
        "Q~",
    ),
    *(
        ":a@tcp",
        "key",
        "key=",
        "key=a.",
        "token:",
        "token ",
        "password=$",
        "password=a(",
        "password='",
        'pw=\\"',
    ),
    *(
        "password: |\n",
        "<password>",
        "password for ",
        "password\n",
        "key\ntype:",
        "secret:-",
        "a",
        "aB",
        "a.",
    ),
    *(
        "authorization:",
        "bearer ",
        "cookie:a=",
        "a=",
        "=",
        "'",
        '"',
        "curl ",
        " -u ",
        " -u a:",
        " -p",
        "echo ",
    ),
    *("a|token\n", "a,password\n", "a  token  ", "token|", "data:\n", " a: b\n", "apiVersion:", "\n---"),
]
OPENINGS = ("<a ", "-----BEGIN PRIVATE KEY-----", "<a ://a:", "<a\n* * *", "<a\n[", "<a\n```\n")
# These bring a finder of named secrets as far as the value.
OPENINGS += ("password=", "curl mysql cookie: a=", "kind: Secret\ndata:\n a|password\n")


def _transcript(home, size):
    """Mostly source code, as in `TURN`, but every record has an id of its own."""
    path = home.session()
    turns = TURN * 100
    for number in range(size // len(turns)):
        pieces = turns.split(b'"uuid":"')
        append(
            path, b"".join(b'%b"uuid":"%d-%d-' % (piece, number, at) for at, piece in enumerate(pieces[:-1]))
        )
        append(path, pieces[-1])
    return append(path, prompt("🙂 a pasted log <b>\n" * (size // 2000)), reply("the end"))


def render(home):
    """show and the markdown hook on 50 and 500 MB"""
    home.configure(hooks=NOTES)
    paths = [append(_transcript(home, size), marker(), reply()) for size in (50 << 20, 500 << 20)]
    runs = {
        "show --redact": lambda path: peak_and_seconds(home, "show", path, "--redact"),
        "show on a terminal": lambda path: peak_and_seconds(home, "show", path, on_terminal=True),
        "the hook": lambda path: peak_and_seconds(home, "replay", path.stem, "--hook", "notes"),
    }
    for name, run in runs.items():
        (_, small_seconds), (peak, seconds) = map(run, paths)
        show(f"{name}: {small_seconds:.1f} s and {seconds:.1f} s")
        target(f"{name}, peak MB", peak, 150)
        target(f"{name}, time for ten times the size", seconds / small_seconds, 13)
    assert [note.read_bytes().count(b"\nthe end\n") for note in home.path.glob("vault/*.md")] == [1, 1]


def stages(home):
    """show of a session of 20 MB with ten copies that are stages of its history, and with one copy"""
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    live = _transcript(home, 20 << 20)
    copy = append(home.path / "kept" / live.relative_to(home.claude))
    shutil.copy(live, copy)
    one = min(peak_and_seconds(home, "show", live.stem)[::-1] for _ in range(3))
    for number in range(1, 10):
        stage = shutil.copy(live, copy.with_suffix(f".{number}.jsonl"))
        os.truncate(stage, live.stat().st_size * number // 10)
    ten = min(peak_and_seconds(home, "show", live.stem)[::-1] for _ in range(3))
    target("time with ten copies / with one", ten[0] / one[0], 1.5)
    target("peak memory with ten copies / with one", ten[1] / one[1], 1.05)


def note_memory(home):
    """the daemon after a session of 50 MB, without a markdown hook and with one"""
    sizes = []
    for hooks in ("", NOTES):
        home.configure("settle_seconds = 0", hooks, on="closed")
        home.start()
        path = append(_transcript(home, 50 << 20), lines(marker(), reply()))
        until(lambda path=path: path.stem in home.text("seen"), 120)
        sizes.append(megabytes(home.daemon.pid))
        home.stop()
    assert list(home.path.glob("vault/*.md"))
    show(f"{sizes[0]:.1f} MB and {sizes[1]:.1f} MB")
    target("MB added by a markdown hook", sizes[1] - sizes[0], 1)


def slow_texts(_home):
    """redaction and escaping of unfinished secrets and Markdown, at two lengths"""
    redact = Redactor()

    def seconds(opening, piece, length):
        text = opening + piece * (length // len(piece)) + "x"
        return min(
            timeit.repeat(
                lambda: list(blocks.escape(redact(text))), timer=time.process_time, number=1, repeat=2
            )
        )

    # The longer text is still short enough for its code spans and links to be looked for.
    cases = [(opening, piece) for opening in OPENINGS for piece in UNFINISHED]
    times = {case: (seconds(*case, 6_000), seconds(*case, 60_000)) for case in cases}
    slowest = max(cases, key=lambda case: times[case][1])
    show(f"the slowest of {len(cases)} texts, {slowest}, takes {times[slowest][1] * 1000:.0f} ms for 60 KB")
    # A millisecond is added to the shorter time, which would otherwise be mostly noise.
    growth = {case: long / (short + 0.001) for case, (short, long) in times.items()}
    steepest = max(cases, key=growth.get)
    target(f"time for ten times the length, for {steepest}", growth[steepest], 25)
