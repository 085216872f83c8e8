"""Decides which of a session's files stands for it: the one that is listed, and that `resume` opens.

It is the live file, unless that is behind a copy: one that has all of its turns, and a later one. Bookkeeping
does not count. A file with no prompt or marker is behind any that has one.

Among copies, and among live namesakes, the latest prompt decides. A marker is no prompt here. A tie goes to
the latest marker or reopening, and then to the largest file. Size alone would not do, since the client can
trim a transcript. Nor would the file's time, which every copying tool sets in its own way.

If the file that is chosen is a remainder, it stands together with what it continues.
"""

import functools
import math
import os
from collections.abc import Callable, Collection, Container
from contextlib import suppress
from typing import NamedTuple

from donewatch.claude import names, parser, reading, remainders
from donewatch.claude.remainders import Head, Joined
from donewatch.disk import files
from donewatch.disk.files import Found
from donewatch.sessions import activity
from donewatch.sessions.activity import Activity, Recency
from donewatch.sessions.transcript import Transcript


class Standing(NamedTuple):
    """A session's files. In both lists, the best comes first."""

    file: Joined
    """What stands for the session."""
    live: list[str]
    copies: list[str]


def choose(
    files: Found,
    copies: Container[str],
    commands: Collection[str],
    known: Callable[[str], Activity | None] = lambda _: None,
) -> Standing:
    """`files` are those of one session, and must not be empty. `known` can save reading."""
    live, others = [path for path in files if path not in copies], [path for path in files if path in copies]
    if len(files) == 1:
        return Standing(Joined(next(iter(files))), live, others)
    must_read = None in map(known, files)
    activity_of = functools.cache(lambda path: known(path) or _activity_if_readable(path, commands))

    def tie_break(path: str) -> tuple[object, ...]:
        return files[path].st_size, names.is_transcript(os.path.basename(path)), files[path].st_mtime_ns, path

    def best_first(paths: list[str]) -> tuple[list[str], list[str]]:
        """Those that could stand, and their earlier stages. Usually only one could, and none is read."""
        by_size = sorted(paths, key=tie_break, reverse=True)
        best = reading.without_earlier_stages(by_size) if must_read else by_size
        if len(best) > 1:
            best = sorted(best, key=lambda path: activity_of(path).recency, reverse=True)
        return best, [path for path in by_size if path not in best]

    @functools.cache
    def joined(path: str) -> Joined:
        return remainders.joined(path, files) if must_read or activity_of(path).is_remainder else Joined(path)

    def is_behind(path: str, copy: str) -> bool:
        if must_read and reading.seems_a_prefix_of(copy, path):
            return False
        if must_read and reading.seems_a_prefix_of(path, copy):
            return _has_turn_after(copy, files[path].st_size, commands)
        own, other = activity_of(path), activity_of(copy)
        is_empty = own.recency == Recency() != other.recency and not joined(path).heads
        return is_empty or own.is_behind(other)

    (live, earlier_live), (others, earlier) = best_first(live), best_first(others)
    path = next((copy for copy in others if is_behind(live[0], copy)), live[0]) if live else others[0]
    file = joined(path)
    if path in copies:  # It may have gone on in a remainder that has no prompt, or that was not joined to it.
        all_of_it = Head(path, files[path].st_size)
        continued = (each for each in map(joined, others) if all_of_it in each.heads)
        file = max(continued, key=lambda each: len(each.heads), default=file)
    return Standing(file, live + earlier_live, others + earlier)


def has_further_turns(copy: str, than: str, commands: Collection[str]) -> bool:
    """Whether the copy has a turn that the other lacks. One that cannot be read may."""
    if reading.seems_a_prefix_of(copy, than):
        return False
    with suppress(OSError):
        own = set(_read_activity(than, commands).turns())
        return not own.issuperset(_read_activity(copy, commands).turns())
    return True


def _has_turn_after(path: str, size: int, commands: Collection[str]) -> bool:
    with suppress(OSError), files.opened(path) as file:
        later = reading.lines(file, parser.MESSAGES, reading.whole_lines_size(file, size))
        return any(activity.kind_of(entry, commands) is not None for entry in reading.entries_of(later))
    return False


def _read_activity(path: str, commands: Collection[str]) -> Activity:
    found, session_id = Activity(), names.session_id(path)
    transcript = Transcript(session_id, commands)
    with files.opened(path) as file:
        for entry in reading.entries(file, parser.MESSAGES):
            found.add(entry, session_id, commands)
            for fact in transcript.take([entry]):
                found.recency = found.recency.after(fact)
    return found


def _activity_if_readable(path: str, commands: Collection[str]) -> Activity:
    """A file that cannot be read comes first, so that the command names it, and takes no stale one."""
    try:
        return _read_activity(path, commands)
    except FileNotFoundError:
        return Activity()
    except OSError:
        return Activity(recency=Recency(math.inf))
