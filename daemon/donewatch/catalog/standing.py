"""Decides which of a session's files stands for it: the one that is listed, shown and restored.

It is the file whose last prompt is the latest. A marker is no prompt here. A tie goes to the latest marker or
reopening, then to the largest file, and then to the live one.

Size alone would not do, since the client can trim a transcript. Nor would the file's time, which every
copying tool sets in its own way. Hooks, `mark` and `resume` work on the live file, if there is one.
"""

import os
from collections.abc import Callable, Collection, Container, Mapping
from contextlib import suppress

from donewatch.claude import names, parser, reading
from donewatch.sessions.activity import Recency
from donewatch.sessions.session import Fact
from donewatch.sessions.transcript import session_of

_TAIL_BYTES = 16 << 10


def in_order(
    files: Mapping[str, os.stat_result],
    archived: Container[str],
    commands: Collection[str],
    known: Callable[[str], Recency | None] = lambda _: None,
) -> list[str]:
    """The paths of one session's files, with the one that stands for it first. `known` can save reading."""
    if len(files) < 2:
        return list(files)

    def tie_break(path: str) -> tuple[object, ...]:
        is_current = names.is_transcript(os.path.basename(path))
        return files[path].st_size, path not in archived, is_current, files[path].st_mtime_ns, path

    largest, *others = by_size = sorted(files, key=tie_break, reverse=True)
    # Usually the files are stages of one history. The largest then has the latest of everything.
    if None in map(known, files) and all(seems_a_prefix_of(other, largest) for other in others):
        return by_size
    return sorted(by_size, key=lambda path: known(path) or _recency_if_readable(path, commands), reverse=True)


def read_recency(path: str | os.PathLike[str], commands: Collection[str]) -> Recency:
    recency = Recency()

    def note(fact: Fact) -> None:
        nonlocal recency
        recency = recency.after(fact)

    with reading.opened(path) as file:
        session_of(names.session_id(path), commands, reading.chunks(file), note)
    return recency


def seems_a_prefix_of(part: str | os.PathLike[str], whole: str | os.PathLike[str]) -> bool:
    """Whether `part` ends with bytes that `whole` has at the same place. False if either cannot be read.

    Those bytes include a record's unique id, so the two files have one history. That is enough to choose
    between them, and is quick. It is not enough to replace one of them.
    """
    with suppress(OSError), reading.opened(part) as file, reading.opened(whole) as other:
        size = os.fstat(file.fileno()).st_size
        start = max(0, size - _TAIL_BYTES)
        if start:
            start = min(
                start, next((line.offset for line in reading.lines_from_the_end(part, parser.WITH_ID)), 0)
            )
        file.seek(start)
        other.seek(start)
        return all(
            chunk == other.read(len(chunk)) for chunk in iter(lambda: file.read(reading.READ_BYTES), b"")
        )
    return False


def _recency_if_readable(path: str, commands: Collection[str]) -> Recency:
    """A file that cannot be read comes first, so that the command names it, and takes no stale one."""
    try:
        return read_recency(path, commands)
    except FileNotFoundError:
        return Recency()
    except OSError:
        return Recency(float("inf"))
