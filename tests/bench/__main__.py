"""donewatch beside its peers, in one run. Linux only. Usage: python -m tests.bench [NAME]...

Prints each figure with its target, and exits 1 if one is missed. Peers that are not installed are left out.
"""

import sys
import tempfile

from tests.bench import (
    backlog,
    converging,
    cost,
    growth,
    instant,
    latency,
    measure,
    outage,
    rendering,
    scale,
    search,
)
from tests.support.home import Home

BENCHMARKS = {
    bench.__name__: bench
    for bench in (
        *(latency.latency, latency.read_backlog),
        backlog.backlog,
        *(converging.converging, converging.archive_latency),
        *(cost.rest, cost.long_rest, cost.no_watches, cost.still_open, cost.busy),
        *(growth.replay, growth.retries, growth.deleted, growth.flood),
        *(scale.listing, scale.many, scale.huge, scale.burst, scale.archive),
        outage.outage,
        *(rendering.render, rendering.stages, rendering.note_memory, rendering.slow_texts),
        instant.instant,
        search.search,
    )
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}")
for name in (name for name in BENCHMARKS if name in sys.argv[1:] or not sys.argv[1:]):
    print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
        BENCHMARKS[name](home)
print("missed: " + "; ".join(measure.missed) if measure.missed else "all targets met")
sys.exit(bool(measure.missed))
