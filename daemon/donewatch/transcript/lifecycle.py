"""A marker's life after `done`, as a state machine that is handed what was observed, and when.

    done ──> settled ──> closed ──> reopened
                 └──────────────────────^

A later marker in the session ends the life of an earlier one, wherever it stands.
"""

from typing import Literal, NamedTuple

from donewatch.event import Kind

Stage = Literal["skipped", "done", "settled", "closed", "reopened", "superseded"]

UNASKED_SECONDS = 3600.0
"""How long a transcript must be quiet to count as closed, when no `sessions/` folder can be asked."""
EXIT_SECONDS = 0.3
"""An exiting client writes its last lines just after it has given the session up."""
POLL_SECONDS = 1.0


class Timing(NamedTuple):
    settle: float
    settle_timeout: float


class Observed(NamedTuple):
    """A session at one moment, with its file read to the end."""

    quiet: float
    """Seconds since the last write."""
    turn_ended: bool
    still_done: bool
    free: float | None
    """Seconds for which no client has been seen to hold it. None while one does."""
    can_ask: bool


class Wait(NamedTuple):
    seconds: float


def on_prompt(stage: Stage) -> list[Kind]:
    """The events that a new prompt after the marker fires, in order."""
    return [*on_later_marker(stage), "reopened"] if stage in ("done", "settled", "closed") else []


def on_later_marker(stage: Stage) -> list[Kind]:
    return ["settled"] if stage == "done" else []


def on_time(stage: Stage, seen: Observed, timing: Timing) -> Kind | Wait | None:
    """The event that is due, or when to look again. None if only a write can change the answer."""
    if stage == "done":
        needed = min(timing) if seen.turn_ended else timing.settle_timeout
        return "settled" if seen.quiet >= needed else Wait(needed - seen.quiet)
    if stage != "settled" or not seen.still_done:
        return None
    if seen.free is None:
        return Wait(POLL_SECONDS)
    left = EXIT_SECONDS - seen.free if seen.can_ask else UNASKED_SECONDS - seen.quiet
    return "closed" if left <= 0 else Wait(left)
