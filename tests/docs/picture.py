"""Draws docs/browse.svg: the real `browse`, on a real terminal, on some made-up sessions."""

import io
import re
import tempfile

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.home import Home
from tests.support.needs import PROJECT
from tests.support.records import append, marker
from tests.support.stories import write_sessions
from tests.support.tmux import Tmux

PICTURE = PROJECT / "docs/browse.svg"
SIZE = (96, 26)


def draw():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.configure(hooks='[hooks.archive]\ntype = "archive"')
        append(write_sessions(home)[0], marker("shipped #billing", timestamp="2026-12-21T16:45:00.000Z"))
        with Tmux([*home.command, "browse", "cookie"], home.env | {"TZ": "UTC"}, folder, SIZE) as terminal:
            terminal.wait_for("4 of 6 sessions\n")
            terminal.wait_for("e6d2b815")  # The preview comes last.
            screen = terminal.tmux("capture-pane", "-p", "-e").removesuffix("\n")
    console = Console(record=True, width=SIZE[0], file=io.StringIO(), color_system="standard")
    console.print(Text.from_ansi(screen))
    svg = console.export_svg(title="donewatch browse", theme=MONOKAI, unique_id="terminal")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"(?s)\s*@font-face \{.*?\}", "", svg)  # The picture must load nothing from the web.


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
