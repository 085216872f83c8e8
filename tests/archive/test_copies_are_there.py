"""When a closed script starts, every required copy holds the whole transcript.

That must be so whatever has happened to the config, the daemon and the copies since they were made. The model
has the real pipeline, guard and hooks. `EXAMPLES=500` in the environment tries more cases.
"""

import os
import shutil
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import NEVER_GIVE_UP
from donewatch.hooks.markdown import MarkdownHook
from tests.support.home import tree, until
from tests.support.records import ago, append, marker, new_id, reply
from tests.support.rig import Rig, Script

pytestmark = pytest.mark.slow

PLACES = {"first": ArchiveHook, "second": ArchiveHook, "vault": MarkdownHook}
# How a hook may be set, and whether the session then needs its copy.
SETTINGS = {
    "plain": ({}, True),
    "only on done": ({"on": "done"}, True),
    "only on reopened": ({"on": "reopened"}, True),
    "for another directory": ({"directories": ("/elsewhere",)}, False),
    "for another state": ({"states": ("unmarked",)}, False),
    "removed": (None, False),
}
PLACE = st.sampled_from(list(PLACES))
ARCHIVE = st.sampled_from(["first", "second"])
FILE = st.sampled_from(["s.jsonl", "s/out.txt"])
STEPS = st.one_of(
    st.tuples(st.just("configure"), PLACE, st.sampled_from(list(SETTINGS))),
    st.tuples(st.sampled_from(["unplug", "plug_in", "empty"]), PLACE),
    st.tuples(st.sampled_from(["remove", "cut", "garble", "move_away", "link"]), ARCHIVE, FILE),
    st.sampled_from([("restart",), ("crash",), ("grow",), ("grow_side_file",), ("file_the_note",)]),
)


class World:
    def __init__(self, folder):
        self.folder, self.rig = folder, Rig(folder, "settle_seconds = 0")
        (folder / "sessions").mkdir()
        self.transcript = self.rig.root / "-shop/s.jsonl"
        self.settings = {"first": "plain"}
        self.replies, self.lacking_at_each_start = [], []
        self.start()
        append(self.transcript, marker(timestamp=ago(-1)))
        self.grow()
        self.grow_side_file()

    def start(self):
        hooks = {"script": Script(on="closed", retries=NEVER_GIVE_UP, on_start=self.script_starts)}
        for place, setting in self.settings.items():
            if (keys := SETTINGS[setting][0]) is not None:
                hooks[place] = PLACES[place](path=str(self.folder / place), **keys)
        self.rig.config = msgspec.structs.replace(self.rig.config, hooks=hooks)
        self.rig.start().run()

    def script_starts(self):
        required = [place for place, setting in self.settings.items() if SETTINGS[setting][1]]
        self.lacking_at_each_start.append([place for place in required if not self.holds_it_all(place)])

    def holds_it_all(self, place):
        if place == "vault":
            notes = [text.decode() for text in tree(self.folder / place).values()]
            return any(all(text in note for text in self.replies) for note in notes)
        copies = [path for path in (self.folder / place).glob("projects/**/*") if path.is_file()]
        return all(
            any(not copy.samefile(live) and copy.read_bytes() == live.read_bytes() for copy in copies)
            for live in (self.transcript, self.transcript.parent / "s/out.txt")
        )

    def configure(self, place, setting):
        self.settings[place] = setting
        self.restart()

    def restart(self):
        self.rig.stop()
        self.start()

    def crash(self):
        self.rig.crash()
        self.start()

    def grow(self):
        self.replies.append(new_id())
        append(self.transcript, reply(self.replies[-1], timestamp=ago(-1)))

    def grow_side_file(self):
        append(self.transcript.parent / "s/out.txt", b"output\n")

    def unplug(self, place):
        if (self.folder / place).exists():
            (self.folder / place).rename(self.folder / f"unplugged-{place}")

    def plug_in(self, place):
        if (self.folder / f"unplugged-{place}").exists():
            (self.folder / f"unplugged-{place}").rename(self.folder / place)

    def empty(self, place):
        for name in tree(self.folder / place):
            (self.folder / place / name).unlink()

    def file_the_note(self):
        for note in (self.folder / "vault").glob("*.md"):
            (note.parent / "filed").mkdir(exist_ok=True)
            note.rename(note.parent / f"filed/{new_id()}.md")

    def damage(self, how, place, name):
        copy = self.folder / place / "projects/-shop" / name
        if not copy.exists():
            return
        data = copy.read_bytes()
        copy.rename(self.folder / "moved") if how == "move_away" else copy.unlink()
        if how == "link":
            os.link(self.transcript.parent / name, copy)
        elif how in ("cut", "garble"):
            copy.write_bytes(data[:-1] if how == "cut" else b"x" + data[1:])

    def mend(self):
        for place in PLACES:
            self.plug_in(place)
        for name in ("s.jsonl", "s/out.txt"):
            for copy in self.folder.glob(f"*/projects/-shop/{name}"):
                if copy.samefile(self.transcript.parent / name):
                    copy.unlink()


@pytest.mark.usefixtures("_no_pauses")
@settings(max_examples=int(os.environ.get("EXAMPLES", 20)))
@given(st.lists(STEPS, min_size=5, max_size=10))
@example([("configure", "second", "only on reopened"), ("unplug", "first")])
@example([(how, "first", "s/out.txt") for how in ("remove", "cut", "garble", "move_away", "link")])
@example([(how, "first", "s.jsonl") for how in ("remove", "cut", "garble", "move_away", "link")])
@example([("configure", "vault", "plain"), ("file_the_note",), ("grow",), ("empty", "vault")])
def test_when_a_closed_script_starts_every_required_copy_is_whole(steps):
    world = World(folder := Path(tempfile.mkdtemp()))
    try:
        world.rig.run()
        for name, *arguments in steps:
            getattr(world, name)(*arguments) if hasattr(world, name) else world.damage(name, *arguments)
            world.rig.retry()
        world.mend()
        starts = len(world.lacking_at_each_start)
        until(lambda: world.rig.retry() or len(world.lacking_at_each_start) > starts, 20)
        assert not any(world.lacking_at_each_start)
    finally:
        world.rig.crash()
        shutil.rmtree(folder)
