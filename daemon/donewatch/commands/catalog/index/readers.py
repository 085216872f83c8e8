"""Reads many transcripts at once, each in a process of its own, since parsing holds Python's lock."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec

from donewatch.commands.catalog import threads
from donewatch.commands.catalog.finder import Complain
from donewatch.commands.catalog.index import contents
from donewatch.commands.catalog.index.contents import Contents
from donewatch.config import Config

_BYTES_FOR_A_PROCESS = 16 << 20
"""Less than this is read in the time that a process takes to start."""
_ANSWER = msgspec.msgpack.Decoder(Contents | str)


class Request(msgspec.Struct):
    path: bytes
    commands: tuple[str, ...]
    exclude: tuple[str, ...]


def read_all(
    config: Config,
    sizes: dict[str, int],
    take: Callable[[str, Contents], None],
    complain: Complain,
    progress: threads.Progress,
) -> None:
    """Calls `take` with each file that can be read, from several threads."""
    count = min(os.cpu_count() or 1, len(sizes), sum(sizes.values()) // _BYTES_FOR_A_PROCESS)
    processes: dict[int, _Process] = {}

    def read(path: str, _advance: object) -> None:
        if count and (thread := threading.get_ident()) not in processes:
            processes[thread] = _Process()
        try:
            if count:
                found = processes[thread].read(Request(os.fsencode(path), config.commands, config.exclude))
            else:
                found = contents.read(path, config.commands, config.exclude)
        except OSError:
            if os.path.lexists(path):  # Otherwise it was moved or deleted since the listing.
                raise
        else:
            take(path, found)

    try:
        threads.read_each(sizes, read, complain, progress, thread_count=count or 1)
    finally:
        for process in list(processes.values()):
            process.end()


class _Process:
    """It ends by itself when its input does, so a command that is killed leaves none behind."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", "donewatch.commands.catalog.index"]
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def read(self, request: Request) -> Contents:
        requests, answers = self._child.stdin, self._child.stdout
        assert requests
        assert answers
        with suppress(BrokenPipeError):
            requests.write(msgspec.json.encode(request) + b"\n")
            requests.flush()
        if not (length := answers.readline()):
            raise RuntimeError(f"the process that read it has ended with code {self._child.wait()}")
        answer: Contents | str = _ANSWER.decode(answers.read(int(length)))
        if isinstance(answer, str):
            raise OSError(answer)
        return answer

    def end(self) -> None:
        self._child.kill()
        self._child.wait()
