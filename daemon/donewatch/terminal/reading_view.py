"""A session on a terminal: rendered by rich one message at a time, and streamed to the pager."""

import os
from collections.abc import Iterable, Iterator
from typing import ClassVar

import click
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from donewatch.notes import blocks, document
from donewatch.notes.document import Part
from donewatch.sessions.event import SessionInfo
from donewatch.text import inert, local_time, one_line

# Rich takes about a second for 100 KB. So that nobody waits for it, a very long message is shown as plain
# text, and so is the rest of a session after some thousand screens.
LONGEST_RENDERED = 20_000
_RENDERED_IN_ALL = 2_000_000
_COST_OF_A_MESSAGE = 100
_PIECE_LENGTH = 1 << 16


def page(info: SessionInfo, parts: Iterable[Part]) -> None:
    # As under git, `less` shows colours, and does not wait for a key if everything fits on the screen.
    os.environ.setdefault("LESS", "-FRX")
    click.echo_via_pager(document.render(parts, _Screen(info).draw))


def rendered(part: Part) -> RenderableType:
    """A heading, or a message that is not longer than `LONGEST_RENDERED`."""
    if part.kind == "heading":
        return Rule(Text(one_line(part.text.removeprefix("## ")), style="bold"), align="left", style="dim")
    return _Message("".join(document.as_markdown(part)))


class _Screen:
    def __init__(self, info: SessionInfo) -> None:
        self._info = info
        self._console = Console()
        self._headings: dict[str, str] = {}
        self._rendered = 0

    def draw(self, part: Part) -> Iterator[str]:
        if part.kind == "title":
            yield self._lines(Text(one_line(part.text.removeprefix("# ")), style="bold"))
            yield self._lines(_summary(self._info))
        elif part.kind == "heading":
            if part.text not in self._headings:
                self._headings[part.text] = self._lines(rendered(part))
            yield self._headings[part.text]
        elif len(part.text) <= LONGEST_RENDERED and self._rendered < _RENDERED_IN_ALL:
            self._rendered += len(part.text) + _COST_OF_A_MESSAGE
            yield self._lines(rendered(part))
        else:
            for start in range(0, len(part.text), _PIECE_LENGTH):
                yield plain(part.text[start : start + _PIECE_LENGTH])
            yield "\n"

    def _lines(self, renderable: RenderableType) -> str:
        with self._console.capture() as capture:
            self._console.print(renderable)
        return "".join(line.rstrip(" ") + "\n" for line in capture.get().strip("\n").split("\n"))


def _summary(info: SessionInfo) -> Table:
    rows = {
        "session": info.session_id,
        "directory": info.cwd,
        "branch": info.git_branch,
        "state": info.state,
        "marked": info.done_at and local_time(info.done_at),
        "note": info.note,
        "last active": info.last_active_at and local_time(info.last_active_at),
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in rows.items():
        if value:
            table.add_row(label, Text(inert(value)))
    return table


def plain(text: str) -> str:
    return blocks.without_controls(text.replace("\r\n", "\n"))


class _WholeTable(TableElement):
    """Folds a long word in a cell, which rich would cut off."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Message(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {**Markdown.elements, "table_open": _WholeTable}

    def __init__(self, markdown: str) -> None:
        # A link's address is printed, so that it cannot hide behind its text.
        super().__init__(markdown, code_theme="ansi_dark", hyperlinks=False)
        for block in self.parsed:
            for token in block.children or ():
                _adjust(token)


def _adjust(token: Token) -> None:
    if token.type == "softbreak":
        token.type = "hardbreak"  # People expect the lines of their prompt as they typed them.
    token.content = plain(token.content)  # The parser decodes `%1b` in the text of a link.
