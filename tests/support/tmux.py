"""A program on a real terminal, in a tmux server of its own."""

import subprocess
import tempfile

from tests.support import needs
from tests.support.home import is_alive, until


class Tmux:
    """Use it in a `with` statement."""

    def __init__(self, command, env, directory, size=(80, 24)):
        needs.programs("tmux", package="tmux")
        self._env = env | {"TERM": "xterm-256color"}
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        start = ["new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", directory]
        self.tmux(*start, "env", *command)
        self.pid = int(self.tmux("display-message", "-p", "#{pane_pid}"))

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text, times=1):
        try:
            until(lambda: self.screen().count(text) >= times, 60)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def press(self, key, then_shows):
        self.tmux("send-keys", key)
        self.wait_for(then_shows)

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/tmux", *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=check).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)
        until(lambda: not is_alive(self.pid))
        self._folder.cleanup()
