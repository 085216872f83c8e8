"""Draws docs/finding.svg: the real `search` and `show`, on a terminal, on the sessions of the demo."""

import io
import re
from types import SimpleNamespace

from rich.console import Console
from rich.text import Text

from donewatch.commands import demo
from tests.support.needs import PROJECT
from tests.support.terminal import on_terminal

PICTURE = PROJECT / "docs/finding.svg"


def draw():
    console = Console(record=True, width=80, file=io.StringIO(), color_system="standard")
    with demo.played(demo.Narrator(*[lambda *_: None] * 3)) as stage:
        home = SimpleNamespace(command=stage.command, env=stage.environment | {"LANG": "C.UTF-8"})
        pager = stage.home / "less"  # Only a pager of this name is given colours.
        pager.write_text("#!/bin/sh\nexec cat\n")
        pager.chmod(0o700)
        for line in (f"search {demo.SEARCHED_WORD}", f"show {demo.SHOP_SESSION[:8]}"):
            screen = on_terminal(home, *line.split(), PAGER=str(pager))
            console.print(Text.assemble(("$ ", "green"), (f"donewatch {line}", "bold")))
            console.print(Text.from_ansi(screen))
    svg = console.export_svg(title="donewatch", unique_id="terminal")
    return re.sub(
        r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL
    )  # The picture loads nothing from the web.


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
