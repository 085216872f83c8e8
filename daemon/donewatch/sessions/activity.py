"""When someone worked in a session: the times of its prompts and replies, and the stretches they make."""

import hashlib
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence

import msgspec

from donewatch.claude.entries import Entry, Reply, UserInput

LONGEST_PAUSE_SECONDS = 15 * 60

Stretch = tuple[float, float]
"""Its start and its end."""


class Activity(msgspec.Struct, array_like=True):
    """The lists go together by position, and are in the order of time. A fork's copies keep ids and times."""

    times: list[float]
    ids: list[int]
    """A hash of each record's id."""
    is_prompt: list[bool]
    names_another_session: bool
    """Its first record does, as a copied one may."""

    @property
    def prompt_times(self) -> list[float]:
        return list(itertools.compress(self.times, self.is_prompt))

    def without(self, ids: Collection[int]) -> "Activity":
        kept = [each not in ids for each in self.ids]
        return Activity(
            list(itertools.compress(self.times, kept)),
            list(itertools.compress(self.ids, kept)),
            list(itertools.compress(self.is_prompt, kept)),
            self.names_another_session,
        )


class ActivityRecorder:
    def __init__(self, session_id: str, commands: Collection[str]) -> None:
        self._session_id, self._commands = session_id, commands
        self.recorded = Activity([], [], [], names_another_session=False)

    def add(self, entry: Entry) -> None:
        """A marker is no prompt here. A record that says that it was copied does not count."""
        is_prompt = isinstance(entry, UserInput) and entry.is_prompt and not self._is_marker(entry)
        if entry.time is None or entry.is_forked or not (is_prompt or isinstance(entry, Reply)):
            return
        times, ids = self.recorded.times, self.recorded.ids
        if not times:
            self.recorded.names_another_session = entry.session_id not in (None, self._session_id)
        identity = f"{entry.id or self._session_id} {entry.time} {is_prompt}"
        hashed = int.from_bytes(hashlib.blake2b(identity.encode(), digest_size=7).digest())
        # Compaction appends old records again. Such a one is found among those of its own time.
        at = bisect_left(ids, hashed, bisect_left(times, entry.time), bisect_right(times, entry.time))
        if at == len(ids) or ids[at] != hashed:
            times.insert(at, entry.time)
            ids.insert(at, hashed)
            self.recorded.is_prompt.insert(at, is_prompt)

    def _is_marker(self, typed: UserInput) -> bool:
        return typed.command is not None and typed.command.name in self._commands


def stretches(times: Sequence[float]) -> list[Stretch]:
    """The times are in order. A long pause ends a stretch."""
    return _joined(
        (start, end) for start, end in itertools.pairwise(times) if end - start <= LONGEST_PAUSE_SECONDS
    )


def minutes(some: Iterable[Stretch]) -> int:
    """Where stretches overlap, the time counts once."""
    return round(sum(end - start for start, end in _joined(sorted(some))) / 60)


def _joined(in_order: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start, end in in_order:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
