"""The `log` hook: one line for each event, in a file or in the daemon's log."""

import os
import re
from contextlib import suppress
from pathlib import Path

from donewatch.disk.places import make_private_folder, open_private
from donewatch.hooks import keys, template
from donewatch.hooks.base import Hook, Job, Result

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_LEFT_TO_ESCAPE = re.compile(r"%(?=%)|^%|^~(?=~~)|^=|^\$(?==)")
"""What could begin a comment, a fence or one of Dataview's queries, together with the text around it."""


class LogHook(Hook, frozen=True, kw_only=True):
    type = "log"

    path: keys.OptionalPath = None
    format: keys.OptionalTemplate = None

    def writes_to(self) -> Path | None:
        return Path(self.path) if self.path else None

    def run(self, job: Job) -> Result:
        event = job.event
        path = template.render_path(self.path, event) if self.path else None
        escape = _inert_in_markdown if path and path.suffix.lower() in _MARKDOWN_SUFFIXES else str
        line = None if self.format is None else template.render(self.format, event, escape)
        if path:
            _append(path, event.as_json() if line is None else line)
            return Result("ok")

        from donewatch.logs import log

        said = {"project": event.project, "title": event.title, "note": event.note}
        if event.event == "failed":
            said |= {"hook": event.hook, "error": event.error}
        log.info(f"session.{event.event}", session_id=event.session_id, **({"line": line} if line else said))
        return Result("ok")


def _inert_in_markdown(value: str) -> str:
    """A template may have backticks of its own, so not even a code span protects what could be live."""
    from donewatch.notes import inline, vault

    if inline.MAY_BE_LIVE.search(value) or vault.may_hold_a_query(value) or "``" in value:
        value = inline.literal(vault.without_templates(value))
    return _LEFT_TO_ESCAPE.sub(lambda match: f"&#{ord(match[0])};", value)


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
