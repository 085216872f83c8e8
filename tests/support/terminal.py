"""Runs a command on a real terminal of 80 columns."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

SLOW_SCAN = """
import contextlib, threading
from donewatch.terminal import table
from donewatch.disk import files

reported, real_progress, real_open = threading.Event(), table.progress, files.open_regular

@contextlib.contextmanager
def progress(*label):
    with real_progress(*label) as update:
        yield lambda done, total: (update(done, total), reported.set())

table.progress, table._LONG_SCAN_SECONDS = progress, 0
files.open_regular = lambda path, *_: reported.wait() and real_open(path)
"""
"""For `Home.patch`: no transcript can be opened until the scan has reported its progress once."""

PROGRESS_AT_ONCE = "from donewatch.terminal import table; table._LONG_SCAN_SECONDS = 0"
"""For `Home.patch`: even short work gets a progress bar."""


def on_terminal(home, *arguments, typed="", **environment):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    termios.tcsetwinsize(theirs, (24, 80))
    env = home.env | {"TERM": "xterm-256color"} | environment
    with subprocess.Popen([*home.command, *arguments], env=env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        with suppress(OSError):  # Linux ends a terminal's output with EIO
            while chunk := os.read(ours, 1 << 16):
                screen += chunk
    os.close(ours)
    return screen.decode().replace("\r\n", "\n")


def plain(screen):
    """The screen without its colours."""
    return re.sub("\x1b\\[[0-9;]*m", "", screen)
