"""The report for people: grouped by day and workspace, with totals. It is drawn, or written as Markdown."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from typing import TypeVar

from donewatch.actions.report import SessionDay
from donewatch.claude.project_names import is_kept_by_a_tool
from donewatch.notes.inline import inert_value, link_to_pull_request, name_of_pull_request
from donewatch.periods import Period
from donewatch.redact.redactor import Redactor
from donewatch.terminal.table import STATE_STYLES
from donewatch.text import first_words, one_line

_NOTE_LENGTH = 200
_Key = TypeVar("_Key")


def days_in(period: Period) -> str:
    return " to ".join(map(_day, dict.fromkeys(period)))


class ReportView:
    def __init__(self, rows: list[SessionDay], period: Period, redact: Redactor) -> None:
        self._rows, self._period, self._redact = rows, period, redact
        self._names = _workspace_names(rows)

    def draw(self) -> None:
        from rich.console import Console
        from rich.text import Text

        console, width = Console(), len(_total(self._rows))

        def line(rows: list[SessionDay], text: Text | str, style: str) -> None:
            console.print(
                Text.assemble(
                    (_total(rows).rjust(width), style),
                    "  ",
                    text if isinstance(text, Text) else (text, style),
                ),
                no_wrap=True,
                overflow="ellipsis",
            )

        for day, of_the_day in _grouped(self._rows, lambda row: row.day).items():
            line(of_the_day, _day(day), "bold")
            for workspace, sessions in _grouped(of_the_day, self._workspace).items():
                line(sessions, f"  {workspace}", "cyan")
                for row in sessions:
                    started = f"{datetime.fromtimestamp(row.work.started_at).astimezone():%H:%M}"
                    start = Text(f"    {started} {one_line(row.info.session_id[:8])} ", "dim")
                    opened = "".join(
                        f" {one_line(name_of_pull_request(each))}"
                        for each in map(self._redact, row.pull_requests)
                    )
                    state = "" if row.info.state == "unmarked" else f" {row.info.state}"
                    outcome = Text.assemble(
                        (opened, "blue"),
                        (state, STATE_STYLES[row.info.state]),
                        (f" {self._note(row)}".rstrip(), "italic"),
                    )
                    heading, room = Text(_heading(row)), console.width - width - 2 - start.cell_len
                    heading.truncate(max(1, room // 2, room - outcome.cell_len), overflow="ellipsis")
                    line([row], Text.assemble(start, heading, outcome), "dim")
            console.print()
        line(self._rows, f"In all, {days_in(self._period)}", "bold")
        for workspace, sessions in self._by_workspace():
            line(sessions, f"  {workspace}", "cyan")

    def markdown(self) -> Iterator[str]:
        for day, of_the_day in _grouped(self._rows, lambda row: row.day).items():
            yield from (f"## {_day(day)} ({_total(of_the_day)})", "")
            for workspace, sessions in _grouped(of_the_day, self._workspace).items():
                yield f"- **{_inert(workspace)}** ({_total(sessions)})"
                for row in sessions:
                    state = "" if row.info.state == "unmarked" else f", {row.info.state}"
                    note = f" — {_inert(text)}" if (text := self._note(row)) else ""
                    links = ", ".join(link_to_pull_request(self._redact(each)) for each in row.pull_requests)
                    opened = links and f" ({links})"
                    yield f"  - {_total([row])}{state}: {_inert(_heading(row))}{note}{opened}"
            yield ""
        shares = ", ".join(f"{_inert(name)} {_total(sessions)}" for name, sessions in self._by_workspace())
        yield f"**In all: {_total(self._rows)}**, {days_in(self._period)} ({shares})"

    def _by_workspace(self) -> list[tuple[str, list[SessionDay]]]:
        return sorted(_grouped(self._rows, self._workspace).items(), key=lambda item: item[0].casefold())

    def _workspace(self, row: SessionDay) -> str:
        return one_line(self._names[row.directory])

    def _note(self, row: SessionDay) -> str:
        text = row.info.note or " ".join(f"#{tag}" for tag in row.info.tags)
        return one_line(first_words(self._redact(text), _NOTE_LENGTH))


def _workspace_names(rows: list[SessionDay]) -> dict[str | None, str]:
    """A name for each directory. Those of one name are told apart by their parents, or else by a number."""
    names: dict[str | None, str] = {}
    for name, group in _grouped(rows, lambda row: row.info.workspace or "(no directory)").items():
        directories = list(dict.fromkeys(row.directory for row in group))
        names |= dict.fromkeys(directories, name)
        # A tool's folder of worktrees is the repository of that name, if there is only one.
        if len([each for each in directories if each and not is_kept_by_a_tool(each)]) > 1:
            public = {row.directory for row in group if row.directory and not row.is_private}
            names |= {
                each: f"{name} ({number})"
                for number, each in enumerate((d for d in directories if d not in public), 1)
            }
            names |= {each: _shortest_ending(each, public - {each}) for each in public}
    return names


def _shortest_ending(directory: str, others: set[str]) -> str:
    parts = directory.replace("\\", "/").split("/")
    endings = ("/".join(parts[-count:]) for count in range(2, len(parts)))
    return next(
        (e for e in endings if not any(o.replace("\\", "/").endswith(f"/{e}") for o in others)), directory
    )


def _inert(text: str) -> str:
    """Two values share a line, so a backtick in one must not pair with one in the other."""
    return inert_value(text.replace("`", ""))


def _grouped(rows: Iterable[SessionDay], key: Callable[[SessionDay], _Key]) -> dict[_Key, list[SessionDay]]:
    groups: dict[_Key, list[SessionDay]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _total(rows: Iterable[SessionDay]) -> str:
    hours, minutes = divmod(sum(row.minutes for row in rows), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def _day(day: date) -> str:
    return f"{day:%A, %Y-%m-%d}"


def _heading(row: SessionDay) -> str:
    return one_line(row.heading or ("(private)" if row.is_private else "(no title)"))
