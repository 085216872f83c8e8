"""Checks that each hook could run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress

from donewatch.config import Config
from donewatch.doctor.finding import Finding, note, ok, problem
from donewatch.errors import explain
from donewatch.hooks import desktop
from donewatch.hooks.notify import NotifyHook
from donewatch.hooks.shell import ShellHook

_BEFORE_A_COMMAND = {"!", "{", "do", "elif", "else", "exec", "if", "then", "until", "while"}
_BUILT_IN = {":", "[", "}", "break", "command", "continue", "done", "echo", "exit", "export", "false", "fi"}
_BUILT_IN |= {"for", "kill", "printf", "pwd", "read", "return", "set", "shift", "test", "trap", "true"}
_BUILT_IN |= {"cd", "type", "ulimit", "umask", "unset", "wait"}
# After any of these, only running the script would tell which programs it needs.
_TOO_COMPLEX = re.compile(r"PATH=|<<|\(\(|`|\w+\s*\(\)|(?:^|[;&|])\s*(?:\.|source|case|eval)\s", re.MULTILINE)
_QUOTED_SEPARATOR = re.compile(r"""(?<=\s)(?:\\[;|&()]|'[;|&()]+'|"[;|&()]+")(?=\s|$)""")
_PLAIN_WORD = re.compile(r"[\w~/.+@ -]+")


def programs(config: Config, search_path: str) -> Iterator[Finding]:
    findings = [problem("hooks", warning.problem, warning.fix) for warning in config.warnings()]
    for name, hook in config.hooks.items():
        if isinstance(hook, ShellHook):
            for program in programs_in(hook.command) if isinstance(hook.command, str) else hook.argv[:1]:
                if "/" in program and not shutil.which(config.folder / os.path.expanduser(program)):
                    text = f"{name} runs {program}, which is missing or not executable"
                    findings.append(problem("hooks", text, "Correct the path, or `chmod +x` it."))
                elif "/" not in program and not shutil.which(program, path=search_path):
                    text = f"{name} runs {program}, which is not on the service's PATH"
                    fix = "Give its full path, or run `donewatch install` from a shell that finds it."
                    findings.append(problem("hooks", text, fix))
    if not config.hooks:
        findings.append(
            problem("hooks", "the config has no hooks", "Add a [hooks.NAME] table to the config.")
        )
    yield from dict.fromkeys(findings) or [ok("hooks", ", ".join(config.hooks))]


def notifications(config: Config) -> Iterator[Finding]:
    try:
        yield ok("desktop", f"notifications go to {desktop.server_name()}")
    except OSError as error:
        text = f"no notification server: {explain(error)}"
        if any(isinstance(hook, NotifyHook) for hook in config.hooks.values()):
            has_bus = not isinstance(error, desktop.NoDesktopError)
            first = "Start one, such as dunst or mako" if has_bus else "Run this in a desktop session"
            yield problem("desktop", text, f"{first}, or remove the notify hook.")
        else:
            yield note("desktop", f"{text}; a failed hook shows only in `donewatch status`")


def programs_in(script: str) -> Iterator[str]:
    """The programs that a shell script names literally. Anything uncertain is left out."""
    readable = re.sub(r"(?m)(^|\s)#.*$|\\\n", "", _TOO_COMPLEX.split(script)[0])
    readable = _QUOTED_SEPARATOR.sub("x", readable)
    words = shlex.shlex(readable, posix=True, punctuation_chars="();<>|&\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    expects_command, after_cd = True, False
    with suppress(ValueError):  # Cutting the script short may have left a quote open.
        for word in words:
            if word and set(word) <= set(";|&()\n"):
                expects_command = not word.endswith(")")
            elif expects_command and word not in _BEFORE_A_COMMAND and not re.match(r"\w+=", word):
                expects_command, after_cd = False, after_cd or word == "cd"
                is_relative_to_cd = after_cd and "/" in word and not word.startswith(("/", "~"))
                if _PLAIN_WORD.fullmatch(word) and word not in _BUILT_IN and not is_relative_to_cd:
                    yield word
