"""Checks that each hook could run."""

import os
import shutil
from collections.abc import Iterator

from donewatch.commands.doctor.finding import Finding, note, ok, problem
from donewatch.commands.doctor.scripts import programs_in
from donewatch.common.errors import explain
from donewatch.config import Config
from donewatch.hooks import desktop
from donewatch.hooks.notify import NotifyHook
from donewatch.hooks.shell import ShellHook


def check(config: Config, search_path: str) -> Iterator[Finding]:
    findings = [problem("hooks", warning.problem, warning.fix) for warning in config.warnings()]
    for name, hook in config.hooks.items():
        if isinstance(hook, ShellHook):
            findings += _missing_programs(name, hook, config, search_path)
    if not config.hooks:
        findings.append(
            problem("hooks", "the config has no hooks", "Add a [hooks.NAME] table to the config.")
        )
    yield from dict.fromkeys(findings) or [ok("hooks", ", ".join(config.hooks))]


def _missing_programs(name: str, hook: ShellHook, config: Config, search_path: str) -> Iterator[Finding]:
    for program in programs_in(hook.command) if isinstance(hook.command, str) else hook.argv[:1]:
        if "/" in program and not shutil.which(config.folder / os.path.expanduser(program)):
            text = f"{name} runs {program}, which is missing or not executable"
            yield problem("hooks", text, "Correct the path, or `chmod +x` it.")
        elif "/" not in program and not shutil.which(program, path=search_path):
            text = f"{name} runs {program}, which is not on the service's PATH"
            fix = "Give its full path, or run `donewatch install` from a shell that finds it."
            yield problem("hooks", text, fix)


def notifications(config: Config) -> Iterator[Finding]:
    if desktop.is_macos():
        yield note("desktop", desktop.MACOS_DOUBT, desktop.MACOS_FIX)
        return
    try:
        yield ok("desktop", f"notifications go to {desktop.server_name()}")
    except OSError as error:
        text = f"no notification server: {explain(error)}"
        if any(isinstance(hook, NotifyHook) for hook in config.hooks.values()):
            has_bus = not isinstance(error, desktop.NoDesktopError)
            first = "Start one, such as dunst or mako" if has_bus else "Run this in a desktop session"
            yield problem("desktop", text, f"{first}, or remove the notify hook.")
        else:
            fix = 'A hook with on = "failed" can tell you in another way.'
            yield note("desktop", f"{text}; a failed hook shows only in `donewatch status`", fix)
