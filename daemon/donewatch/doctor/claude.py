"""Checks on Claude Code's side: the command file, what shadows it, and the clean-up of transcripts."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from donewatch.config import Config
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.layout.roots import Roots, plain_names, skill_file
from donewatch.places import tilde

_DEFAULT_CLEAN_UP_DAYS = 30
_RUNS_IN_A_FORK = re.compile(r"(?m)^context:\s*[\"']?fork")


def command_files(config: Config, projects: Iterable[Path]) -> Iterator[Finding]:
    roots = Roots(config.roots).all
    not_projects = {Path.home() / ".claude", *(root.claude_folder for root in roots)}
    folders = {folder / ".claude" for project in projects for folder in (project, *project.parents)}
    for name in plain_names(config.commands):
        same_name = [
            path
            for folder in sorted(folders - not_projects)
            for path in (folder / "commands" / f"{name}.md", skill_file(folder, name))
        ]
        for root in roots:
            file, skill = root.command_file(name), skill_file(root.claude_folder, name)
            if root.missing_commands([name]):
                yield problem("command", f"/{name} is missing: no {tilde(file)}", "Run `donewatch install`.")
            elif file.is_file() and skill.is_file():
                same_name.append(skill)
            else:
                yield _leaves_marker(name, file if file.is_file() else skill)
        for other in filter(os.path.isfile, same_name):
            yield problem(
                "command", f"/{name} may be shadowed by {tilde(other)}", "Rename or remove that one."
            )


def _leaves_marker(name: str, file: Path) -> Finding:
    if _RUNS_IN_A_FORK.search(file.read_text(errors="replace")):
        text = f"/{name} leaves no marker: {tilde(file)} has `context: fork`"
        return problem("command", text, "Remove that line.")
    return ok("command", f"/{name} is {tilde(file)}")


def clean_up(config: Config) -> Iterator[Finding]:
    if config.has_archive_hook:
        yield ok("archive", "a hook keeps a copy of done sessions")
        return
    days = min(_clean_up_days(root.claude_folder) for root in Roots(config.roots).all)
    text = f"Claude Code deletes transcripts after {days} days (cleanupPeriodDays); no hook archives them"
    yield note("archive", text, "`donewatch install --archive` adds one.")


def _clean_up_days(claude_folder: Path) -> int:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads((claude_folder / "settings.json").read_bytes())["cleanupPeriodDays"])
    return _DEFAULT_CLEAN_UP_DAYS
