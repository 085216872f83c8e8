"""Random lives of sessions on two machines that share their archives."""

import os
import shutil
import sys
import tempfile
import time
from operator import attrgetter
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from donewatch.actions import forget
from donewatch.claude import own_records
from donewatch.config import loading
from donewatch.events import observer
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.base import Hook, Result
from tests.support.home import tree, until
from tests.support.records import append, marker, new_id, prompt, reply, title
from tests.support.rig import Rig

pytestmark = pytest.mark.slow

ALL_STATES = ["done", "reopened", "unmarked"]
DIRECTORIES = {"s0": "/shop", "s1": "/secret"}
machines, sessions = st.integers(0, 1), st.sampled_from(list(DIRECTORIES))
kinds = st.sampled_from(["prompt", "marker", "title", "shell", "quiet"])


def empty(transcript):
    transcript.write_bytes(b"")


def edit(transcript):
    transcript.write_bytes(b"".join(transcript.read_bytes().splitlines(keepends=True)[1:]))


def delete(transcript):
    transcript.unlink()
    shutil.rmtree(transcript.with_suffix(""), ignore_errors=True)


scripts = st.sampled_from([None, empty, edit, delete])
archives = st.sampled_from(["a", "a", "b", "ab"])


class ScriptOnDone(Hook, frozen=True, kw_only=True):
    type = "shell"
    may_remove_transcript = True
    machine: object

    def run(self, job):
        return self.machine.run_script(Path(job.event.transcript))


class Machine(Rig):
    def __init__(self, folder):
        self.archives, self.states, self.on, self.excludes = "a", ALL_STATES, "closed", False
        self.marked, self.typed_at, self.private = set(), {}, []
        self.script, self.is_killed_by_the_script, self.touched = None, False, set()
        self.asked_to_keep = {session: [] for session in DIRECTORIES}
        """The bytes of each of a session's files, as a script found them, and when it was last typed in."""
        super().__init__(folder)
        (folder / "sessions").mkdir()

    def configure(self, _=""):
        text = f"settle_seconds = 0\nexclude = {['/secret'] * self.excludes}\n"
        for name in self.archives:
            text += f"[hooks.{name}]\ntype = 'archive'\npath = '{self.folder.parent / name}'\n"
            text += f"states = {self.states}\non = '{self.on}'\n"
        (self.folder / "config.toml").write_text(text)
        config = loading.load(self.folder / "config.toml", roots=[self.root])
        self.config = replace(config, hooks=config.hooks | {"script": ScriptOnDone(machine=self)})

    def run_script(self, transcript):
        session = transcript.stem
        if self.script and transcript.exists():
            for data in (transcript.read_bytes(), *tree(transcript.with_suffix("")).values()):
                self.asked_to_keep[session].append((data, self.typed_at[session]))
            self.touched.add(session)
            self.script(transcript)
        if self.is_killed_by_the_script:
            raise OSError("nothing that would follow the script is done")
        return Result("ok")

    def path(self, session):
        return self.root / "-p" / f"{session}.jsonl"

    def is_excluded(self, session):
        return self.excludes and DIRECTORIES[session] == "/secret"

    def finish_copies(self):
        comparison = self.pipeline.standing_order._work
        until(lambda: not self.runner.workers.are_running and (not comparison or comparison.done()))

    def restart(self):
        self.finish_copies()
        self.crash()
        self.start()


class Converging(RuleBasedStateMachine):
    """Once all is quiet, every byte that an archive was asked to keep is in it, and nothing private is."""

    def __init__(self):
        super().__init__()
        self.patches = [
            mock.patch.object(observer, "EXIT_SECONDS", 0),
        ]
        for patch in self.patches:
            patch.start()
        self.folder = Path(tempfile.mkdtemp())
        self.machines = [Machine(self.folder / name) for name in ("laptop", "desktop")]
        self.step, self.forgotten_at = 0, {}

    @initialize(
        excludes=st.booleans(),
        on=st.sampled_from(["closed", "done"]),
        kept_in=archives,
        script=scripts,
        have_parted=st.booleans(),
        are_caught_up=st.booleans(),
    )
    def first_start(self, excludes, on, kept_in, script, have_parted, are_caught_up):
        for machine in self.machines:
            machine.excludes, machine.on, machine.archives, machine.script = excludes, on, kept_in, script
            machine.configure()
        for name in "ab":
            (self.folder / name / "projects").mkdir(parents=True)
        for session in DIRECTORIES:
            self.write(0, session, "prompt")
        if have_parted:
            self.write(1, "s0", "prompt")
        for machine in self.machines:
            machine.start()
        if are_caught_up:
            self.check()

    def copies(self, session, archive="?"):
        return sorted(self.folder.glob(f"{archive}/projects/*/{session}*.jsonl"))

    def is_forgotten(self, machine, session):
        return self.forgotten_at.get(session, -1) > machine.typed_at.get(session, 0)

    @rule(
        writes=st.lists(st.tuples(machines, sessions, kinds), min_size=1, max_size=3),
        is_quiet_between=st.booleans(),
    )
    def work(self, writes, is_quiet_between):
        for each in writes:
            self.write(*each)
            if is_quiet_between:
                self.check()

    def write(self, number, session, kind):
        machine, text, cwd = self.machines[number], new_id(), DIRECTORIES[session]
        path, self.step = machine.path(session), self.step + 1
        if machine.runner:
            machine.finish_copies()  # A script must not replace the file in the middle of the write.
        kind = kind if path.exists() else "prompt"
        if kind == "marker":
            append(path.with_suffix("") / "out.txt", text.encode())
        if kind == "quiet":
            append(path, own_records.line(own_records.QUIET_MARK, "done", text, time.time(), cwd, None, 1))
        elif kind in ("title", "shell"):
            append(
                path, title(text) if kind == "title" else prompt(f"<bash-input>{text}</bash-input>", cwd=cwd)
            )
        else:
            append(path, {"prompt": prompt, "marker": marker}[kind](text, cwd=cwd), reply())
            machine.typed_at[session] = self.step
        # The kernel's clock is so coarse that both machines' files could have the same size and time.
        os.utime(path, ns=(time.time_ns(),) * 2)
        if kind in ("marker", "quiet"):
            machine.marked.add(session)
        elif kind == "prompt":
            machine.marked.discard(session)
        if machine.is_excluded(session):
            machine.private.append(text.encode())

    @rule(session=sessions, number=machines)
    def carry_on_from_the_other_machines_copy(self, session, number):
        machine, other = self.machines[number], self.machines[1 - number]
        if other.path(session).exists() and not machine.path(session).exists() and not other.private:
            append(machine.path(session), other.path(session).read_bytes())
            machine.typed_at[session] = other.typed_at[session]
            machine.marked = (machine.marked - {session}) | (other.marked & {session})

    @rule(number=machines, turns=st.integers(1, 4))
    def work_a_little(self, number, turns):
        machine = self.machines[number]
        machine.pipeline.turn([str(path) for path in machine.root.glob("*/*.jsonl")])
        for _ in range(turns):
            machine.pipeline.turn([])
        machine.finish_copies()

    @rule(number=machines, session=sessions, script=scripts, loses_the_database=st.booleans())
    def kill_just_after_a_script(self, number, session, script, loses_the_database):
        machine = self.machines[number]
        self.write(number, session, "prompt")
        machine.run()
        self.write(number, session, "marker")
        machine.script, machine.is_killed_by_the_script = script, True
        machine.pipeline.turn([str(machine.path(session))])
        machine.finish_copies()
        machine.is_killed_by_the_script = False
        machine.runner.workers.disown()
        self.kill(number, loses_the_database)

    @rule(number=machines, loses_the_database=st.booleans())
    def kill(self, number, loses_the_database):
        machine = self.machines[number]
        machine.crash()
        if loses_the_database:
            machine.runner.workers.disown()
            for file in machine.folder.glob("state/state.db*"):
                file.unlink()
        machine.start()

    @rule(
        number=machines,
        kept_in=archives,
        states=st.sampled_from([ALL_STATES, ["done"]]),
        on=st.sampled_from(["closed", "done", "failed"]),
        excludes=st.booleans(),
    )
    def change_the_config(self, number, kept_in, states, on, excludes):
        machine = self.machines[number]
        machine.finish_copies()
        machine.archives, machine.states, machine.on, machine.excludes = kept_in, states, on, excludes
        if excludes:
            machine.asked_to_keep["s1"] = []
        machine.private = machine.private if excludes else []
        machine.configure()
        machine.restart()

    @rule(session=sessions)
    def remove_copies(self, session):
        for machine in self.machines:
            machine.finish_copies()
            machine.asked_to_keep[session] = []
        for copy in self.copies(session):
            copy.unlink()
        for machine in self.machines:
            machine.restart()

    @rule(number=machines, session=sessions, goes_on_at=st.none() | machines)
    def forget(self, number, session, goes_on_at):
        machine, self.step = self.machines[number], self.step + 1
        both = {name: ArchiveHook(path=str(self.folder / name)) for name in "ab"}
        live = [path for path in [machine.path(session)] if path.exists()]
        for each in self.machines:
            each.finish_copies()
        plan = forget.Plan([session], live, [], [], [])
        forget.carry_out(replace(machine.config, hooks=both), machine.folder / "state", plan)
        self.forgotten_at[session] = self.step
        forgotten_at = time.time()
        until(lambda: time.time() > forgotten_at + 0.012)  # Records are dated to the millisecond.
        if goes_on_at is not None:
            self.write(goes_on_at, session, "prompt")

    def check(self):
        for machine in self.machines:
            machine.run()
            if machine.runner.store.deliveries.unfinished():
                machine.retry()  # It is not quiet while a copy waits out the pause after a failure.
        everything = b"".join(copy.read_bytes() for copy in self.copies(""))
        assert not any(text in everything for machine in self.machines for text in machine.private)
        for session in DIRECTORIES:
            having = [machine for machine in self.machines if session in machine.typed_at]
            is_untouched = not any(session in machine.touched for machine in having)
            # Either machine's file may be the one that stands for the session.
            is_surely_done = is_untouched and all(session in machine.marked for machine in having)
            if all(self.is_forgotten(machine, session) for machine in having):
                assert self.copies(session) == []
            for machine in having:
                is_private = machine.is_excluded(session) or self.is_forgotten(machine, session)
                if (machine.states == ALL_STATES or is_surely_done) and not is_private:
                    self.check_that_all_is_kept(machine, session)
            assert len(self.copies(session, "a")) <= 2 or not is_untouched

    def check_that_all_is_kept(self, machine, session):
        forgotten_at = self.forgotten_at.get(session, -1)
        asked = [data for data, typed_at in machine.asked_to_keep[session] if typed_at > forgotten_at]
        asked += [path.read_bytes() for path in [machine.path(session)] if path.exists()]
        for archive in machine.archives:
            kept = [
                data for name, data in tree(self.folder / archive / "projects").items() if session in name
            ]
            for data in asked:
                assert any(copy.startswith(data) for copy in kept)
        assert not list(machine.folder.glob(f"state/held/projects/*/{session}*"))

    def check_that_two_archives_agree(self):
        for machine in self.machines:
            is_forgotten = "s0" in self.forgotten_at
            if machine.archives == "ab" and machine.states == ALL_STATES and not is_forgotten:
                for archive in "ab":
                    kept = [copy.read_bytes() for copy in self.copies("s0", archive)]
                    for copy in self.copies("s0"):
                        assert any(data.startswith(copy.read_bytes()) for data in kept)

    def comes_to_rest(self):
        def look():
            return {copy: copy.stat().st_ctime_ns for copy in self.copies("")}

        for round_number in range(3):
            before = look()
            for machine in self.machines:
                machine.restart()
                machine.run()
            assert round_number < 2 or look() == before

    def teardown(self):
        try:
            if self.machines[0].runner and sys.exception() is None:
                self.check()
                self.work([(number, session, "title") for number in (1, 0) for session in DIRECTORIES], False)
                self.check()
                self.comes_to_rest()
                self.check_that_two_archives_agree()
        finally:
            for patch in self.patches:
                patch.stop()
            for machine in filter(attrgetter("runner"), self.machines):
                machine.crash()
            shutil.rmtree(self.folder)


TestConverging = Converging.TestCase
TestConverging.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", "30")), stateful_step_count=20
)
