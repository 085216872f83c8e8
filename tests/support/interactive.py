"""The real Claude Code with its full-screen interface."""

import json
import time
from pathlib import Path

from tests.support.home import is_alive, until
from tests.support.tmux import Tmux


class Interactive(Tmux):
    """`claude` is the fixture of that name. `through` is another command that starts the client."""

    def __init__(self, claude, *arguments, through=None):
        _answer_first_run_questions(claude)
        super().__init__(
            [*(through or [claude.executable]), *arguments], claude.env, claude.project, (120, 50)
        )

    def enter(self, prompt):
        self.wait_for("❯")  # noqa: RUF001
        before = self.screen().count(prompt)
        self.type(prompt)
        self.wait_for(prompt, before + 1)
        self.tmux("send-keys", "Enter")

    def wait_for_dialog(self, text):
        """A dialog distrusts the keys that come just after it has opened, and does not show for how long."""
        self.wait_for(text)
        time.sleep(2)

    def paste(self, text):
        self.tmux("set-buffer", text)
        self.tmux("paste-buffer", "-p")

    def exit(self):
        self.enter("/exit")
        until(lambda: not is_alive(self.pid))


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
