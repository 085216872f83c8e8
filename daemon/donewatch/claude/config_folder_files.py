"""A session's plan, tasks and uploads. They lie in the Claude config folder, whose clean-up deletes them.

An archive keeps them in the session's side folder, as `<id>/claude-folder/plans/<slug>.md` and so on. So they
move, are copied and are forgotten with the session, and a fork that shares a plan has its own copy of it.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from donewatch.claude import names, parser, reading
from donewatch.disk import copying, files

_IN_AN_ARCHIVE = "claude-folder"
_BY_SESSION = ("tasks", "uploads")
_PLANS = "plans"
_PLAN_NAME = re.compile(r"[\w-]+")


def of(transcript: Path, plan: str | None) -> Iterator[tuple[Path, Path]]:
    """Each file's path, and its name in an archive. An unknown `plan` is looked up in the transcript."""
    folder, session = transcript.parent.parent.parent, names.id_as_spelled(transcript)
    paths = [path for kind in _BY_SESSION for path in copying.files_below(folder.joinpath(kind, session))]
    if plan is None and os.path.isdir(folder / _PLANS):
        plan = _plan_of(transcript, files.stamp_of(transcript))
    if plan and _PLAN_NAME.fullmatch(plan) and os.path.lexists(path := folder / _PLANS / f"{plan}.md"):
        paths.append(path)
    return ((path, Path(session, _IN_AN_ARCHIVE, path.relative_to(folder))) for path in paths)


def place_of(name: Path) -> Path | None:
    """Where an archived companion belongs in the config folder. None if it belongs in the project folder.

    An archive may be shared, so nothing in it must be able to become a setting or a command.
    """
    match name.parts:
        case session, folder, kind, inside, *rest if folder == _IN_AN_ARCHIVE:
            is_plan = kind == _PLANS and not rest and inside.endswith(".md")
            if is_plan or (kind in _BY_SESSION and inside == session and rest):
                return Path(kind, inside, *rest)
    return None


@lru_cache(maxsize=16)
def _plan_of(transcript: Path, _stamp: int | None) -> str | None:
    return next((e.plan for e in reading.entries_from_the_end(transcript, parser.WITH_PLAN) if e.plan), None)
