"""What the guard can say of a delivery, other than that it may run."""

from collections.abc import Sequence
from typing import NamedTuple


class Cancel(NamedTuple):
    """The delivery is no longer wanted."""

    reason: str


class Skip(NamedTuple):
    """What the delivery had to wait for will not happen."""

    reason: str


class Wait(NamedTuple):
    reason: str
    """Words for the user."""
    seconds: float | None = None
    """When to look again. With None, that is when another of the session's deliveries ends."""
    for_clients: bool = False
    """Look again too when a client comes or goes."""
    requeued: Sequence[int] = ()
    """The deliveries that the guard has queued again, and now waits for."""


class KeepPlace(NamedTuple):
    """The answer is a moment away. The delivery keeps its place, and its hook takes no other meanwhile."""

    seconds: float


Verdict = Cancel | Skip | Wait | KeepPlace | None

WAIT_FOR_READING = Wait("waits for the transcript to be read to its end", 0.05)
