"""A comparison may meet a marker an instant before the daemon does, and then judges that itself."""

import tracemalloc
from contextlib import closing

from donewatch.catalog.coverage import Comparison
from donewatch.config import loading
from donewatch.sessions.ownership import Claim
from donewatch.state.cursors import Cursor
from donewatch.state.store import Store
from tests.support.records import marker, new_id, prompt, reply


def test_its_copy_is_owed_and_the_daemon_does_not_load_its_history_for_that(home):
    home.config.write_text('[hooks.keep]\ntype = "archive"\npath = "kept"\n')
    home.once()
    with closing(Store.open(home.state)) as store, store.transaction():
        for session_id in (new_id() for _ in range(5000)):
            store.claims.save(new_id(), Claim(session_id, 1))
            store.cursors.save(f"{home.root}/-old/{session_id}.jsonl", session_id, Cursor(1), 1)
    path = home.write(prompt(), marker(), reply())
    with Store.reading(home.state) as store:
        comparison = Comparison(loading.load(home.config), home.state, store)
        tracemalloc.start()
        try:
            (coverage,) = comparison.of([str(path)])
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert coverage.owed == ["keep"]
    assert peak < 1 << 20
