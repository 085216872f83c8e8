"""Random lives of sessions on two machines that share their archives."""

import os
import shutil
import sys
import tempfile
import time
from operator import attrgetter
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from donewatch.actions import forget
from donewatch.claude import own_records
from donewatch.config import loading
from donewatch.events import observer
from donewatch.hooks.archive import ArchiveHook
from donewatch.updates import candidates, scheduler
from tests.support.home import until
from tests.support.records import append, marker, new_id, prompt, reply, title
from tests.support.rig import Rig

ALL_STATES = ["done", "reopened", "unmarked"]
DIRECTORIES = {"s0": "/shop", "s1": "/secret"}
machines, sessions = st.integers(0, 1), st.sampled_from(list(DIRECTORIES))
kinds = st.sampled_from(["prompt", "marker", "title", "shell", "quiet"])


class Machine(Rig):
    def __init__(self, folder):
        self.archive, self.states, self.on, self.excludes = folder.parent / "a", ALL_STATES, "closed", False
        self.marked, self.typed_at, self.private = set(), {}, []
        super().__init__(folder)
        (folder / "sessions").mkdir()

    def configure(self, _=""):
        top = f"settle_seconds = 0\nexclude = {['/secret'] * self.excludes}"
        hook = f"type = 'archive'\npath = '{self.archive}'\nstates = {self.states}\non = '{self.on}'"
        (self.folder / "config.toml").write_text(f"{top}\n[hooks.keep]\n{hook}")
        self.config = loading.load(self.folder / "config.toml", roots=[self.root])

    def path(self, session):
        return self.root / "-p" / f"{session}.jsonl"

    def is_excluded(self, session):
        return self.excludes and DIRECTORIES[session] == "/secret"

    def finish_copies(self):
        until(lambda: not self.runner.workers.are_running)

    def restart(self):
        self.finish_copies()
        self.crash()
        self.start()


class Converging(RuleBasedStateMachine):
    """Once all is quiet, each session that a hook takes is whole in its archive, and nothing private is."""

    def __init__(self):
        super().__init__()
        self.patches = [
            mock.patch.object(observer, "EXIT_SECONDS", 0),
            mock.patch.object(candidates, "_MOMENT", 0.002),
            mock.patch.object(scheduler, "_RUNNING_SECONDS", 0.005),
        ]
        for patch in self.patches:
            patch.start()
        self.folder = Path(tempfile.mkdtemp())
        self.machines = [Machine(self.folder / name) for name in ("laptop", "desktop")]
        self.step, self.forgotten_at = 0, {}

    @initialize(
        excludes=st.booleans(),
        on=st.sampled_from(["closed", "done"]),
        have_parted=st.booleans(),
        are_caught_up=st.booleans(),
    )
    def first_start(self, excludes, on, have_parted, are_caught_up):
        for machine in self.machines:
            machine.excludes, machine.on = excludes, on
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
        kind = kind if path.exists() else "prompt"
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
            machine.marked |= other.marked & {session}

    @rule(number=machines, turns=st.integers(1, 4))
    def work_a_little(self, number, turns):
        machine = self.machines[number]
        machine.pipeline.turn([str(path) for path in machine.root.glob("*/*")])
        for _ in range(turns):
            machine.pipeline.turn([])
        machine.finish_copies()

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
        archive=st.sampled_from("aab"),
        states=st.sampled_from([ALL_STATES, ["done"]]),
        on=st.sampled_from(["closed", "done", "failed"]),
        excludes=st.booleans(),
    )
    def change_the_config(self, number, archive, states, on, excludes):
        machine = self.machines[number]
        machine.archive, machine.states, machine.on, machine.excludes = (
            self.folder / archive,
            states,
            on,
            excludes,
        )
        machine.private = machine.private if excludes else []
        machine.configure()
        machine.restart()

    @rule(session=sessions)
    def remove_copies(self, session):
        for copy in self.copies(session):
            copy.unlink()
        for machine in self.machines:
            machine.restart()

    @rule(number=machines, session=sessions, goes_on_at=st.none() | machines)
    def forget(self, number, session, goes_on_at):
        machine, self.step = self.machines[number], self.step + 1
        both = {name: ArchiveHook(path=str(self.folder / name)) for name in "ab"}
        live = [path for path in [machine.path(session)] if path.exists()]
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
        everything = b"".join(copy.read_bytes() for copy in self.copies(""))
        for session in DIRECTORIES:
            having = [machine for machine in self.machines if machine.path(session).exists()]
            if all(self.is_forgotten(machine, session) for machine in having):
                assert self.copies(session) == []
            for machine in having:
                is_taken = machine.states == ALL_STATES or session in machine.marked
                if is_taken and not machine.is_excluded(session) and not self.is_forgotten(machine, session):
                    whole, copies = (
                        machine.path(session).read_bytes(),
                        self.copies(session, machine.archive.name),
                    )
                    assert any(copy.read_bytes().startswith(whole) for copy in copies)
                assert not any(text in everything for text in machine.private)
            assert len(self.copies(session, "a")) <= 2

    def comes_to_rest(self):
        def look():
            return {copy: copy.stat().st_ctime_ns for copy in self.copies("")}

        for round_number in range(2):
            before = look()
            for machine in self.machines:
                machine.restart()
                machine.run()
            assert round_number == 0 or look() == before

    def teardown(self):
        try:
            if self.machines[0].runner and sys.exception() is None:
                self.check()
                self.work([(number, session, "title") for number in (1, 0) for session in DIRECTORIES], False)
                self.check()
                self.comes_to_rest()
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
