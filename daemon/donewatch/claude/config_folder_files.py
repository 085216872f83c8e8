"""A session's plan, tasks and uploads. They lie in the Claude config folder, whose clean-up deletes them.

An archive keeps them in the session's side folder, as `<id>/claude-folder/plans/<slug>.md` and so on. So they
move, are copied and are forgotten with the session, and a fork that shares a plan has its own copy of it.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from donewatch.claude import names, parser, reading
from donewatch.disk import copying, files

_IN_AN_ARCHIVE = "claude-folder"
_PLANS, _TASKS = "plans", "tasks"
_PLAN_NAME = re.compile(r"[\w-]+")
_PLAN_FILE = re.compile(r"(?P<plan>[\w-]+?)(-agent-[\w-]+)?\.md")
"""A subagent's plan is named after the session's."""
_TRANSCRIPTS_REMEMBERED = 20_000


def of(
    transcript: Path, plan: str | None, names_that_begin: Callable[[str, str], Iterable[str]]
) -> Iterator[tuple[Path, Path]]:
    """Each file's path, and its name in an archive. An unknown `plan` is looked up in the transcript.

    `names_that_begin` lists a folder, given that and the beginning of the names.
    """
    folder, session = transcript.parent.parent.parent, names.id_as_spelled(transcript)
    paths = [path for own in _folders_of(session) for path in copying.files_below(folder.joinpath(*own))]
    if plan != "" and os.path.isdir(plans := folder / _PLANS):
        plan = plan or plan_of(str(transcript))
        listed = names_that_begin(str(plans), plan) if plan and _PLAN_NAME.fullmatch(plan) else ()
        paths += (plans / name for name in listed if name == f"{plan}.md" or _plan_named(name) == plan)
    return ((path, Path(session, _IN_AN_ARCHIVE, path.relative_to(folder))) for path in paths)


def place_of(name: Path) -> Path | None:
    """Where an archived companion belongs in the config folder. None if it belongs in the project folder.

    An archive may be shared, so nothing in it must be able to become a setting or a command.
    """
    match name.parts:
        case session, folder, kind, inside, *rest if folder == _IN_AN_ARCHIVE:
            is_plan = kind == _PLANS and not rest and inside.endswith(".md")
            if is_plan or ((kind, inside) in _folders_of(session) and rest):
                return Path(kind, inside, *rest)
    return None


def is_document(copy: Path) -> bool:
    """Whether an archived file is a plan or a task. The client rewrites those, and appends to all others."""
    return any(f"/{_IN_AN_ARCHIVE}/{kind}/" in str(copy) for kind in (_PLANS, _TASKS))


def plan_in(name: Path) -> str | None:
    """The name of the plan that an archived companion is, or that it belongs to as a subagent's."""
    return _plan_named(name.name) if name.parts[1:-1] == (_IN_AN_ARCHIVE, _PLANS) else None


def archived_plans(projects: Path) -> Iterator[Path]:
    """Every session's copies of plans in an archive."""
    return projects.glob(f"*/*/{_IN_AN_ARCHIVE}/{_PLANS}/*")


def present_plan_of(transcript: Path) -> str | None:
    """Like `plan_of`, but None unless the plan's file is there."""
    plans = transcript.parents[2] / _PLANS
    plan = plan_of(str(transcript)) if os.path.isdir(plans) else None
    return plan if plan and os.path.exists(plans / f"{plan}.md") else None


def plan_of(transcript: str) -> str | None:
    """The name of the plan that the transcript last names."""
    return _plan_of(transcript, files.stamp_of(transcript))


@lru_cache(_TRANSCRIPTS_REMEMBERED)
def _plan_of(transcript: str, _stamp: int | None) -> str | None:
    return next((e.plan for e in reading.entries_from_the_end(transcript, parser.WITH_PLAN) if e.plan), None)


def _plan_named(file_name: str) -> str | None:
    return match["plan"] if (match := _PLAN_FILE.fullmatch(file_name)) else None


def _folders_of(session: str) -> list[tuple[str, str]]:
    """With agent teams turned on, the client names the tasks after the beginning of the id."""
    return [(_TASKS, session), (_TASKS, f"session-{session[:8]}"), ("uploads", session)]
