"""Random histories of files and restarts, against a model of which events must fire."""

import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.support.records import append, line, look_alikes, marker, prompt, reply, tool_result
from tests.support.rig import Rig

pytestmark = pytest.mark.slow

numbers = st.integers(0, 999)
has_files = precondition(lambda self: self.files)
NOISE = [reply(), tool_result("x" * 5000), *(r for r in look_alikes().values() if r["type"] != "user")]


class WithFileEvents(RuleBasedStateMachine):
    """Every marker written after the first start fires once, in its own session, whatever follows."""

    uses_events = True

    def __init__(self):
        super().__init__()
        self.rig = Rig(
            Path(tempfile.mkdtemp()),
            "settle_seconds = 999\nsettle_timeout_seconds = 999",
            ("done", "settled", "reopened"),
        )
        self.files, self.hints = [], []
        self.unwritten = defaultdict(bytes)
        self.expected = defaultdict(list)
        self.reopenable_marker = {}
        self.count = 0

    @initialize(old_files=st.integers(0, 2))
    def first_start(self, old_files):
        self.files = [append(self.rig.session(), prompt(), marker("pre-existing")) for _ in range(old_files)]
        self.rig.start()

    def pick(self, number):
        return self.files[number % len(self.files)]

    def write(self, path, data, cut=None):
        data = self.unwritten.pop(path.stem, b"") + data
        at = len(data) if cut is None else cut % (len(data) + 1)
        self.unwritten[path.stem] = data[at:]
        self.hints.append(append(path, data[:at]))

    def end_open_marker(self, path, *kinds):
        if note := self.reopenable_marker.pop(path.stem, None):
            self.expected[path.stem] += [(kind, note) for kind in kinds]

    @rule()
    def new_session(self):
        self.files.append(self.rig.session())
        self.write(self.files[-1], b"")

    @has_files
    @rule(number=numbers, cut=st.none() | numbers)
    def type_done(self, number, cut):
        path, self.count = self.pick(number), self.count + 1
        note = f"№{self.count} ✅"
        self.end_open_marker(path, "settled")
        self.expected[path.stem].append(("done", note))
        self.reopenable_marker[path.stem] = note
        self.write(path, line(marker(note, sessionId=path.stem)), cut)

    @has_files
    @rule(number=numbers, cut=st.none() | numbers)
    def type_prompt(self, number, cut):
        self.end_open_marker(self.pick(number), "settled", "reopened")
        self.write(self.pick(number), line(prompt()), cut)

    @has_files
    @rule(number=numbers, row=st.sampled_from(NOISE), cut=st.none() | numbers)
    def other_record(self, number, row, cut):
        self.write(self.pick(number), line(row), cut)

    @has_files
    @rule(number=numbers)
    def fork(self, number):
        parent = self.pick(number)
        self.write(parent, b"")
        self.files.append(self.rig.session())
        self.write(self.files[-1], parent.read_bytes())

    @has_files
    @rule(number=numbers, project=st.sampled_from(["-a", "-b", "-c"]))
    def move(self, number, project):
        path = self.pick(number)
        (self.rig.root / project).mkdir(exist_ok=True)
        moved = self.files[self.files.index(path)] = path.rename(self.rig.root / project / path.name)
        self.hints += [path, moved]

    @has_files
    @rule(number=numbers, keep_mtime=st.booleans())
    def rewrite(self, number, keep_mtime):
        self.check()
        path = self.pick(number)
        before = path.stat()
        path.write_bytes(b" " + path.read_bytes().replace(b'","', b'", "'))
        if keep_mtime:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.hints.append(path)

    @has_files
    @rule(number=numbers, keep=numbers)
    def truncate_and_mark(self, number, keep):
        self.check()  # what is destroyed unread cannot fire
        path = self.pick(number)
        kept = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(kept[: keep % (len(kept) + 1)]))
        self.type_done(number, None)

    @has_files
    @rule(number=numbers)
    def delete(self, number):
        self.check()
        self.hints.append(self.files.pop(number % len(self.files)))
        self.hints[-1].unlink()

    @rule(cleanly=st.booleans())
    def restart(self, cleanly):
        (self.rig.stop if cleanly else self.rig.crash)()
        self.hints = []
        self.rig.start()

    @rule()
    def catch_up(self):
        hints, self.hints = self.hints, []
        if not self.uses_events:
            self.rig.run()
        else:
            self.rig.run(*hints, self.rig.session())

    @rule()
    def check(self):
        for path in self.files:
            if self.unwritten[path.stem]:
                self.write(path, b"")
        self.catch_up()
        fired = defaultdict(list)
        for event in self.rig.events:
            fired[event.session_id].append((event.event, event.note))
        assert fired == self.expected

    def teardown(self):
        try:
            if self.rig.runner:
                self.check()
                self.rig.crash()
        finally:
            shutil.rmtree(self.rig.folder)


class WithTheSweepAlone(WithFileEvents):
    uses_events = False


TestWithFileEvents, TestWithTheSweepAlone = WithFileEvents.TestCase, WithTheSweepAlone.TestCase
TestWithFileEvents.settings = TestWithTheSweepAlone.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", "60")), stateful_step_count=30
)
