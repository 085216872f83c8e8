"""The life of a session, as a state machine that is handed what was observed.

    a marker ──────> done ─────> settled ──> closed       each step is an event
                       └────────────┴───────────┴──> reopened, by a prompt or by `donewatch reopen`

    a new prompt ──> prompted ─> settled ──> closed       only `closed` is an event
    in a session that is not done

The second line is a visit. A further prompt starts it anew, and a marker ends it. A later marker also ends
the life of an earlier one, which is then superseded.
"""

from typing import Literal, NamedTuple

from donewatch.sessions.event import Kind

Stage = Literal["skipped", "done", "prompted", "settled", "closed", "reopened", "superseded"]
TimedStage = Literal["settled", "closed"]


class Timing(NamedTuple):
    settle: float
    settle_timeout: float


class Situation(NamedTuple):
    """A session at one moment, with its file read to the end."""

    quiet: float
    """Seconds since the last write."""
    turn_ended: bool
    can_close: bool
    """Its file can be read, and is in the state that the `closed` would report."""
    open_for: float
    """Seconds until it is free, unless a client comes or goes. It is 0 if it is free, and may be infinite."""


class LookAgain(NamedTuple):
    seconds: float


def on_prompt(stage: Stage) -> list[Kind]:
    """The events that a new prompt fires for a marker at this stage, in order."""
    return [*on_later_marker(stage), "reopened"] if stage in ("done", "settled", "closed") else []


def on_later_marker(stage: Stage) -> list[Kind]:
    """Every `done` is owed one `settled`, even if the session goes on first."""
    return ["settled"] if stage == "done" else []


def on_time(stage: Stage, seen: Situation, timing: Timing) -> TimedStage | LookAgain | None:
    """The stage that is due, or when to look again. None if only a write can change the answer."""
    if stage in ("done", "prompted"):
        needed = min(timing) if seen.turn_ended else timing.settle_timeout
        return "settled" if seen.quiet >= needed else LookAgain(needed - seen.quiet)
    if stage != "settled" or not seen.can_close:
        return None
    return LookAgain(seen.open_for) if seen.open_for > 0 else "closed"
