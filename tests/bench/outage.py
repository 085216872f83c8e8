"""How soon the user hears of an unplugged archive, and how hard its hook tries meanwhile."""

import time
from contextlib import closing

from donewatch.state.store import Store
from tests.bench.measure import target
from tests.support.home import until
from tests.support.records import append, marker


def outage(home):
    """an archive that is unplugged, with a backlog of 5,000 sessions"""
    home.config.write_text('[hooks.keep]\ntype = "archive"\npath = "kept"\n')
    for number in range(5000):
        append(home.session(f"-project-{number % 50}"), marker())
    home.cli("test", "keep")
    (home.path / "kept").rename(home.path / "unplugged")
    home.start()
    with home.in_background("replay", "--all"), closing(Store.open(home.state)) as store:

        def first(query):
            return until(lambda: time.sleep(0.1) or store.db.execute(query).fetchone()[0], 300)

        began = first("SELECT min(started_at) FROM attempts WHERE result = 'failed'")
        first("SELECT count(*) FROM deliveries WHERE notice NOT NULL")
        target("the alert, s", time.time() - began, 60)
        time.sleep(max(0, began + 60 - time.time()))
        in_a_minute = f"SELECT count(*) FROM attempts WHERE started_at BETWEEN {began} AND {began + 60}"
        target("attempts in the first minute", first(in_a_minute), 300)
