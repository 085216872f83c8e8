"""Puts archived sessions back where Claude Code can resume them."""

from pathlib import Path

import click

from donewatch.actions import resume
from donewatch.actions.restore import Restorer, in_order_of_activity
from donewatch.actions.root_choice import named_root
from donewatch.catalog.finder import Catalog
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import OtherVersionError, UserError, explain
from donewatch.terminal.output import say, warn
from donewatch.text import count


@click.command("restore")
@click.argument(
    "given", nargs=-1, metavar="[SESSION|PATH]...", shell_complete=options.complete_archived_session
)
@click.option("--all", "everything", is_flag=True, help="Every archived session that is not live.")
@click.option(
    "--root", type=options.PATH, metavar="DIR", help="Restore into this folder of projects, which must exist."
)
@options.configured
def command(given: tuple[str, ...], everything: bool, root: Path | None, config: Config, state: Path) -> None:
    """Put archived sessions back, to resume them.

    SESSION is an id or its beginning, and stands for the copy with the latest prompt. PATH names one archived
    copy, which replaces a live file that differs, once the archive holds that too. No hook fires.

    \b
    Examples:
      donewatch list --archived
      donewatch restore 3821dc0d
      donewatch restore --all
      donewatch restore /media/old/archive/projects/-shop/3821dc0d.1.jsonl
    """
    options.at_most_one(session=given, all=everything)
    if not (given or everything):
        raise click.UsageError("Say which sessions: SESSION..., PATH... or --all.")
    into = named_root(config, places.absolute(root)) if root else None
    catalog, restorer = Catalog(config, warn, needs_roots=False), Restorer(config, state)
    if everything:
        live = set(catalog.ids("roots"))
        sessions = [catalog.files_of(each) for each in catalog.ids("archives") if each not in live]
        sessions = [found for found in sessions if not (into and restorer.has(into, found.session_id))]
        sessions = [found for found in sessions if not restorer.is_forgotten(found)]
    else:
        sessions = catalog.find_all(given, "archives")

    restorer.note_owners(sessions)
    failures = 0
    for found in in_order_of_activity(sessions):
        try:
            restored = restorer.restore(found, into)
        except (UserError, OSError) as error:
            if len(sessions) == 1 or isinstance(error, OtherVersionError):
                raise
            failures += 1
            warn(f"{found.session_id[:8]}: {explain(error)}")
            continue
        say("restored", places.tilde(restored.path))
        ready = resume.ready(config, restored) if len(given) == 1 else None
        for note in (ready or restored).notes:
            say("note", note)
        if ready:
            click.echo(f"\nResume it with:\n  {ready.resumption.shell_command()}")
    if failures:
        raise UserError(f"{count(failures, 'session')} of {len(sessions)} could not be restored.")
    if everything and not catalog.can_read_all_archives():
        raise UserError("an archive could not be read, so its sessions were not restored.")
    if not sessions:
        click.echo("No session is only in an archive.")
