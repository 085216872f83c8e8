"""Over any mix of live, numbered and conflict copies, all commands agree on the file that stands."""

import os
import re
import tempfile
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.home import Home, tree
from tests.support.records import ago, append, line, marker, prompt, reply

ID = "3821dc0d-5b7e-4c1a-9f60-2d84a7c1e9b3"
LIVE = f".claude/projects/-shop/{ID}.jsonl"
ENDINGS = ("", ".1", ".2", " 2", "-laptop", " (1)", ".sync-conflict-20261226-101500-ABCDEFG")
COPIES = [f"kept/projects/-shop/{ID}{ending}.jsonl" for ending in ENDINGS] + [
    f"usb/projects/-shop/{ID}.jsonl"
]
ARCHIVES = "".join(f'[hooks.{name}]\ntype = "archive"\npath = "{name}"\n' for name in ("kept", "usb"))


class Step(NamedTuple):
    kind: str
    second: int
    data: bytes


@st.composite
def sessions(draw):
    """A tree of records. Each file holds the way from the root to one of them, so files can part ways."""
    histories = [()]
    for second in range(1, draw(st.integers(2, 8))):
        kind = draw(st.sampled_from(["prompt", "prompt", "reply", "marker"]))
        text = f"walrus step{second}x" + " padding" * draw(st.sampled_from([0, 30, 3000]))
        make = {"prompt": prompt, "reply": reply, "marker": marker}[kind]
        row = make(text, timestamp=f"2026-03-01T10:00:{second:02}.000Z")
        before = draw(st.sampled_from([histories[-1], *histories]))
        histories.append((*before, Step(kind, second, line(row))))
    names = draw(st.lists(st.sampled_from(COPIES), min_size=1, max_size=4, unique=True))
    files = {name: draw(st.sampled_from(histories[1:])) for name in names}
    return files | ({LIVE: draw(st.sampled_from(histories))} if draw(st.integers(0, 3)) else {})


def data_of(history):
    return b"".join(step.data for step in history)


def standing(histories):
    def latest(history, kind):
        return max((step.second for step in history if step.kind == kind), default=0)

    def rank(history):
        return latest(history, "prompt"), latest(history, "marker"), len(data_of(history))

    best = max(map(rank, histories))
    return [history for history in histories if rank(history) == best]


def scratch_home(folder, files):
    home = Home(folder)
    home.configure(hooks=ARCHIVES)
    for number, (name, history) in enumerate(files.items()):
        os.utime(append(home.path / name, data_of(history)), (number, number))
    return home


def last_second(row):
    return int(row["last_active_at"][17:19])


@settings(max_examples=40)
@given(sessions())
def test_every_command_agrees(files):
    with tempfile.TemporaryDirectory() as folder:
        home = scratch_home(folder, files)
        shown = {int(second) for second in re.findall(r"step(\d+)x", home.cli("show", ID).stdout)}
        assert shown in [{step.second for step in history} for history in standing(files.values())]

        (listed,) = home.json("list", "--all", "--everywhere")
        assert last_second(listed) == max(shown)
        assert (listed["transcript"] == str(home.path / LIVE)) == (LIVE in files)
        for _ in ("as the index is made", "from the index"):
            (found,) = home.json("search", "walrus")
            assert found == listed | {"context": found["context"]}

        (home.path / LIVE).unlink(missing_ok=True)
        (copy,) = home.cli("list", "--all", "--archived", "--paths").stdout.splitlines()
        of_the_copies = standing([history for name, history in files.items() if name != LIVE])
        assert (home.path / copy).read_bytes() in map(data_of, of_the_copies)
        home.cli("restore", ID)
        assert tree(home.root) == {f"-shop/{ID}.jsonl": (home.path / copy).read_bytes()}


@settings(max_examples=40)
@given(sessions(), st.data())
def test_replacing_a_live_file_loses_no_byte(files, data):
    with tempfile.TemporaryDirectory() as folder:
        home = scratch_home(folder, files)
        copies = st.sampled_from([name for name in files if name != LIVE])
        for named in data.draw(st.lists(copies | st.just(ID), min_size=1, max_size=3)):
            wanted = (home.path / named).read_bytes() if named != ID else None
            home.cli("restore", named, code=None)
            assert wanted in (None, (home.path / LIVE).read_bytes())
            kept = [path.read_bytes() for path in home.path.glob("*/projects/*/*.jsonl")]
            for history in files.values():
                assert any(each.startswith(data_of(history)) for each in kept)


def test_a_later_marker_decides_only_between_files_with_the_same_last_prompt(home):
    home.configure(hooks=ARCHIVES)
    first = prompt(timestamp=ago(90))
    append(home.path / COPIES[0], first, reply("long " * 99), marker(timestamp=ago(80)))
    marked_last = append(home.path / COPIES[1], first, marker(timestamp=ago(1)))
    assert home.cli("list", "--archived", "--paths").stdout == f"{marked_last}\n"
    prompted_last = append(home.path / COPIES[2], first, prompt(timestamp=ago(60)))
    assert home.cli("list", "--archived", "--all", "--paths").stdout == f"{prompted_last}\n"
