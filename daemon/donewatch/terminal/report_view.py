"""The report for people: grouped by day and workspace, with totals. It is drawn, or written as Markdown."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from donewatch.actions.report import SessionDay
from donewatch.notes.inline import inert_value
from donewatch.sessions import activity
from donewatch.terminal.table import STATE_STYLES
from donewatch.text import first_words, one_line

_LABEL_LENGTH, _NOTE_LENGTH = 70, 200
_Key = TypeVar("_Key")


def draw(rows: list[SessionDay]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    table.add_column(no_wrap=True, style="dim")
    for day, of_the_day in _grouped(rows, _day).items():
        table.add_row(Text(_total(of_the_day), "bold"), Text(day, "bold"))
        for workspace, sessions in _grouped(of_the_day, _workspace).items():
            table.add_row(Text(_total(sessions), "cyan"), Text(f"  {workspace}", "cyan"))
            for row in sessions:
                started = f"{datetime.fromtimestamp(row.started_at).astimezone():%H:%M}"
                about = Text(_label(row))
                if row.info.state != "unmarked":
                    about.append(f"\n{row.info.state}", STATE_STYLES[row.info.state])
                    about.append(f" {_note(row)}", "italic")
                line = Table.grid(padding=(0, 1))
                line.add_column(style="dim", no_wrap=True)
                line.add_column(overflow="fold")
                line.add_row(f"    {started}", about)
                table.add_row(Text(_total([row]), "dim"), line, Text(one_line(row.info.session_id[:8])))
        table.add_row()
    table.add_row(Text(_total(rows), "bold"), Text("In all", "bold"))
    for workspace, sessions in _by_workspace(rows):
        table.add_row(Text(_total(sessions), "cyan"), Text(f"  {workspace}", "cyan"))
    Console().print(table)


def markdown(rows: list[SessionDay]) -> Iterator[str]:
    for day, of_the_day in _grouped(rows, _day).items():
        yield from (f"## {day} ({_total(of_the_day)})", "")
        for workspace, sessions in _grouped(of_the_day, _workspace).items():
            yield f"- **{_inert(workspace)}** ({_total(sessions)})"
            for row in sessions:
                state = "" if row.info.state == "unmarked" else f", {row.info.state}"
                note = f" — {_inert(_note(row))}" if row.info.note else ""
                yield f"  - {_total([row])}{state}: {_inert(_label(row))}{note}"
        yield ""
    if rows:
        shares = (f"{_inert(name)} {_total(sessions)}" for name, sessions in _by_workspace(rows))
        yield f"**In all: {_total(rows)}** ({', '.join(shares)})"


def _inert(text: str) -> str:
    """Two values share a line, so a backtick in one must not pair with one in the other."""
    return inert_value(text.replace("`", ""))


def _grouped(rows: Iterable[SessionDay], key: Callable[[SessionDay], _Key]) -> dict[_Key, list[SessionDay]]:
    groups: dict[_Key, list[SessionDay]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _by_workspace(rows: Iterable[SessionDay]) -> list[tuple[str, list[SessionDay]]]:
    return sorted(_grouped(rows, _workspace).items(), key=lambda item: item[0].casefold())


def _total(rows: Iterable[SessionDay]) -> str:
    """Sessions that ran side by side count once."""
    hours, minutes = divmod(activity.minutes(stretch for row in rows for stretch in row.stretches), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def _day(row: SessionDay) -> str:
    return f"{row.day:%A, %Y-%m-%d}"


def _workspace(row: SessionDay) -> str:
    return one_line(row.info.workspace or "(no directory)")


def _label(row: SessionDay) -> str:
    return one_line(first_words(row.info.title or row.first_prompt or "(no title)", _LABEL_LENGTH))


def _note(row: SessionDay) -> str:
    return one_line(first_words(row.info.note, _NOTE_LENGTH))
