"""The page on finding an old session, and its picture."""

import re
import subprocess
from xml.etree import ElementTree

from tests.docs import picture
from tests.support.home import EXECUTABLE
from tests.support.needs import PROJECT
from tests.support.records import append, marker, prompt, reply


def test_every_command_on_the_page_runs(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    rows = prompt("why is the login slow?"), reply("A cookie."), marker("#billing")
    append(home.path / "kept/projects/-home-me-shop/3821dc0d-1.jsonl", *rows)
    page = (PROJECT / "docs/find-a-session.md").read_text()
    commands = re.findall(r"(?m)(?:^|\| `)(donewatch [^`\n]+)", page)
    assert len(commands) == 12
    env = home.env | {"PATH": f"{EXECUTABLE.parent}:{home.env['PATH']}"}
    subprocess.run(["sh", "-ec", "\n".join(commands)], env=env, cwd=home.path, check=True)
    assert "A cookie." in home.text("login.md")
    assert "A cookie." in home.text("newest.md")


def test_the_picture_shows_what_the_commands_print_today():
    def words(svg):
        """Without the times, which change from run to run."""
        texts = ElementTree.fromstring(svg).iterfind(".//{*}text")
        return re.sub(r"[\d:-]{5,}", "", " ".join(text.text or "" for text in texts)).split()

    drawn = words(picture.draw())
    assert {"search", "(archived)", "cookie", "show", "SameSite=Strict"} <= set(drawn)
    assert drawn == words(picture.PICTURE.read_text(encoding="utf-8")), "run `make picture`"
