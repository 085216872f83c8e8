"""`browse`: one screen on which to search, read and resume. Only this command loads Textual."""

import sys
from contextlib import closing
from pathlib import Path

import click

from donewatch.commands.catalog.filters import Filters
from donewatch.commands.terminal import options, sessions
from donewatch.common import places


@click.command("browse")
@click.argument("typed", nargs=-1, metavar="[WORD]...")
@sessions.search_options
@sessions.filter_options
@options.config
def command(
    typed: tuple[str, ...], archived: bool, tools: bool, filters: Filters, config_path: Path | None
) -> None:
    """Find a session as you type, read it, and resume it.

    It shows every session, live or archived, newest first. Words match as in `search`, and a phrase goes in
    double quotes. Enter resumes the selected session, and the last line names the other keys.

    \b
    Examples:
      donewatch browse
      donewatch browse login --directory .
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("`browse` needs a terminal. In a script or a pipe, use `donewatch search`.")
    from donewatch.commands import resume
    from donewatch.commands.browse.app import Browser
    from donewatch.commands.browse.shelf import Shelf, as_query

    config, state = options.load(config_path), places.state_folder()
    sys.setswitchinterval(0.001)  # A key then waits less for the threads that read and search.
    with closing(Shelf(config, state, filters, archived_only=archived, with_tool_calls=tools)) as shelf:
        browser = Browser(shelf, as_query(typed))
        chosen = browser.run()
    if chosen:
        resume.start(chosen)
    click.get_current_context().exit(browser.return_code or 0)
