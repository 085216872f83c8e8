"""Session ids complete in real shells, set up as the manual says."""

import os
import pty
import re
import select
import subprocess
import sys
import termios

import pytest

from tests.support import needs
from tests.support.home import EXECUTABLE, until
from tests.support.records import append, prompt

MANUAL = (needs.PROJECT / "docs/commands.md").read_text()
SHELLS = {
    "bash": ["bash", "--noprofile", "--rcfile", "setup", "-i"],
    "zsh": ["zsh", "--no-globalrcs", "-i"],
    "fish": ["fish", "--init-command", "source setup", "-i"],
}


@pytest.fixture
def sessions(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    for name in (".claude/projects/-a/aa-live", "kept/projects/-a/ab-kept.1", "kept/projects/-a/agent-1"):
        append(home.path / f"{name}.jsonl", prompt())
    append(home.root / "-a/a $(odd name).jsonl", prompt())


def offered(home, line):
    words = f"donewatch {line}"
    home.env |= {"_DONEWATCH_COMPLETE": "bash_complete", "COMP_WORDS": words}
    home.env["COMP_CWORD"] = str(words.count(" "))
    done = home.cli()
    assert done.stderr == ""
    return done.stdout.split()


def test_each_command_offers_the_sessions_that_it_can_take(home, sessions):
    assert offered(home, "show a") == ["plain,aa-live", "plain,ab-kept"]
    assert offered(home, "resume a") == ["plain,aa-live", "plain,ab-kept"]
    assert offered(home, "restore ") == ["plain,ab-kept"]
    assert offered(home, "show kept/") == ["file,kept/"]


def test_completion_is_never_an_error(home, sessions):
    assert offered(home, "show --config nowhere a") == []
    home.configure('roots = ["~/gone"]')
    assert offered(home, "show a") == []
    home.config.write_text("nonsense")
    assert offered(home, "show a") == []


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_an_id(home, sessions, shell):
    needs.programs(shell, package=shell)
    if subprocess.run([shell, "-c", 'test "$BASH_VERSINFO" = 3'], env=home.env).returncode == 0:
        pytest.skip("needs bash 4.4 or later")
    setup = "\n".join(re.findall(rf"(?m)^(.*?) +# {shell}\b", MANUAL))
    for name in ("setup", ".zshrc"):
        (home.path / name).write_text(f"{setup}\ntouch ready\n")
    # Without this folder, fish starts a process that reads every manual page.
    for cache in (".cache", ".local/share"):
        (home.path / cache / "fish/generated_completions").mkdir(parents=True)
    env = home.env | {"PATH": f"{EXECUTABLE.parent}:{home.env['PATH']}", "TERM": "dumb"}
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 200))
    # An interactive shell needs the terminal as its controlling one.
    login = f"import os, sys; os.login_tty(os.dup({theirs})); os.execvp(sys.argv[1], sys.argv[1:])"
    screen = bytearray()

    def read_screen():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 1 << 16))
        return screen

    def is_ready():
        """The line editor is ready for a tab once it has turned off the terminal's own editing."""
        read_screen()  # On macOS, that change of mode can wait until the shell's output has been read.
        return (home.path / "ready").exists() and not termios.tcgetattr(theirs)[3] & termios.ICANON

    with subprocess.Popen(
        [sys.executable, "-c", login, *SHELLS[shell]], env=env, cwd=home.path, pass_fds=[theirs]
    ) as process:
        try:
            until(is_ready)
            os.write(ours, b"donewatch restore ab\t")
            until(lambda: b"-kept" in read_screen())
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
