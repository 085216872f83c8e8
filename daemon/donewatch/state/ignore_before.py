"""The time that `install` keeps in the state folder. Markers dated before it never fire.

It is a file of its own, so that `install` can write it beside a daemon of any version.
"""

import time
from contextlib import suppress
from pathlib import Path

from donewatch.disk.copying import write_whole
from donewatch.disk.places import make_private_folder
from donewatch.state.store import Store

NAME = "ignore-before"


def remember(state: Path) -> None:
    """Keeps the earliest first watch, or else the present, so that an upgrade drops no marker."""
    times = [time.time(), *filter(None, [recall(state)])]
    with Store.reading(state) as store:
        times += store.cursors.watched_since().values()
    make_private_folder(state)
    write_whole(state / NAME, f"{min(times) - 0.001:.3f}\n".encode())


def recall(state: Path) -> float | None:
    with suppress(OSError, ValueError):
        return float((state / NAME).read_bytes())
    return None
