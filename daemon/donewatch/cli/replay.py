from pathlib import Path

import click

from donewatch import places
from donewatch.cli import answers, options
from donewatch.cli.output import joined, say, warn
from donewatch.commands import replay
from donewatch.text import shorten

_NOTHING = "No hook takes any of these sessions. `donewatch list --all` shows them with their states."


@click.command("replay")
@click.argument("sessions", nargs=-1, metavar="[SESSION]...", shell_complete=options.complete_live_session)
@click.option("--since", callback=options.since, metavar="AGE", help="Those since 7d, 12h or a date.")
@click.option("--all", "everything", is_flag=True, help="Every session that a hook takes.")
@click.option("--hook", metavar="NAME", shell_complete=options.complete_hook, help="Only this hook.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent.")
@options.config
def command(
    sessions: tuple[str, ...],
    since: float | None,
    everything: bool,
    hook: str | None,
    dry_run: bool,
    config_path: Path | None,
) -> None:
    """Run hooks on past sessions.

    It sends `done` and `settled` for a done session, and `closed` for a reopened or unmarked one
    that is free. Their `trigger` is "replay". Filters and `exclude` still apply.

    \b
    Examples:
      donewatch replay --all --hook archive
      donewatch replay --since 7d --dry-run
    """
    options.at_most_one(session=sessions, since=since, all=everything)
    if not (sessions or since is not None or everything):
        raise click.UsageError("Say which sessions: SESSION..., --since 7d or --all.")
    config, state = options.load(config_path), places.state_folder()
    planned = replay.plan(config, state, sessions, since or 0, hook, warn)
    if dry_run and planned:
        for event, _, hooks in planned:
            about = joined(event.session_id[:8], event.workspace, shorten(event.note, 40))
            say(event.event, f"{about}  → {', '.join(hooks)}")
    else:
        answers.show(replay.send(config, state, planned) if planned else [], nothing=_NOTHING)
