"""Live events go before replayed ones, and a session's own events stay in order."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from donewatch.state.deliveries import Cause
from donewatch.state.events import Origin
from donewatch.state.store import Store
from tests.support.home import shell_hook, until
from tests.support.jobs import job
from tests.support.records import ago, append, marker

GATED = 'echo "$DONEWATCH_NOTE" >> ~/ran; until test -e ~/go; do sleep 0.01; done'
NOW = 1_800_000_000


@pytest.mark.parametrize("after", [{}, {"after": ["seen"]}], ids=["alone", "in a chain"])
def test_live_marker_overtakes_a_replay_but_not_its_own_session(home, after):
    home.configure(hooks=shell_hook("slow", GATED, **after))
    paths = [home.write(marker(f"old{n}", timestamp=ago(1000 - n))) for n in range(4)]
    home.start()
    with home.in_background("replay", "--all") as replay:
        until(lambda: home.text("ran") and len(home.notes()) == 4)
        append(paths[2], marker("again"))
        home.write(marker("live"))
        home.fence()
        assert {waiting["next_attempt_at"] for waiting in home.status()["waiting"]} == {None}
        (home.path / "go").touch()
    assert replay.returncode == 0
    until(lambda: len(home.text("ran").split()) == 7)
    ran = [note for note in home.text("ran").split() if note != "fence"]
    assert ran == ["old0", "live", "old1", "old2", "again", "old3"]


@pytest.fixture
def store():
    with closing(Store.empty()) as empty:
        yield empty


def queue(store, tmp_path, session_id, trigger):
    event = replace(job(tmp_path, session_id=session_id).event, trigger=trigger)
    return store.queue_event(event, Origin(), {"hook": "shell"})[0]


def served(store):
    order = []
    while delivery := store.deliveries.next_due("hook", NOW):
        order.append(delivery.event.session_id)
        store.deliveries.end(delivery.id, "ok")
    return order


def test_live_retry_goes_before_a_replay_once_its_pause_has_ended(store, tmp_path):
    store.deliveries.postpone(queue(store, tmp_path, "replayed retry", "replay"), "exit 1", NOW - 20, 2)
    queue(store, tmp_path, "replayed", "replay")
    store.deliveries.postpone(queue(store, tmp_path, "live retry", "live"), "exit 1", NOW - 10, 2)
    store.deliveries.postpone(queue(store, tmp_path, "not yet", "live"), "exit 1", NOW, 2)
    queue(store, tmp_path, "live", "live")
    assert served(store) == ["live", "live retry", "replayed", "replayed retry"]


WAYS_BACK = {
    "unparked": lambda queue, it: (queue.postpone(it, "waits for x", NOW, None), queue.unpark()),
    "rechecked": lambda queue, it: (
        queue.postpone(it, "waits for x", NOW, 9, Cause.GUARD),
        queue.recheck_guard_waits(),
    ),
    "retried": lambda queue, it: (queue.end(it, "failed"), queue.try_again(it, count_anew=True)),
    "repeated": lambda queue, it: (queue.end(it, "ok"), queue.repeat(it, NOW, 0)),
    "clock set back": lambda queue, it: (
        queue.postpone(it, "", NOW + 9, 2),
        queue.undo_future_deadlines(NOW),
    ),
}


@pytest.mark.parametrize("comes_back", WAYS_BACK.values(), ids=WAYS_BACK)
def test_delivery_that_becomes_due_again_keeps_its_rank(store, tmp_path, comes_back):
    for trigger in ("replay", "live"):
        comes_back(store.deliveries, queue(store, tmp_path, trigger, trigger))
    assert served(store) == ["live", "replay"]
