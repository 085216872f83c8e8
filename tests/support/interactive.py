"""The real Claude Code with its full-screen interface, in a tmux server of its own."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import needs
from tests.support.home import is_alive, until


class Interactive:
    """Use it in a `with` statement. `claude` is the fixture of that name."""

    def __init__(self, claude, *arguments):
        needs.programs("tmux", package="tmux")
        self._env = claude.env | {"TERM": "xterm-256color"}
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        _answer_first_run_questions(claude)
        start = ["new-session", "-d", "-x", "120", "-y", "50", "-c", claude.project]
        self._tmux(*start, "env", claude.executable, *arguments)
        self.pid = int(self._tmux("display-message", "-p", "#{pane_pid}"))

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, text, times=1):
        try:
            until(lambda: self.screen().count(text) >= times, 60)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def enter(self, prompt):
        self.wait_for("❯")  # noqa: RUF001
        before = self.screen().count(prompt)
        self._tmux("send-keys", "-l", prompt)
        self.wait_for(prompt, before + 1)
        self._tmux("send-keys", "Enter")

    def wait_for_dialog(self, text):
        """A dialog distrusts the keys that come just after it has opened, and does not show for how long."""
        self.wait_for(text)
        time.sleep(2)

    def press(self, key, then_shows):
        self._tmux("send-keys", key)
        self.wait_for(then_shows)

    def paste(self, text):
        self._tmux("set-buffer", text)
        self._tmux("paste-buffer", "-p")

    def exit(self):
        self.enter("/exit")
        until(lambda: not is_alive(self.pid))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server", check=False)
        until(lambda: not is_alive(self.pid))
        self._folder.cleanup()

    def _tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/tmux", *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=check).stdout


def _answer_first_run_questions(claude):
    file = Path(claude.env["HOME"], ".claude.json")
    answers = json.loads(file.read_text()) if file.exists() else {}
    answers |= {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [claude.env["ANTHROPIC_API_KEY"]], "rejected": []},
        "projects": {str(claude.project): {"hasTrustDialogAccepted": True}},
    }
    file.write_text(json.dumps(answers))
