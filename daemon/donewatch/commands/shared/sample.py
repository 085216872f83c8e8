"""Sample events, each with a transcript and a working directory that are thrown away."""

import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from donewatch.claude import reading
from donewatch.claude.stand_in import StandInClient
from donewatch.commands.shared.deliveries import Answer, run_and_wait
from donewatch.common.text import iso_time
from donewatch.config import Config
from donewatch.hooks.base import Hook
from donewatch.kept.store import Store
from donewatch.kept.store.events import Origin
from donewatch.sessions import describe
from donewatch.sessions.event import Event, Kind
from donewatch.sessions.transcript import outline_of

NOTE = "a test from donewatch #test"
_SERVICE_SECONDS = 30


def test_hooks(config: Config, state: Path, hooks: dict[str, Hook]) -> list[Answer]:
    """Each hook gets the first event in its `on`, whatever its filters, with files of its own to remove."""
    with _samples(state) as (store, folder, ids):
        with store.transaction():
            for name, hook in hooks.items():
                ids += store.queue_event(_sample(folder, hook.events[0]), Origin(), {name: hook.type})
        return run_and_wait(config, state, store, ids)


def test_notification(config: Config, state: Path) -> Answer:
    """Sends one of donewatch's own notifications, which runs none of the user's hooks."""
    with _samples(state) as (store, folder, ids):
        with store.transaction():
            event = _sample(folder, "done")
            text = "donewatch is running\nType /done in Claude Code to mark a session done."
            ids.append(store.deliveries.add_alert(store.events.add(event, Origin()), event.session_id, text))
        return run_and_wait(config, state, store, ids, _SERVICE_SECONDS)[0]


@contextmanager
def _samples(state: Path) -> Iterator[tuple[Store, Path, list[int]]]:
    """Gives the store, a folder for samples, and a list for the ids of deliveries to cancel at the end."""
    ids: list[int] = []
    with closing(Store.open(state)) as store, tempfile.TemporaryDirectory(prefix="donewatch-test-") as folder:
        try:
            yield store, Path(folder), ids
        finally:
            with store.transaction():
                for delivery_id in ids:
                    if store.deliveries.state_of(delivery_id) == "waiting":
                        store.deliveries.cancel(delivery_id, "the test was over")


def _sample(folder: Path, kind: Kind) -> Event:
    session_id = str(uuid.uuid4())
    cwd = folder / session_id / "sample-project"
    cwd.mkdir(parents=True)
    client = StandInClient(folder, cwd, session_id, project_name=f"-donewatch-test-{session_id}")
    client.prompt("A sample prompt.")
    client.write(client.marker(NOTE))
    path = client.transcript
    session = outline_of(session_id, ["done"], [path.read_bytes()])
    info = describe.session_info(session_id, str(path), session, session.marker, reading.last_active_at(path))
    info = replace(info, title="A sample session", state="reopened" if kind == "reopened" else "done")
    event = Event.of(info, kind, iso_time(time.time()), "test")
    return replace(event, hook="sample", error="exit 1") if kind == "failed" else event
