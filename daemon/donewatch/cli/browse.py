"""`browse`: one screen on which to search, read and resume. Only this command loads Textual."""

import sys
from contextlib import closing
from pathlib import Path

import click

from donewatch.catalog.listing import Filters
from donewatch.cli import options
from donewatch.cli.filters import filter_options, search_options
from donewatch.disk import places


@click.command("browse")
@click.argument("typed", nargs=-1, metavar="[WORD]...")
@search_options
@filter_options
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
    from donewatch.browse.app import Browser
    from donewatch.browse.sessions import SessionSource, as_query
    from donewatch.cli import resume

    config, state = options.load(config_path), places.state_folder()
    sys.setswitchinterval(0.001)  # A key then waits less for the threads that read and search.
    with closing(
        SessionSource(config, state, filters, archived_only=archived, with_tool_calls=tools)
    ) as source:
        browser = Browser(source, as_query(typed))
        chosen = browser.run()
    if chosen:
        resume.start(chosen)
    click.get_current_context().exit(browser.return_code or 0)
