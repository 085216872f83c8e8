"""An upgrade may remove Python's files under the daemon, so it must import nothing once it is ready."""

from tests.support.home import shell_hook, until
from tests.support.records import append, marker, prompt, reply

NO_LATE_IMPORTS = """
import os, sys

class Gone:
    def find_spec(self, name, *_):
        if "daemon.ready" in open(os.path.expanduser("~/log")).read():
            print(name, file=open(os.path.expanduser("~/late"), "a"))

sys.meta_path.insert(0, Gone())
"""
HOOKS = """
[hooks.notify]
type = "notify"
[hooks.log]
type = "log"
[hooks.daily]
type = "log"
path = "{date}.md"
format = "{time} {note}"
[hooks.keep]
type = "archive"
path = "kept"
[hooks.notes]
type = "markdown"
path = "vault"
"""


def test_hooks_alerts_and_reloads_import_nothing(home, desktop):
    scripts = shell_hook("broken", "exit 127", on="reopened") + shell_hook(
        "tidy", "touch ~/tidied", on="closed"
    )
    home.config.write_text('settle_seconds = 0\nexclude = ["/café"]')
    home.patch(NO_LATE_IMPORTS)
    home.start()
    home.configure('settle_seconds = 0\nexclude = ["/café"]', HOOKS + scripts)
    until(lambda: home.logged("config.reloaded"))
    path = home.session()
    with home.client_holding(path):
        append(path, b'{"torn command-name\n', prompt("\ud83d"), marker("<b> \x1b é"), reply())
        until(desktop.shown)
    until((home.path / "tidied").exists)
    append(path, prompt())
    until(lambda: len(desktop.shown()) == 2)
    home.configure("setle_seconds = 0")
    until(lambda: len(desktop.shown()) == 3)
    assert (home.stop(), home.text("late")) == (0, "")
