"""Runs hooks on past sessions. `actions/replay.py` chooses the events and sends them."""

import sys
from collections import Counter
from pathlib import Path

import click

from donewatch.actions import replay
from donewatch.actions.run_hooks import Answer
from donewatch.cli import answers, options
from donewatch.config.settings import Config
from donewatch.terminal import table
from donewatch.terminal.output import say, warn
from donewatch.text import count, joined, shorten

_NOTHING = "No hook takes any of these sessions. `donewatch list --all` shows them with their states."


@click.command("replay")
@click.argument("sessions", nargs=-1, metavar="[SESSION]...", shell_complete=options.complete_session)
@click.option("--since", callback=options.since, metavar="AGE", help="Those since 7d, 12h or a date.")
@click.option("--all", "everything", is_flag=True, help="Every session that a hook takes.")
@click.option("--hook", metavar="NAME", shell_complete=options.complete_hook, help="Only this hook.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.configured
def command(
    sessions: tuple[str, ...],
    since: float | None,
    everything: bool,
    hook: str | None,
    dry_run: bool,
    yes: bool,
    config: Config,
    state: Path,
) -> None:
    """Run hooks on past sessions.

    It sends `done` and `settled` for a done session, and `closed` for a reopened or unmarked one
    that is not open in Claude Code. Their `trigger` is "replay". Filters and `exclude` still apply.
    On a terminal, --all and --since ask first, unless you give --hook.

    \b
    Examples:
      donewatch replay --all --hook notes
      donewatch replay --since 7d --dry-run
    """
    options.at_most_one(session=sessions, since=since, all=everything)
    if not (sessions or since is not None or everything):
        raise click.UsageError("Say which sessions: SESSION..., --since 7d or --all.")
    with table.progress() as progress:
        planned = replay.plan(config, state, sessions, since or 0, hook, warn, progress)
    if dry_run and planned:
        for event, _, hooks in planned:
            about = joined(event.session_id[:8], event.workspace, shorten(event.note, 40))
            say(event.occasion, f"{about}  → {', '.join(hooks)}")
        return
    if planned and not (sessions or hook or yes) and sys.stdin and sys.stdin.isatty():
        _ask(planned)
    with table.progress("Running hooks") as progress:
        sent = replay.send(config, state, planned, progress)
    answers.show(sent, nothing=_NOTHING, total=_total(sent) if sent else "")


def _ask(planned: list[replay.Planned]) -> None:
    """Without `--hook`, every notification and script runs for every past session."""
    sessions: dict[str, set[str]] = {}
    for event, _, hooks in planned:
        for name in hooks:
            sessions.setdefault(name, set()).add(event.session_id)
    for name, ids in sessions.items():
        click.echo(f"{count(len(ids), 'session')} would go to hook {name}")
    click.confirm("Run all of these? --hook NAME picks one", abort=True)


def _total(sent: list[Answer]) -> str:
    sessions = count(len({answer.delivery.event.session_id for answer in sent}), "session")
    states = Counter(answer.delivery.state for answer in sent)
    outcomes = ", ".join(f"{number} {state}" for state, number in states.most_common())
    return f"replayed {sessions} in {count(len(sent), 'delivery', 'deliveries')}: {outcomes}"
