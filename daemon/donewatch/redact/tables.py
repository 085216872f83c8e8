"""Finds the cells below a heading such as `Password`, in a Markdown table, a CLI's table or a CSV file."""

from collections.abc import Iterator

from donewatch.redact import names, values
from donewatch.redact.names import Kind, Name
from donewatch.redact.patterns import Span, compiled
from donewatch.redact.values import Place

_HEADING_END = r"(?:password|secret|token|key)[*`\"]{0,2}(?= {0,80}+[|│┃,\t\r\n]|  )"
_LONGEST_LINE = 500
_LABEL = r"[A-Za-z#][\w ()/#-]{0,40}"
_RULE = r"[\s|:+=─-╿-]+"
_BORDER = r"[|│┃]"
# What stands between two cells, in the order in which the kinds of table are tried.
_SEPARATORS = (_BORDER, r"\t| {2,}", r",(?! )")

Cell = tuple[int, str]


def find(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    while heading := compiled(_HEADING_END).search(lowered, done):
        start = text.rfind("\n", 0, heading.start()) + 1
        done = _end_of_line(text, start)
        if done - start <= _LONGEST_LINE and (table := _read_headings(text[start:done])):
            separator, width, columns = table
            for row, end in _rows(text, done, separator, width):
                done = end
                for column, name in columns.items():
                    at, cell = row[column]
                    place = Place.LINE if separator == _BORDER else Place.CODE
                    if " " not in cell and values.is_secret(name, cell, place):
                        yield at, at + len(cell)


def _read_headings(line: str) -> tuple[str, int, dict[int, Name]] | None:
    """Gives the table's separator, its number of cells, and the columns that hold secrets."""
    for separator in _SEPARATORS:
        labels = [label for _, label in _cells(line, 0, separator)]
        filled = [label for label in labels if label]
        if len(filled) > 1 and all(map(compiled(_LABEL).fullmatch, filled)):
            kinds = {column: names.kind_of(label) for column, label in enumerate(labels)}
            # A first cell such as `DB_PASSWORD` names its row, and not its column.
            columns = {
                column: Name(labels[column], kind)
                for column, kind in kinds.items()
                if kind and kind is not Kind.KEY and labels[column] != filled[0]
            }
            return (separator, len(labels), columns) if columns else None
    return None


def _rows(text: str, end: int, separator: str, width: int) -> Iterator[tuple[list[Cell], int]]:
    """Gives each row after the line that stops at `end`, and the position where the row stops."""
    while end < len(text):
        start, end = end + 1, _end_of_line(text, end + 1)
        line = text[start:end]
        if not compiled(_RULE).fullmatch(line):
            row = _cells(line, start, separator)
            if len(row) != width:
                return
            yield row, end


def _cells(line: str, start: int, separator: str) -> list[Cell]:
    """Gives each cell's position and its text, without padding, quotes or emphasis."""
    cells = []
    for number, piece in enumerate(compiled(f"({separator})").split(line.rstrip())):
        if number % 2 == 0:
            content = piece.strip(' `"').removeprefix("**").removesuffix("**")
            cells.append((start + piece.find(content), content))
        start += len(piece)
    return cells


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end
