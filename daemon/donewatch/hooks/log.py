"""The `log` hook: one line for each event, in a file or in the daemon's log."""

import os
from contextlib import suppress
from pathlib import Path

from donewatch.disk.places import make_private_folder, open_private
from donewatch.hooks import keys, template
from donewatch.hooks.base import Hook, Job, Result
from donewatch.notes import inline

_MARKDOWN_SUFFIXES = (".md", ".markdown")


class LogHook(Hook, frozen=True, kw_only=True):
    type = "log"

    path: keys.OptionalPath = None
    format: keys.OptionalTemplate = None

    def writes_to(self) -> Path | None:
        return Path(self.path) if self.path else None

    def run(self, job: Job) -> Result:
        event = job.event
        path = template.render_path(self.path, event) if self.path else None
        escape = inline.inert_value if path and path.suffix.lower() in _MARKDOWN_SUFFIXES else str
        line = None if self.format is None else template.render(self.format, event, escape)
        if path:
            _append(path, event.as_json() if line is None else line)
            return Result("ok")

        from donewatch.logs import log  # Only the daemon needs structlog, which is slow to import.

        said = {"project": event.project, "title": event.title, "note": event.note}
        if event.event == "failed":
            said |= {"hook": event.hook, "error": event.error}
        log.info(f"session.{event.event}", session_id=event.session_id, **({"line": line} if line else said))
        return Result("ok")


def _append(path: Path, line: str) -> None:
    make_private_folder(path.parent)
    data = line.removesuffix("\n").encode() + b"\n"
    with open(path, "ab", buffering=0, opener=open_private) as file:
        size = os.fstat(file.fileno()).st_size
        if size and not _ends_a_line(path):
            data = b"\n" + data  # Someone has saved the file without a last newline.
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            with suppress(OSError):
                file.truncate(size)  # A full disk must not leave half a line in front of the retry's.
            raise


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"
