"""Random lives of sessions, against a model of which `closed` events are owed."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from donewatch.actions.mark import Marking
from donewatch.events import observer
from tests.support.records import append, marker, prompt, reply, title
from tests.support.rig import Rig

pytestmark = pytest.mark.slow

numbers = st.integers(0, 99)


@dataclass
class Model:
    path: Path
    state: str = "unmarked"
    is_owed_closed: bool = False
    client: subprocess.Popen | None = None
    closes: list = field(default_factory=list)


class Lives(RuleBasedStateMachine):
    """A session closes once for each stretch of new prompts or markers, when the daemon finds it free."""

    def __init__(self):
        super().__init__()
        self.patch = mock.patch.object(observer, "EXIT_SECONDS", 0)
        self.patch.start()
        states = ("done", "reopened", "unmarked")
        self.rig = Rig(Path(tempfile.mkdtemp()), "settle_seconds = 0", ("closed",), states=states)
        (self.rig.folder / "sessions").mkdir()
        self.sessions = []

    @initialize()
    def first_start(self):
        self.sessions.append(
            Model(append(self.rig.session(), prompt(timestamp="2025-01-01T00:00:00Z"), reply()))
        )
        self.rig.start()

    def pick(self, number):
        return self.sessions[number % len(self.sessions)]

    def entry(self, session):
        return self.rig.folder / f"sessions/{session.client.pid}.json"

    @rule()
    def new_session(self):
        self.sessions.append(Model(append(self.rig.session(), title("New"))))

    @rule(number=numbers)
    def type_prompt(self, number):
        session = self.pick(number)
        append(session.path, prompt(sessionId=session.path.stem), reply())
        session.state = "unmarked" if session.state == "unmarked" else "reopened"
        session.is_owed_closed = True

    def marking_of(self, session):
        marking = Marking(self.rig.config, self.rig.folder / "state", pytest.fail)
        return marking, marking.find([str(session.path)])[0]

    @rule(number=numbers, from_the_shell=st.booleans())
    def mark_done(self, number, from_the_shell):
        session = self.pick(number)
        if from_the_shell:
            marking, found = self.marking_of(session)
            marking.mark(found, "done", "", is_quiet=False)
        else:
            append(session.path, marker(sessionId=session.path.stem), reply())
        session.state, session.is_owed_closed = "done", True

    @rule(number=numbers)
    def reopen(self, number):
        if (session := self.pick(number)).state == "done":
            marking, found = self.marking_of(session)
            assert marking.reopen(found).state_before == "done"
            session.state, session.is_owed_closed = "reopened", False

    @rule(number=numbers)
    def bookkeeping(self, number):
        append(self.pick(number).path, title("Renamed"), prompt("<command-name>/exit</command-name>"))

    @rule(number=numbers)
    def resume(self, number):
        if (session := self.pick(number)).client is None:
            session.client = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
            self.entry(session).write_text(
                json.dumps({"pid": session.client.pid, "sessionId": session.path.stem})
            )

    @rule(number=numbers, is_killed=st.booleans())
    def leave(self, number, is_killed):
        if (session := self.pick(number)).client:
            session.client.communicate()
            if not is_killed:
                self.entry(session).unlink()
            session.client = None

    @rule(number=numbers)
    def fork(self, number):
        lines = self.pick(number).path.read_bytes().splitlines(keepends=True)
        copied = [line for line in lines if b"donewatch-" not in line]  # The client copies no mark.
        self.sessions.append(Model(append(self.rig.session(), *copied)))

    @rule(number=numbers, project=st.sampled_from(["-a", "-b"]))
    def move(self, number, project):
        session = self.pick(number)
        (self.rig.root / project).mkdir(exist_ok=True)
        session.path = session.path.rename(self.rig.root / project / session.path.name)

    @rule(number=numbers)
    def rewrite(self, number):
        path = self.pick(number).path
        path.write_bytes(b" " + path.read_bytes())

    @rule(cleanly=st.booleans())
    def restart_the_daemon(self, cleanly):
        (self.rig.stop if cleanly else self.rig.crash)()
        self.rig.start()

    @rule()
    def check(self):
        self.rig.run()
        for session in self.sessions:
            if session.is_owed_closed and session.client is None:
                session.closes.append(session.state)
                session.is_owed_closed = False
            fired = [event.state for event in self.rig.events if event.session_id == session.path.stem]
            assert fired == session.closes
        assert len({event.id for event in self.rig.events}) == len(self.rig.events)

    def teardown(self):
        try:
            if self.rig.runner:
                for number in range(len(self.sessions)):
                    self.leave(number, is_killed=False)
                self.check()
                self.rig.crash()
        finally:
            self.patch.stop()
            shutil.rmtree(self.rig.folder)


TestLives = Lives.TestCase
TestLives.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", "60")), stateful_step_count=30
)
