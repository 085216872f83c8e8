"""How the client is started to resume a session. The shell command must work exactly as it is printed."""

import json
import os
import re
import shlex
import shutil
import signal
from collections.abc import Container, Iterable, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from donewatch.claude import folders, live_clients, names, reading
from donewatch.claude.project_names import LONGEST_FOLDER_NAME, project_folder_name
from donewatch.disk import files
from donewatch.disk.directories import as_posix, below_a_home
from donewatch.text import one_line

_PROGRAM = "claude"
_SETTINGS = "--settings"
_SAVED_OUTPUT = "tool-results"
_SAVED_PATH = re.compile(rf'Full output saved to: ([^"]{{1,4096}}?{_SAVED_OUTPUT}[/\\]+[\w.-]+)')
_MOVED_OUTPUT = "This session has moved. The files of saved tool output that it names are now in {}."


class Directory(NamedTuple):
    path: str
    exists: bool


class Resumption(NamedTuple):
    session_id: str
    claude_folder: Path
    directory: Directory | None
    """The session resumes in any directory if its own is unknown or gone."""
    moved_output: Path | None = None
    """The folder with its saved tool output, if the transcript names those files in another place."""

    def shell_command(self, arguments: Sequence[str] = ()) -> str:
        words = [f"cd {_quote(self.directory.path)} &&"] if self.directory and self.directory.exists else []
        for name, value in self._variables().items():
            words.append(f"env -u {name}" if value is None else f"{name}={_quote(value)}")
        return " ".join([*words, *map(_quote, self._words(arguments))])

    def become_the_client(self, arguments: Sequence[str] = ()) -> None:
        """Replaces this process. It returns only if the client is not on the PATH."""
        if (program := shutil.which(_PROGRAM)) is None:
            return
        program, variables = os.path.abspath(program), {**os.environ, **self._variables()}
        environment = {name: value for name, value in variables.items() if value is not None}
        if self.directory and self.directory.exists:
            os.chdir(self.directory.path)
            environment["PWD"] = self.directory.path
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the client would inherit that.
        os.execve(program, self._words(arguments), environment)

    def _variables(self) -> dict[str, str | None]:
        """What must change in this shell's environment. None stands for a variable that must be unset."""
        if self.claude_folder == folders.config_folder():
            return {}
        # The client looks elsewhere for its login once the variable has a value, even the default one.
        is_default = self.claude_folder == folders.config_folder({})
        return {folders.CONFIG_VARIABLE: None if is_default else str(self.claude_folder)}

    def hint_that_is_left_out(self, arguments: Sequence[str]) -> str | None:
        """What the user must tell the model themselves, as their `--settings` cannot carry it."""
        hint = _MOVED_OUTPUT.format(self.moved_output)
        return hint if self.moved_output and _telling_the_model(hint, arguments) is None else None

    def _words(self, arguments: Sequence[str]) -> list[str]:
        with_hint = self.moved_output and _telling_the_model(
            _MOVED_OUTPUT.format(self.moved_output), arguments
        )
        return [_PROGRAM, "--resume", self.session_id, *(with_hint or arguments)]


def _telling_the_model(text: str, arguments: Sequence[str]) -> list[str] | None:
    """The arguments, with a hook of the client's whose output the model gets.

    A resumed session ignores `--append-system-prompt`, and a corrected transcript would part from its copies.
    The client takes only the last `--settings`, so the hook joins that. None if that names a file: on a
    command line its secrets would show, and its relative paths would change their meaning.
    """
    words: list[str] = []
    for word in (options := list(takewhile("--".__ne__, arguments))):
        words += word.split("=", 1) if word.startswith(f"{_SETTINGS}=") else [word]
    if _SETTINGS not in words[:-1]:
        words[:0] = [_SETTINGS, "{}"]
    at = max(position for position, word in enumerate(words[:-1]) if word == _SETTINGS) + 1
    hook = {"type": "command", "command": shlex.join(["printf", "%s", text])}
    try:
        settings = json.loads(words[at])
        settings.setdefault("hooks", {}).setdefault("SessionStart", []).append({"hooks": [hook]})
    except (ValueError, AttributeError):
        return None
    words[at] = json.dumps(settings)
    return [*words, *arguments[len(options) :]]


def moved_output_of(transcript: Path) -> Path | None:
    """The client saves a large tool result in a file, and gives the model that file's absolute path."""
    folder = names.side_folder(transcript.parent, names.id_as_spelled(transcript)) / _SAVED_OUTPUT
    if not folder.is_dir():
        return None
    with files.opened(transcript) as file:
        for line in reading.lines(file, (b"Full output saved to",)):
            for written in _SAVED_PATH.findall((line.data or b"").decode(errors="replace")):
                if not os.path.exists(written) and os.path.exists(folder / PureWindowsPath(written).name):
                    return folder
    return None


def command_to_attach(claude_folders: Iterable[Path], session_ids: Container[str]) -> str | None:
    """The command that opens a session which runs in the background. None if none of these does."""
    job = next(filter(None, (live_clients.job_of(folder, session_ids) for folder in claude_folders)), None)
    return job and f"{_PROGRAM} attach {_quote(job)}"


def makes_a_fork(arguments: Sequence[str]) -> bool:
    """Whether the client, given these, leaves the session that it resumes as it is."""
    return "--fork-session" in arguments


def directory_of(project_folder: str, cwds: Iterable[str]) -> Directory | None:
    """The directory that a project folder stands for, going by those that the session worked in.

    Their parents count too: a session that leaves its worktree moves to the repository's project folder.
    """
    known = [path for path in map(_absolute, dict.fromkeys(cwds)) if path]
    candidates = list(dict.fromkeys([*known, *(parent for path in known for parent in path.parents)]))
    exact = [path for path in candidates if project_folder_name(str(path)) == project_folder]
    # Versions of the client differ in the hash, so a long name may fit by its beginning alone.
    beginning = project_folder[: LONGEST_FOLDER_NAME + 1]
    similar = [p for p in candidates if project_folder_name(str(p))[: LONGEST_FOLDER_NAME + 1] == beginning]
    directories = [_on_this_machine(path) for path in exact or (similar or known)[:1]]
    return max(directories, key=lambda directory: directory.exists, default=None)


def _absolute(cwd: str) -> PurePosixPath | PureWindowsPath | None:
    return next((path for path in (PurePosixPath(cwd), PureWindowsPath(cwd)) if path.is_absolute()), None)


def _on_this_machine(path: PurePosixPath | PureWindowsPath) -> Directory:
    """A directory that is gone from another home may have the same place in this one."""
    text = os.path.normpath(as_posix(str(path)) or path)
    places = [text] if (rest := below_a_home(text)) is None else [text, os.path.expanduser(f"~{rest}")]
    usable = (
        place
        for place in places
        if os.path.isabs(place) and os.path.isdir(place) and os.access(place, os.X_OK)
    )
    return next((Directory(place, True) for place in usable), Directory(text, False))


def _quote(text: str) -> str:
    """One word for sh, bash, zsh and fish, without a character that a terminal would act on."""
    if one_line(text) == text and "\\" not in text:  # fish reads a backslash inside single quotes too.
        return shlex.quote(text)
    # The shell drops a newline at the end of what `printf` prints. A slash after a folder changes nothing.
    data = os.fsencode(text + "/" if text.endswith("\n") else text)
    escaped = re.sub(rb"^-|[^\w/. -]", lambda match: b"\\%03o" % ord(match[0]), data).decode()
    return f"\"$(printf '{escaped}')\""
