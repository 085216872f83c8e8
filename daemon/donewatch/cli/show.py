import sys
from pathlib import Path

import click

from donewatch import places
from donewatch.cli import options
from donewatch.cli.output import warn
from donewatch.commands import show
from donewatch.markdown import document, front_matter


@click.command("show")
@click.argument("session", metavar="SESSION|PATH", shell_complete=options.complete_session)
@click.option("--redact", is_flag=True, help="Replace keys, tokens and passwords of known shapes.")
@options.config
def command(session: str, redact: bool, config_path: Path | None) -> None:
    """Read a session's conversation, live or archived.

    SESSION is an id or its beginning. On a terminal it is rendered and paged. In a pipe it is Markdown.

    \b
    Examples:
      donewatch show 3821dc0d
      donewatch show 3821dc0d --redact > login-bug.md
    """
    config = options.load(config_path)
    with show.opened(config, places.state_folder(), session, warn, redact=redact) as (info, parts):
        if sys.stdout.isatty():
            from donewatch.cli import reading_view  # It loads rich, which a pipe does not need.

            reading_view.page(info, parts)
        else:
            sys.stdout.write(front_matter.render(info))
            sys.stdout.writelines(document.render(parts))
            sys.stdout.flush()
