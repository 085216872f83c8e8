"""Over any mix of live, archived and set-aside files, all commands see one and the same session."""

import json
import os
import re
import tempfile
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.home import Home
from tests.support.records import ago, append, line, marker, prompt, reply

ID = "3821dc0d-5b7e-4c1a-9f60-2d84a7c1e9b3"
LIVE = f".claude/projects/-shop/{ID}.jsonl"
ENDINGS = ("", ".1", ".2", " 2", "-laptop", " (1)", ".sync-conflict-20261226-101500-ABCDEFG")
COPIES = [
    *(f"kept/projects/-shop/{ID}{ending}.jsonl" for ending in ENDINGS),
    f"usb/projects/-shop/{ID}.jsonl",
]
SET_ASIDE = [f".claude/projects/-shop/{ID}{end}" for end in (".orphaned-17-ab.jsonl", ".jsonl.superseded-17")]
ARCHIVES = "".join(f'[hooks.{name}]\ntype = "archive"\npath = "{name}"\n' for name in ("kept", "usb"))
BOOKKEEPING = line({"type": "last-prompt", "lastPrompt": "go on"})


class Step(NamedTuple):
    kind: str
    second: int
    parent: int
    data: bytes


class File(NamedTuple):
    steps: tuple[Step, ...]
    bookkeeping: int = 0

    @property
    def data(self):
        return b"".join(step.data for step in self.steps) + BOOKKEEPING * self.bookkeeping

    @property
    def seconds(self):
        return [step.second for step in self.steps]

    @property
    def recency(self):
        return tuple(
            max((step.second for step in self.steps if step.kind == kind), default=0)
            for kind in ("prompt", "marker")
        )


@st.composite
def sessions(draw):
    """A tree of records. A file holds the way from the root to one of them, so files can part ways.

    Or it holds only the end of such a way, and is a remainder. A copy then has the beginning.
    """
    histories = [()]
    for second in range(1, draw(st.integers(2, 8))):
        kind = draw(st.sampled_from(["prompt", "prompt", "reply", "marker"]))
        text = f"walrus step{second}x" + " padding" * draw(st.sampled_from([0, 30, 3000]))
        before = draw(st.sampled_from([histories[-1], *histories]))
        parent = before[-1].second if before else 0
        fields = {"uuid": f"record-{second}.", "parentUuid": f"record-{parent}." if parent else None}
        row = {"prompt": prompt, "reply": reply, "marker": marker}[kind](
            text, timestamp=f"2026-03-01T10:00:{second:02}.000Z", **fields
        )
        histories.append((*before, Step(kind, second, parent, line(row))))
    names = draw(st.lists(st.sampled_from(COPIES + SET_ASIDE), min_size=1, max_size=4, unique=True))
    names += [LIVE] * bool(draw(st.integers(0, 3)))
    files = {
        name: File(
            draw(st.sampled_from(histories if name == LIVE else histories[1:])),
            draw(st.sampled_from([0, 0, 1])),
        )
        for name in names
    }
    whole = files[names[-1]].steps
    if len(names) > 1 and len(whole) > 1 and draw(st.booleans()):
        cut = draw(st.integers(1, len(whole) - 1))
        files |= {names[0]: File(whole[:cut], draw(st.integers(0, 1))), names[-1]: File(whole[cut:])}
    return files


def could_stand(files):
    """The turns that the rule allows `resume` to open. There are several if it comes to a tie."""

    def latest(some):
        return [each for each in some if each.recency == max(other.recency for other in some)]

    live, copies = files.get(LIVE), [file for name, file in files.items() if name != LIVE]

    def is_ahead(copy):
        is_empty = live.recency == (0, 0) != copy.recency and not (live.steps and live.steps[0].parent)
        return is_empty or (set(live.seconds) <= set(copy.seconds) and copy.seconds[-1] not in live.seconds)

    chosen = (latest(list(filter(is_ahead, copies))) or [live]) if live else latest(copies)
    parents = {step.second: step.parent for file in files.values() for step in file.steps}

    def way_to(second):
        return [*way_to(parents[second]), second] if second else []

    def with_its_remainder(file):
        remainders = [
            other for other in copies if file is not live and other.steps[0].parent == file.seconds[-1]
        ]
        return remainders or [file]

    return [
        way_to(each.seconds[-1]) if each.steps else [] for file in chosen for each in with_its_remainder(file)
    ]


def scratch_home(folder, files):
    home = Home(folder)
    home.configure(hooks=ARCHIVES)
    home.env["PATH"] = "/nowhere"  # `resume` then prints its command, and starts no client.
    for number, (name, file) in enumerate(files.items()):
        os.utime(append(home.path / name, file.data), (number, number))
    return home


def steps_in(text):
    return [int(second) for second in re.findall(r"step(\d+)x", text)]


@pytest.mark.slow
@settings(max_examples=80)
@given(sessions())
def test_show_has_each_turn_once_and_every_command_agrees_with_resume(files):
    with tempfile.TemporaryDirectory() as folder:
        home = scratch_home(folder, files)
        head, _, shown = home.cli("show", ID).stdout.partition("\n## ")
        assert sorted(steps_in(shown)) == sorted(
            {second for file in files.values() for second in file.seconds}
        )

        (listed,) = home.json("list", "--all", "--everywhere")
        assert (listed["transcript"] == str(home.path / LIVE)) == (LIVE in files)
        assert all(f"\n{name}: {json.dumps(value)}\n" in head for name, value in listed.items())
        for _ in ("as the index is made", "from the index"):
            (found,) = home.json("search", "walrus")
            assert found == listed | {"context": found["context"]}

        assert "claude --resume" in home.cli("resume", ID, code=1).stdout
        assert steps_in(home.text(LIVE)) in could_stand(files)
        assert home.json("list", "--all") == [listed | {"transcript": str(home.path / LIVE)}]
        assert home.json("list", "--all", "--everywhere") == home.json("list", "--all")


@pytest.mark.slow
@settings(max_examples=40)
@given(sessions(), st.data())
def test_replacing_a_live_file_loses_no_byte(files, data):
    with tempfile.TemporaryDirectory() as folder:
        home = scratch_home(folder, files)
        copies = st.sampled_from([name for name in files if name != LIVE])
        for named in data.draw(st.lists(copies | st.just(ID), min_size=1, max_size=3)):
            wanted = (home.path / named).read_bytes() if named != ID else None
            home.cli("restore" if wanted else "resume", named, code=None)
            assert wanted in (None, (home.path / LIVE).read_bytes())
            kept = [path.read_bytes() for path in home.path.glob("**/projects/*/*")]
            for file in files.values():
                assert any(file.data in each for each in kept)


def test_a_later_marker_decides_only_between_files_with_the_same_last_prompt(home):
    home.configure(hooks=ARCHIVES)
    first = prompt(timestamp=ago(90))
    append(home.path / COPIES[0], first, reply("long " * 99), marker(timestamp=ago(80)))
    marked_last = append(home.path / COPIES[1], first, marker(timestamp=ago(1)))
    assert home.cli("list", "--archived", "--paths").stdout == f"{marked_last}\n"
    prompted_last = append(home.path / COPIES[2], first, prompt(timestamp=ago(60)))
    assert home.cli("list", "--archived", "--all", "--paths").stdout == f"{prompted_last}\n"
