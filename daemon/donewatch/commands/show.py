"""`show`: one session as a document, from the roots or the archives."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from donewatch import catalog
from donewatch.catalog import finder
from donewatch.config import Config
from donewatch.event import SessionInfo
from donewatch.hooks.markdown import MarkdownHook
from donewatch.markdown import conversation, document, front_matter
from donewatch.markdown.redaction import Redactor


@contextmanager
def opened(
    config: Config, state: Path, session: str, complain: finder.Complain, *, redact: bool
) -> Iterator[tuple[SessionInfo, Iterator[document.Part]]]:
    """The session's fields and its parts, which are read from the file as they are asked for."""
    found = finder.find_session(config, session, complain=complain)
    path = found.transcript
    with path.open("rb") as transcript:
        if not found.named and found.archived and found.archived[0].stat().st_size > path.stat().st_size:
            command = f"donewatch show {shlex.quote(str(found.archived[0]))}"
            complain(f"the archive has a larger copy of this session. To read it, run: {command}")
        info = catalog.describe_file(config, state, path, complain).info
        redactor = _redactor(config) if redact else None
        if redactor:
            info = front_matter.redacted(info, transcript, redactor)
        yield info, document.parts(info, conversation.read(transcript), redactor)


def _redactor(config: Config) -> Redactor:
    """What the user keeps out of their notes is kept out of `show --redact` too."""
    hooks = (hook for hook in config.hooks.values() if isinstance(hook, MarkdownHook))
    return Redactor(pattern for hook in hooks for pattern in hook.further_patterns)
