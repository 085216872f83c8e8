"""The daemon's log: structlog lines with stable dotted names, on stderr or in a rotated file."""

import logging
import logging.handlers
import os
import sqlite3
import sys
from collections.abc import Hashable, Iterator, MutableMapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from donewatch.disk.places import make_private_folder
from donewatch.text import one_line

# structlog imports rich if it can, for tracebacks that would print transcripts held in local
# variables. Hiding rich for this one import also spares the daemon 6 MB.
_rich = sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
import structlog  # noqa: E402

if _rich is None:
    del sys.modules["rich"]

FILE_BYTES = 1 << 20
FILE_BACKUPS = 2

LogLine = MutableMapping[str, Any]

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _Sink:
    """Hands finished lines to a `logging` handler, which survives a full disk or a closed pipe."""

    def __init__(self, handler: logging.Handler) -> None:
        self._handler = handler

    def write(self, line: str) -> None:
        self._handler.handle(logging.makeLogRecord({"msg": line}))

    info = warning = error = write


def configure(style: str, file: Path | None = None, *, only: tuple[str, ...] = ()) -> None:
    """If `only` is given, just the lines whose names begin with one of its prefixes are kept."""
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if file:
        make_private_folder(file.parent)
        handler = logging.handlers.RotatingFileHandler(
            file, maxBytes=FILE_BYTES, backupCount=FILE_BACKUPS, encoding="utf-8"
        )
    logging.raiseExceptions = False
    colors = not file and sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    renderers: dict[str, list[structlog.typing.Processor]] = {
        "json": [
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(default=str),
        ],
        "console": [
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
            _escape_controls,
            structlog.dev.ConsoleRenderer(
                colors=colors,
                sort_keys=False,
                pad_event_to=16,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ],
    }
    structlog.configure(
        processors=[
            *([partial(_keep, only)] if only else []),
            structlog.processors.add_log_level,
            *renderers[style],
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _Sink(handler),
        cache_logger_on_first_use=True,
    )


def _keep(only: tuple[str, ...], _logger: object, _method: str, line: LogLine) -> LogLine:
    if not line["event"].startswith(only):
        raise structlog.DropEvent
    return line


def _escape_controls(_logger: object, _method: str, line: LogLine) -> LogLine:
    """The console renderer would pass terminal escapes through."""
    return {
        key: one_line(str(value)) if isinstance(value, str | Path) else value
        for key, value in line.items()
        if value is not None
    }


class Warnings:
    """Logs each problem once, however many sweeps find it, until it is mended."""

    def __init__(self) -> None:
        self._said: set[Hashable] = set()
        self.crash: str | None = None
        """The last error that `isolating` has caught, for `status`."""

    def once(self, event: str, path: str | None, topic: str = "", **details: object) -> None:
        if (event, path or topic) not in self._said:
            self._said.add((event, path or topic))
            log.warning(event, **({"path": path} if path else {}), **details)

    @contextmanager
    def isolating(self, session_id: str) -> Iterator[None]:
        """Logs an error that one session causes, and carries on, so that it cannot stop the others."""
        try:
            yield
        except sqlite3.Error:
            raise  # The store is everyone's, so the whole turn must be rolled back.
        except Exception as error:
            self.crash = (
                f"a bug: donewatch could not handle a session ({session_id[:8]}: {error!r}); see its log"
            )
            self.once("session.crashed", None, session_id, session_id=session_id, exc_info=True)

    def mended(self, event: str, path: str) -> None:
        self._said.discard((event, path))
