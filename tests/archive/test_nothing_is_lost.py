"""Whatever is written, moved, unplugged or killed, at any moment, every byte of a transcript and its side
files is in the archive before a closed script may start.

The first test runs the hook alone, which is quick enough for many cases, and asks it what the guard would.
The second has the real pipeline and guard. `test_copies_are_there.py` adds changes to the config and to the
copies. `EXAMPLES=2000` in the environment tries more cases.
"""

import os
import shutil
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donewatch.archive import layout
from donewatch.claude import names
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import NEVER_GIVE_UP, Result
from tests.support.archive_bench import ArchiveBench, agent_record
from tests.support.home import tree, until
from tests.support.moments import at_moment, killed_at
from tests.support.records import ago, lines, marker, reply
from tests.support.rig import Rig, Script

pytestmark = pytest.mark.slow

FILES = ["s.jsonl", "s/tool-results/out.txt", "s/subagents/agent-1.jsonl", "agent-old.jsonl"]
TEXTS = st.sampled_from([b"a\n", b"b\n", b"no newline", b""])
CHANGES = st.one_of(
    st.tuples(st.sampled_from(["append", "rewrite"]), st.sampled_from(FILES), TEXTS),
    st.tuples(st.just("cut"), st.sampled_from(FILES)),
    st.tuples(st.just("delete"), st.sampled_from(FILES[1:])),
    st.tuples(st.just("move"), st.sampled_from(["-shop", "-worktree", "-other"]), st.booleans()),
    st.sampled_from([("unplug",), ("plug_in",), ("hide_root",), ("show_root",)]),
)
MOMENTS = st.sampled_from(range(220))
STEPS = st.one_of(
    CHANGES,
    st.tuples(st.just("copy"), st.booleans()),
    st.tuples(st.just("copy_during"), st.booleans(), MOMENTS, CHANGES),
    st.tuples(st.just("copy_killed"), MOMENTS),
)


def plain_name(name):
    """A file's name without its project folder, and without the number of an earlier copy."""
    name = layout.without_number(name.partition("/")[2])
    return "s.jsonl" if names.is_current_or_numbered(name) and "/" not in name else name


def versions(files):
    return {(plain_name(name), data) for name, data in files.items() if "/" in name}


def missing(wanted, kept):
    return [
        (name, data) for name, data in wanted if not any(n == name and d.startswith(data) for n, d in kept)
    ]


class World:
    def __init__(self, folder):
        self.bench = ArchiveBench(folder)
        self.root, self.hidden_root = folder / "projects", folder / "hidden"
        self.unplug, self.plug_in = self.bench.unplug, self.bench.plug_in
        self.clock = 0
        self.ever_archived = set()
        self.beginnings = {"agent-old.jsonl": agent_record("s")}
        """What a file must begin with, whatever else happens to it."""

    def fill(self):
        self.record(self.bench.copy())  # The archive has been used once.
        for name in FILES:
            self.append(name, b"start\n")

    def do(self, name, *arguments):
        if not self.hidden_root.exists() or name not in ("append", "rewrite", "cut", "delete", "move"):
            getattr(self, name)(*arguments)

    def read(self, name):
        path = self.bench.transcript.parent / name
        return path.read_bytes() if path.exists() else b""

    def rewrite(self, name, text):
        path = self.bench.transcript.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        first = self.beginnings.get(name, b"")
        path.write_bytes(first + text.removeprefix(first))
        self.clock += 1  # Real writes are further apart than a tick of the file system's clock.
        os.utime(path, (self.clock, self.clock))

    def append(self, name, text):
        self.rewrite(name, self.read(name) + text)

    def cut(self, name):
        self.rewrite(name, self.read(name)[:-3])

    def delete(self, name):
        (self.bench.transcript.parent / name).unlink(missing_ok=True)

    def move(self, project, with_side_folder):
        old = self.bench.transcript.parent
        self.bench.move_to(project, with_side_folder=with_side_folder)
        for agent in old.glob("agent-*"):
            agent.rename(self.bench.transcript.with_name(agent.name))

    def hide_root(self):
        if self.root.exists():
            self.root.rename(self.hidden_root)

    def show_root(self):
        if self.hidden_root.exists():
            self.hidden_root.rename(self.root)

    def copy(self, free):
        self.record(self.bench.copy(free=free))

    def copy_during(self, free, moment, change):
        with at_moment(moment, lambda: self.do(*change)):
            result = self.bench.copy(free=free)
        self.record(result)

    def copy_killed(self, moment):
        killed_at(moment, self.bench.copy)

    def record(self, result):
        assert result.then != "give up" or self.bench.transcript.exists()

    def script_may_start(self):
        return self.bench.is_current()

    def check(self):
        kept = versions(self.bench.kept())
        assert missing(self.ever_archived, kept) == []
        self.ever_archived |= kept
        if self.bench.unplugged.exists():
            assert list(self.bench.mount_point.iterdir()) == []
        if self.script_may_start():
            assert missing(versions(tree(self.root)), kept) == []


@settings(max_examples=int(os.environ.get("EXAMPLES", 150)))
@given(st.lists(STEPS, min_size=4, max_size=14))
def test_every_byte_is_archived_before_a_closed_script_may_start(steps):
    world = World(folder := Path(tempfile.mkdtemp()))
    try:
        world.fill()
        for step in [*steps, ("plug_in",), ("show_root",), ("copy", True)]:
            world.do(*step)
            world.check()
        assert world.script_may_start()
        kept = world.bench.kept()
        assert [name.partition("/")[2] for name in kept].count("s.jsonl") == 1
        assert len({name.partition("/")[0] for name in kept}) == 1, "files are left in another folder"
    finally:
        shutil.rmtree(folder)


class DisturbedArchive(ArchiveHook, frozen=True, kw_only=True):
    disturbances: list

    def run(self, job):
        def copy():
            return ArchiveHook.run(self, job)

        return self.disturbances.pop()(copy) if self.disturbances else copy()


class WorldWithDaemon(World):
    """Each copy step lets the pipeline run. It disturbs the next copy that the pipeline makes."""

    def __init__(self, folder):
        self.rig = Rig(folder, "settle_seconds = 0")
        (folder / "sessions").mkdir()
        super().__init__(folder)
        self.disturbances, self.missing_at_each_start = [], []
        hooks = {
            "keep": DisturbedArchive(path=str(self.bench.mount_point), disturbances=self.disturbances),
            "script": Script(on="closed", retries=NEVER_GIVE_UP, on_start=self.script_starts),
        }
        self.rig.config = msgspec.structs.replace(self.rig.config, hooks=hooks)
        self.rig.start().run()
        later = ago(-1)  # A marker from before the root was first watched would not fire.
        self.beginnings["s.jsonl"] = lines(marker(timestamp=later), reply(timestamp=later))

    def script_starts(self):
        live = versions(tree(self.root) | tree(self.hidden_root))
        self.missing_at_each_start.append(missing(live, versions(self.bench.kept())))

    def copy(self, _free):
        self.rig.retry()

    def copy_during(self, free, moment, change):
        def disturb(copy):
            with at_moment(moment, lambda: self.do(*change)):
                return copy()

        self.disturbances.append(disturb)
        self.copy(free)

    def copy_killed(self, moment):
        def kill(copy):
            killed_at(moment, copy)
            return Result("interrupted")

        self.disturbances.append(kill)
        self.copy(True)
        self.rig.crash()
        self.rig.start()


@pytest.mark.usefixtures("_no_pauses")
@settings(max_examples=int(os.environ.get("EXAMPLES", 25)))
@given(st.lists(STEPS, min_size=6, max_size=12))
def test_real_guard_starts_a_closed_script_only_when_every_byte_is_archived(steps):
    world = WorldWithDaemon(folder := Path(tempfile.mkdtemp()))
    try:
        world.fill()
        for step in [("copy", True), *steps, ("plug_in",), ("show_root",)]:
            world.do(*step)
            world.check()
        world.disturbances.clear()
        starts = len(world.missing_at_each_start)
        until(lambda: world.copy(True) or len(world.missing_at_each_start) > starts, 10)
        assert not any(world.missing_at_each_start)
    finally:
        world.rig.crash()
        shutil.rmtree(folder)
