"""Finds the programs that a hook's shell script needs, without running it.

The service has another PATH than the user's shell, so a program that it cannot find is the most common
fault in a hook. This is no full parser: whatever it is unsure of, it leaves out.
"""

import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress

# After any of these, only running the script would tell which programs it needs: a new PATH, a
# here-document, arithmetic, backquotes, a function, or a command that reads other code.
_TOO_COMPLEX = re.compile(r"(?m)PATH=|<<|\(\(|`|\w+\s*\(\)|(?:^|[;&|])\s*(?:\.|source|case|eval)\s")
_COMMENT_OR_LINE_CONTINUATION = re.compile(r"(?m)(^|\s)#.*$|\\\n")
# shlex removes quotes, after which the `'|'` of `cut -d '|'` would look like a pipe.
_QUOTED_SEPARATOR = re.compile(r"""(?<=\s)(?:\\[;|&()]|'[;|&()]+'|"[;|&()]+")(?=\s|$)""")
_BEFORE_A_COMMAND = re.compile(r"(?s)!|\{|do|elif|else|exec|if|then|until|while|\w+=.*")
_LITERAL_NAME = re.compile(r"[\w~/.+@ -]+")


def programs_in(script: str) -> Iterator[str]:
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
