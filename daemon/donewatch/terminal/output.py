"""Prints lines for people. On a terminal they are wrapped and coloured, and in a pipe they are plain.

Control characters are always spelled out, so that text from a transcript cannot act on the terminal.
"""

import os
import shutil
import sys
import textwrap
from contextlib import suppress

import click

from donewatch.text import inert, one_line

_COLOURS = {
    "green": {"ok", "running", "done", "started", "sent", "copied", "wrote", "updated", "extended", "shell"},
    "yellow": {"note", "waiting", "held", "skipped", "kept", "interrupted", "reopened", "cancelled"},
    "red": {"problem", "failed", "stopped"},
}


def say(label: str, text: str, *, width: int = 10, indent: int = 0) -> None:
    """Prints a label in a column of `width`, and the text beside it."""
    lines = [one_line(text)]
    if sys.stdout.isatty():
        room = max(20, shutil.get_terminal_size().columns - indent - width)
        lines = textwrap.wrap(lines[0], room, break_on_hyphens=False, break_long_words=False) or [""]
    colour = next((colour for colour, words in _COLOURS.items() if label in words), None)
    head = label.ljust(width - 1) + " "
    painted = head if os.environ.get("NO_COLOR") or not colour else click.style(head, fg=colour)
    click.echo((" " * indent + painted + ("\n" + " " * (indent + width)).join(lines)).rstrip())


def quote(output: str, indent: int, most_lines: int | None = None) -> None:
    """Prints what a hook wrote, with a bar before each line. `most_lines` keeps only the end."""
    lines = inert(output.replace("\r\n", "\n").expandtabs().rstrip("\n")).split("\n") if output else []
    if most_lines and len(lines) > most_lines:
        lines = ["…", *lines[-most_lines:]]
    for line in lines:
        click.echo(f"{' ' * indent}| {line}")


def warn(text: str) -> None:
    """A warning that cannot be written does not stop the command."""
    with suppress(OSError):
        click.echo(f"donewatch: {one_line(text)}", err=True)
