"""`show`: one session as a document, from the roots or the archives."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from donewatch.catalog import listing
from donewatch.catalog.finder import Catalog
from donewatch.claude.remainders import Joined
from donewatch.cli import options
from donewatch.config.settings import Config
from donewatch.errors import Complain, UserError
from donewatch.notes import content, document, merging
from donewatch.redact.redactor import Redactor
from donewatch.search.word import fold, fold_typed
from donewatch.sessions import conversation
from donewatch.sessions.event import SessionInfo
from donewatch.terminal.output import warn
from donewatch.text import clean


@click.command("show")
@click.argument("session", metavar="SESSION|PATH", shell_complete=options.complete_session)
@click.option("--redact", is_flag=True, help="Replace the keys, tokens and passwords that it recognises.")
@click.option(
    "--matching", multiple=True, metavar="WORD", help="Only the exchanges that hold WORD. May be repeated."
)
@options.configured
def command(session: str, redact: bool, matching: tuple[str, ...], config: Config, state: Path) -> None:
    """Read a session's conversation, live or archived.

    SESSION is an id or its beginning. On a terminal it is rendered and paged. In a pipe it is Markdown.

    \b
    Examples:
      donewatch show 3821dc0d
      donewatch show 3821dc0d --matching cache
      donewatch show 3821dc0d --redact > login-bug.md
    """
    if not all(word.strip() for word in matching):
        raise click.UsageError("A WORD is empty. Give the word to look for, or leave --matching out.")
    words = [fold_typed(word) for word in matching]
    info, parts = document_of(config, state, session, warn, words, redact=redact)
    if sys.stdout.isatty():
        from donewatch.terminal import reading_view  # It loads rich, which a pipe does not need.

        reading_view.page(info, parts)
    else:
        sys.stdout.write(document.front_matter(info))
        sys.stdout.writelines(document.render(parts))
        sys.stdout.flush()


def document_of(
    config: Config, state: Path, session: str, complain: Complain, words: Sequence[str] = (), *, redact: bool
) -> tuple[SessionInfo, Iterator[document.Part]]:
    """The session's fields and its parts, which are read from the files as they are asked for."""
    found = Catalog(config, complain).find(session)
    if (source := Joined(str(found.named)) if found.named else found.standing) is None:
        raise UserError(f"no file of {found.session_id} can be read. Check that you may read its folder.")
    with source.opened() as transcript:
        if Path(source.path) not in (*found.live, *found.copies) and not content.has_any(transcript):
            raise UserError(
                f"{session} is not a transcript of Claude Code's: it holds no prompt, reply or title. "
                "Give a session's id, or the path of its transcript."
            )
        info = listing.describe_file(config, state, source, complain).info
        if found.live and not found.named:
            info = replace(info, transcript=str(found.live[0]))
        redactor = Redactor(config.redaction_patterns) if redact else None
        if redactor:
            info = content.redacted_info(info, transcript, redactor)
        label = content.label(info, transcript, redactor)
    others = [] if found.named else list(map(str, found.live + found.copies))
    messages = merging.messages(source, others, complain)
    if words:  # An exchange can be too large for memory, so the files are read twice.
        exchanges = conversation.exchanges_with(
            messages, lambda text: any(map(fold(clean(text)).__contains__, words))
        )
        messages = conversation.only(merging.messages(source, others), exchanges)
    return info, document.parts(info, messages, redactor, label)
