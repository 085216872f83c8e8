"""The guide from start to end, and the README's picture."""

import re
from xml.etree import ElementTree

from tests.docs import guide, picture
from tests.support.home import until
from tests.support.needs import PROJECT
from tests.support.records import append, marker, prompt, reply
from tests.support.stories import write_sessions
from tests.support.tmux import Tmux

STAND_IN_CLIENT = '#!/bin/sh\n[ "$1" = --version ] && echo "2.1.358 (Claude Code)" || echo "$@" > ~/resumed\n'


def follow(home, heading, blocks=slice(None)):
    for language, block in guide.BLOCKS[heading][blocks]:
        if language == "toml":
            reloads = len(home.logged("config.reloaded"))
            home.config.write_text(f"{home.config.read_text()}\n{block}")
            until(lambda reloads=reloads: len(home.logged("config.reloaded")) > reloads)
        elif language == "console":
            guide.check_console(home, block)
        elif block == "donewatch browse\n":
            with Tmux(block.split(), home.env, home.path) as terminal:
                terminal.wait_for("6 sessions")
        else:
            guide.run_script(home, block)


def wait_until_closed(home, path):
    until(lambda: "closed" in [entry["event"] for entry in home.json("history", path.stem)])


def test_the_guide(home, desktop):
    """`test_installed.py` runs its first block, and `test_moving.py` its part on a new laptop."""
    guide.with_default_paths(home)
    append(home.path / "bin/claude", STAND_IN_CLIENT.encode()).chmod(0o700)
    login, banner, *_, archived = write_sessions(home)
    away = home.default_archive.rename(home.path / "away")

    follow(home, "Install", slice(1, None))
    home.config.write_text(f"settle_seconds = 0\n{home.config.read_text()}")
    home.start()
    _, typed = guide.BLOCKS["Type /done"][0]
    append(login, marker(typed.removeprefix("/done").strip()))
    append(login, reply("Session marked done."))
    assert until(desktop.shown)[0][0] == "Done: shop"
    follow(home, "Type /done", slice(1, None))
    assert home.json("list", "--state", "unmarked") == []
    wait_until_closed(home, banner)

    away.rename(home.default_archive)
    follow(home, "Keep every session")
    assert len(home.json("list", "--archived", "--all")) == 6
    follow(home, "Find, read and resume a session")
    assert ("SameSite" in home.text("login.md"), home.text("resumed")) == (
        True,
        f"--resume {archived.stem}\n",
    )
    follow(home, "Notes in a vault")
    follow(home, "A hook of your own")

    follow(home, "A script that deletes", slice(1))
    home.default_archive.rename(away)
    append(banner, prompt(cwd="/home/me/blog"), marker(cwd="/home/me/blog"), reply())
    # If the disk went while the reload was comparing the copies, updates of other sessions wait too.
    until(
        lambda: (
            sum(bool(row["reason"]) for row in home.status()["waiting"] if row["event"]["trigger"] == "live")
            == 3
        )
    )
    follow(home, "A script that deletes", slice(1, None))
    whole = banner.read_bytes()
    away.rename(home.default_archive)
    until(lambda: not banner.exists())
    assert (home.default_archive / banner.relative_to(home.claude)).read_bytes() == whole

    follow(home, "When nothing fires")
    assert len(guide.BLOCKS) == 9


def test_the_guide_is_short_and_explains_each_word_of_the_glossary_that_it_uses():
    glossary = (
        (PROJECT / "docs/architecture.md").read_text().partition("## Glossary")[2].partition("\n## ")[0]
    )
    terms = [term for row in re.findall(r"(?m)^\| (.*?) \|", glossary)[1:] for term in row.split(", ")]
    used = {term for term in terms if re.search(rf"\b{term}s?\b", guide.TEXT, re.IGNORECASE)}
    assert "marker" in used
    assert {term for term in used if f"**{term}**" not in guide.TEXT} == set()
    assert len(guide.TEXT.split()) <= 5000


def test_the_picture_shows_what_browse_draws_today():
    def words(svg):
        return " ".join(
            text.text or "" for text in ElementTree.fromstring(svg).iterfind(".//{*}text")
        ).split()

    drawn = words(picture.draw())
    assert {"Resume", "(archived)", "cookie", "reopened"} <= set(drawn)
    assert drawn == words(picture.PICTURE.read_text(encoding="utf-8")), "run `make picture`"
