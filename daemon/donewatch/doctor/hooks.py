"""Checks that each hook could run."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from donewatch.config.settings import Config
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import explain
from donewatch.hooks import desktop
from donewatch.hooks.notify import NotifyHook
from donewatch.hooks.shell import ShellHook

# After any of these, only running the script would tell which programs it needs: a new PATH, a
# here-document, arithmetic, backquotes, a function, or a command that reads other code.
_TOO_COMPLEX = re.compile(r"(?m)PATH=|<<|\(\(|`|\w+\s*\(\)|(?:^|[;&|])\s*(?:\.|source|case|eval)\s")
_COMMENT_OR_LINE_CONTINUATION = re.compile(r"(?m)(^|\s)#.*$|\\\n")
# shlex removes quotes, after which the `'|'` of `cut -d '|'` would look like a pipe.
_QUOTED_SEPARATOR = re.compile(r"""(?<=\s)(?:\\[;|&()]|'[;|&()]+'|"[;|&()]+")(?=\s|$)""")
_BEFORE_A_COMMAND = re.compile(r"(?s)!|\{|do|elif|else|exec|if|then|until|while|\w+=.*")
_LITERAL_NAME = re.compile(r"[\w~/.+@ -]+")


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


def programs_in(script: str) -> Iterator[str]:
    """Finds the programs that a hook's shell script needs, without running it.

    The service has another PATH than the user's shell, so a program that it cannot find is the most common
    fault in a hook. This is no full parser: whatever it is unsure of, it leaves out.
    """
    after_cd = False
    for word in _command_words(script):
        after_cd = after_cd or word == "cd"
        is_relative_to_cd = after_cd and "/" in word and not word.startswith(("/", "~"))
        if _LITERAL_NAME.fullmatch(word) and not is_relative_to_cd and not _is_built_in(word):
            yield word


def _command_words(script: str) -> Iterator[str]:
    """The first word of each command."""
    text = _COMMENT_OR_LINE_CONTINUATION.sub("", _TOO_COMPLEX.split(script)[0])
    words = shlex.shlex(_QUOTED_SEPARATOR.sub("x", text), posix=True, punctuation_chars="();<>|&\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    expects_command = True
    with suppress(ValueError):  # Cutting the script short may have left a quote open.
        for word in words:
            if word and set(word) <= set(";|&()\n"):
                expects_command = not word.endswith(")")
            elif expects_command and not _BEFORE_A_COMMAND.fullmatch(word):
                expects_command = False
                yield word


def _is_built_in(word: str) -> bool:
    """Asks the shell that runs the hooks. With no usable PATH, it knows only its keywords and built-ins."""
    question = ["/bin/sh", "-c", 'command -v -- "$0"', word]
    return (
        "/" not in word
        and not subprocess.run(question, env={"PATH": "/dev/null"}, capture_output=True).returncode
    )
