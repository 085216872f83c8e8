"""Checks that Claude Code knows each command, and writes a marker for it."""

import os
from collections.abc import Iterator
from pathlib import Path

from donewatch.claude.command_files import RUNS_IN_A_FORK, plain_names, runs_in_a_fork, skill_file
from donewatch.claude.roots import Roots
from donewatch.commands.doctor.finding import Finding, ok, problem
from donewatch.common.places import tilde
from donewatch.config import Config


def check(config: Config, project_folders: list[Path]) -> Iterator[Finding]:
    """A skill replaces a command of the same name. A project's command does not replace the user's own."""
    for name in plain_names(config.commands):
        skills = [skill_file(folder, name) for folder in project_folders]
        for root in Roots(config.roots).all:
            file, skill = root.command_file(name), skill_file(root.claude_folder, name)
            if root.missing_commands([name]):
                yield problem("command", f"/{name} is missing: no {tilde(file)}", "Run `donewatch install`.")
            elif file.is_file() and skill.is_file():
                skills.append(skill)
            else:
                yield _leaves_marker(name, file if file.is_file() else skill)
        for skill in filter(os.path.isfile, skills):
            text = f"/{name} is shadowed by the skill {tilde(skill)}, which Claude Code runs in its place"
            yield problem("command", text, "Rename or remove that skill.")


def _leaves_marker(name: str, file: Path) -> Finding:
    if runs_in_a_fork(file):
        text = f"/{name} leaves no marker: {tilde(file)} has `{RUNS_IN_A_FORK}`"
        return problem("command", text, "Remove that line.")
    return ok("command", f"/{name} is {tilde(file)}")
