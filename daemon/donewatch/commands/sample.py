"""Sample events, each with a transcript and a working directory that are thrown away."""

import json
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from donewatch.commands.deliveries import Answer, run_and_wait
from donewatch.config import Config
from donewatch.event import Event, Kind
from donewatch.hooks.base import Hook
from donewatch.store import Store
from donewatch.text import iso_time
from donewatch.transcript import describe
from donewatch.transcript.parser import Transcript
from donewatch.transcript.session import Marked, Session

NOTE = "a test from donewatch #test"
_SERVICE_SECONDS = 30


def user_line(text: str, cwd: Path) -> bytes:
    """A record in the shape that Claude Code writes."""
    record = {"type": "user", "message": {"role": "user", "content": text}, "uuid": str(uuid.uuid4())}
    record |= {"timestamp": iso_time(time.time()), "cwd": str(cwd), "gitBranch": "main"}
    return json.dumps(record).encode() + b"\n"


def marker_line(note: str, cwd: Path) -> bytes:
    tags = "<command-message>done</command-message>\n<command-name>/done</command-name>"
    return user_line(f"{tags}\n<command-args>{note}</command-args>", cwd)


def test_hooks(config: Config, state: Path, hooks: dict[str, Hook]) -> list[Answer]:
    """Each hook gets its first event, whatever its filters, and its own files: it may remove them."""
    with _bench(state) as (store, folder, ids):
        with store.transaction():
            for name, hook in hooks.items():
                ids += store.deliveries.add_event(_sample(folder, hook.events[0]), None, {name: hook.type})
        return run_and_wait(config, state, store, ids)


def test_notification(config: Config, state: Path) -> Answer:
    """One of donewatch's own, which runs none of the user's hooks."""
    with _bench(state) as (store, folder, ids):
        with store.transaction():
            event = _sample(folder, "done")
            store.deliveries.add_event(event, None, {})
            text = "donewatch is running\nType /done in Claude Code to mark a session done."
            ids.append(
                store.deliveries.add_notice(store.deliveries.last_event_number(), event.session_id, text)
            )
        return run_and_wait(config, state, store, ids, _SERVICE_SECONDS)[0]


@contextmanager
def _bench(state: Path) -> Iterator[tuple[Store, Path, list[int]]]:
    ids: list[int] = []
    with closing(Store.open(state)) as store, tempfile.TemporaryDirectory(prefix="donewatch-test-") as folder:
        try:
            yield store, Path(folder), ids
        finally:
            with store.transaction():
                for delivery in store.deliveries.select("state = 'waiting' AND trigger = 'test'"):
                    if delivery.id in ids:
                        store.deliveries.end(delivery.id, "cancelled", "the test was over")


def _sample(folder: Path, kind: Kind) -> Event:
    session_id = str(uuid.uuid4())
    cwd = folder / session_id / "sample-project"
    path = folder / "projects" / f"-donewatch-test-{session_id}" / f"{session_id}.jsonl"
    data = user_line("A sample prompt.", cwd) + marker_line(NOTE, cwd)
    cwd.mkdir(parents=True)
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    (marker,) = (
        fact.marker for fact in Transcript(session_id, ["done"]).feed(data) if isinstance(fact, Marked)
    )
    return Event.of(
        describe.session_info(
            session_id, str(path), Session(marker=marker, ai_title="A sample session"), marker
        ),
        kind,
        iso_time(time.time()),
        "test",
    )
