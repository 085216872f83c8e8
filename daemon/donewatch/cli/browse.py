"""`browse`: one screen on which to search, read and resume. Only this command loads Textual."""

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from donewatch.catalog.listing import Filters
from donewatch.cli import options
from donewatch.cli.filters import filter_options, search_options
from donewatch.config.settings import Config

_NO_KITTY_KEYS = "TEXTUAL_DISABLE_KITTY_KEY"


@click.command("browse")
@click.argument("typed", nargs=-1, metavar="[WORD]...")
@search_options
@filter_options
@options.configured
def command(
    typed: tuple[str, ...],
    archived: bool,
    tools: bool,
    newest: bool,
    filters: Filters,
    config: Config,
    state: Path,
) -> None:
    """Find a session as you type, read it, and resume it.

    It shows every session, live or archived, newest first. As you type, the best match comes first, as in
    `search --fuzzy`. Enter resumes the selected session, and the bottom of the screen names the other keys.

    \b
    Examples:
      donewatch browse
      donewatch browse login --directory .
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("`browse` needs a terminal. In a script or a pipe, use `donewatch search`.")
    # The kitty keyboard protocol breaks input methods. Textual reads this variable as it is imported.
    was_set = _NO_KITTY_KEYS in os.environ
    os.environ.setdefault(_NO_KITTY_KEYS, "1")
    from donewatch.browse.app import Browser
    from donewatch.browse.sessions import SessionSource
    from donewatch.cli import resume

    if not was_set:
        del os.environ[_NO_KITTY_KEYS]  # The session that is resumed must not inherit it.
    with closing(
        SessionSource(
            config, state, filters, archived_only=archived, with_tool_calls=tools, newest_first=newest
        )
    ) as source:
        browser = Browser(source, " ".join(typed))
        chosen = browser.run()
    if chosen:
        resume.start(chosen)
    click.get_current_context().exit(browser.return_code or 0)
