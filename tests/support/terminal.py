"""Runs a command on a real terminal of 80 columns."""

import os
import pty
import subprocess
import termios
from contextlib import suppress


def on_terminal(home, *arguments, **environment):
    ours, theirs = pty.openpty()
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
