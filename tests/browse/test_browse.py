"""`browse`, through Textual's pilot and on a real terminal."""

import asyncio
import math
import re
import shlex
import subprocess
import sys
import threading
from functools import partial

import pytest

from donewatch.browse import page
from donewatch.browse.session_list import SessionList
from donewatch.browse.sessions import SessionSource
from donewatch.search import contents
from tests.support.browser import FIRST_SHOWING_SECONDS, opened
from tests.support.home import until
from tests.support.records import ago, append, marker, prompt, reply, title
from tests.support.tmux import Tmux

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"'


@pytest.fixture
def sessions(home, monkeypatch):
    monkeypatch.setenv("DONEWATCH_STATE_DIR", str(home.state))
    home.configure(hooks=KEEP)
    shop = home.write(
        title("Login loop"),
        prompt("why the redirect?", timestamp=ago(70)),
        reply("A cookie is lost.", timestamp=ago(65)),
        marker("shipped", timestamp=ago(60)),
    )
    blog = home.write(prompt("the cookie banner", cwd="/home/me/blog", timestamp=ago(3600)))
    kept = append(home.path / "kept/projects/-game/abc1.jsonl", prompt("add a walrus", timestamp=ago(9000)))
    return shop, blog, kept


def browsing(test):
    """Runs an async test. Its `browse` opens the screen."""

    def run(home, sessions):
        asyncio.run(test(home, sessions, partial(opened, home.config, home.state)))

    return run


@browsing
async def test_it_starts_with_every_session_and_narrows_as_one_types(home, sessions, browse):
    async with browse() as screen:
        assert screen.titles() == ["Login loop", "the cookie banner", "add a walrus"]
        for text in (
            "3 sessions",
            "done shop",
            " blog ",
            "(archived)",
            "A cookie is lost.",
            "Quit",
        ):
            assert text in screen.text()
        await screen.press(*"COOKIE")
        assert (screen.titles(), "2 of 3 sessions" in screen.text()) == (
            ["the cookie banner", "Login loop"],
            True,
        )
        assert (screen.highlighted(), "why the redirect?" in screen.text()) == (["cookie"] * 4, False)
        await screen.press("down")
        assert "why the redirect?" in screen.text()
        await screen.press(*' "zebra"')
        assert (screen.titles(), "No session has anything like this." in screen.text()) == ([], True)
        await screen.press("enter", "ctrl+x", "down")
        assert (screen.app.is_running, "Cancel" in screen.text()) == (True, False)


@browsing
async def test_keys_mark_reopen_and_switch(home, sessions, browse):
    _, blog, _ = sessions
    async with browse("banner") as screen:
        await screen.press("ctrl+x", "enter")
        assert "done blog" in screen.text()
        await screen.press("tab")
        assert "No session that is not done matches." in screen.text()
        await screen.press("tab", "ctrl+r")
        assert "reopened blog" in screen.text()
        await screen.press("ctrl+t")
        assert "done blog" in screen.text()
    kinds = [line.split('"')[3] for line in blog.read_text().splitlines()[1:]]
    assert kinds == ["donewatch-mark", "donewatch-reopen", "donewatch-quiet-mark"]


@browsing
async def test_the_note_of_a_done_session_is_set_exactly_and_nothing_fires(home, sessions, browse):
    shop = append(sessions[0], marker("#billing"), marker("shipped"))
    home.once()
    (before,) = home.json("list")
    async with browse() as screen:
        await screen.press("ctrl+x", *"!", "down", "escape", "ctrl+x")
        assert "Note: shipped #billing " in screen.text()
        await screen.press(*["backspace"] * 7, *"ops", "enter")
        assert home.json("list") == [before | {"note": "shipped #ops", "tags": ["ops"]}]
        await screen.press("ctrl+x", "ctrl+u", "enter")
    home.once()
    assert (home.json("list"), home.events()) == ([before | {"note": "", "tags": []}], [])
    assert "*New note: shipped #ops*" in home.cli("show", shop.stem).stdout
    append(shop, marker())
    assert home.json("list")[0]["tags"] == []
    append(shop, marker("#again"))
    async with browse() as screen:
        await screen.press("ctrl+r", "ctrl+x", "ctrl+u", "enter")
    assert [(row["state"], row["tags"]) for row in home.json("list")] == [("done", [])]


@browsing
async def test_a_row_is_one_line_with_straight_columns_and_the_screen_tells_how_to_narrow(
    home, sessions, browse
):
    async with browse() as screen:
        rows = screen.text().splitlines()[2:5]
        assert len({row.index(name) for row, name in zip(rows, ("shop", "blog", "shop"), strict=True)}) == 1
        assert all(word in screen.text() for word in ("date:yesterday", "dir:shop", "file:cart.py"))
        await screen.press(*"dir:blog")
        assert screen.titles() == ["the cookie banner"]
        await screen.press(*" date:no")
        assert "After date: comes today" in screen.text()


@browsing
async def test_refusals_and_an_unplugged_archive_are_said_on_the_screen(home, sessions, browse):
    with home.client_holding(sessions[0]):
        async with browse() as screen:
            await screen.press("enter")
            assert "is open in Claude Code" in screen.text()
            await screen.press("down", "down", "ctrl+r")
            assert "is not marked" in screen.text()
    home.cli("replay", sessions[0].stem)
    (home.path / "kept").rename(home.path / "away")
    async with browse() as screen:
        assert (len(screen.titles()), "kept" in screen.text()) == (2, True)


@browsing
async def test_the_best_match_comes_first_and_each_row_says_why(home, sessions, browse):
    for number in range(30):
        home.write(prompt(f"Task {number}"), reply(f"**Cookie** number {number} is baked."))
    async with browse("cookies", "baner") as screen:
        assert (screen.titles()[0], screen.highlighted()[:2]) == ("the cookie banner", ["cookie", "banner"])
        await screen.press(*["down"] * 25)
        task = screen.app.query_one(SessionList).selected.opening().split()[1]
        assert f"▌   Cookie number {task} is baked." in screen.text()


@browsing
async def test_preview_is_rendered_opens_at_the_best_passage_and_reaches_all(home, sessions, browse):
    filler = [reply(f"Step {number}. " + "word " * 50) for number in range(120)]
    best, last = prompt("x " * 15000 + "the heron flag"), reply("A **heron** again.\n\n| a |\n|---|\n| b |")
    home.write(prompt("the start"), reply("One heron."), *filler[:60], best, *filler[60:], last)

    async def preview_after(*keys):
        await screen.press(*keys)
        return "\n".join(screen.text().splitlines()[11:])

    async with browse("heron", "flag") as screen:
        assert "the heron flag" in await preview_after()
        assert "Step 61." in await preview_after("pagedown")
        assert "A heron again." in await preview_after("ctrl+f")
        assert ("|" in screen.text(), "100%" in screen.text()) == (False, True)
        assert "One heron." in await preview_after("ctrl+f")
        assert "the heron flag" in await preview_after("ctrl+g", "ctrl+g")
        assert "the start" in await preview_after("ctrl+home", "pageup")
        assert "the start" not in await preview_after("shift+down", "shift+down")
        assert "A heron again." in await preview_after("ctrl+end", "pagedown")


@browsing
async def test_a_very_long_conversation_is_plain_text_and_whole(home, sessions, browse):
    home.write(
        prompt("the start"), *(reply("word " * 2000) for _ in range(30)), reply("A **heron** at last.")
    )
    async with browse("heron") as screen:
        assert ("A **heron** at last." in screen.text(), "100%" in screen.text()) == (True, True)


@browsing
async def test_a_wrapped_phrase_is_a_match_and_a_mark_leaves_the_preview_in_place(home, sessions, browse):
    before, after = ([reply(f"Step {number}.") for number in range(40)] for _ in range(2))
    home.write(prompt(), reply("a quota ceiling"), *before, reply("x" * 70 + " quota ceiling again"), *after)
    async with browse('"quota ceiling"') as screen:
        await screen.press("ctrl+f")
        assert screen.highlighted()[-2:] == ["quota", "ceiling"]
        await screen.press("ctrl+t")
        assert ("done shop" in screen.text(), "ceiling again" in screen.text()) == (True, True)


def test_keys_that_come_in_one_burst_act_in_their_order(home, sessions):
    shop, blog, _ = sessions
    other = home.write(prompt("a cookie jar", timestamp=ago(30)))
    with Tmux([*home.command, "browse", "--newest"], home.env, home.path) as terminal:
        terminal.wait_for("4 sessions")
        terminal.tmux("send-keys", "cookie", "C-t", "Down", "C-r", "Down", "C-x", "tidy", "Enter")
        terminal.wait_for(f"Marked {blog.stem[:8]}")
    states = {row["session_id"]: row["state"] for row in home.json("list")}
    assert states == {other.stem: "done", shop.stem: "reopened", blog.stem: "done"}
    assert home.json("list", "--workspace", "blog")[0]["note"] == "tidy"


def test_keys_that_edit_the_query_act_in_their_order_too(home, sessions):
    with Tmux([*home.command, "browse"], home.env, home.path) as terminal:
        terminal.wait_for("3 sessions")
        terminal.tmux("send-keys", "cookie", "C-u", "walx", "BSpace", "rs", "Left", "u")
        terminal.wait_for("> walrus ")


def test_a_key_switches_to_the_sessions_of_this_directory(home, sessions, monkeypatch):
    home.write(prompt("work here", cwd=str(home.path / "below")))
    monkeypatch.chdir(home.path)

    async def run():
        async with opened(home.config, home.state) as screen:
            await screen.press("ctrl+l")
            assert (screen.titles(), "· this directory" in screen.text()) == (["work here"], True)
            await screen.press("ctrl+l")
            assert len(screen.titles()) == 4

    asyncio.run(run())


@browsing
async def test_a_tiny_screen_and_an_empty_session_do_no_harm(home, sessions, browse):
    home.write(title("Nothing said"))
    for size in ((80, 24), (12, 6)):
        async with browse("nothing", size=size) as screen:
            await screen.press("ctrl+f", "ctrl+g", "pagedown", "pageup", "ctrl+end")
            assert (screen.titles(), "rror" in screen.text()) == (["Nothing said"], False)


@browsing
async def test_a_transcripts_text_is_never_markup_or_an_escape_sequence(home, sessions, browse):
    odd = "[/b] [@click=quit]x[/] \x1b]0;y\x07"
    home.write(title(odd), prompt(odd, cwd=f"/{odd}", gitBranch=odd))
    async with browse(size=(160, 24)) as screen:
        assert screen.text().count("[/b] [@click=quit]x[/]") == 4
        assert not {"\x1b", "\x07"} & set(screen.text())


def test_typing_does_not_wait_and_an_older_answer_never_shows(home, sessions, monkeypatch):
    began, may_end, real_search = threading.Event(), threading.Event(), SessionSource.search

    def slow_search(source, loaded, criteria):
        if criteria.query == "w":
            began.set()
            may_end.wait(60)
        return real_search(source, loaded, criteria)

    async def run():
        async with opened(home.config, home.state) as screen:
            await screen.pilot.press("w")
            await screen.until(began.is_set)
            await screen.pilot.press("a", "l", "enter")
            assert "> wal" in screen.text()
            may_end.set()
            await screen.until(lambda: screen.app.return_value)
        return screen.app.return_value

    monkeypatch.setattr(SessionSource, "search", slow_search)
    assert asyncio.run(run()).resumption.session_id == "abc1"
    assert (home.root / "-game/abc1.jsonl").exists()


def test_first_screen_comes_during_a_first_build_and_a_slow_preview(home, sessions, monkeypatch):
    may_read, may_draw, real_read, real_preview = (
        threading.Event(),
        threading.Event(),
        contents.read,
        page.render,
    )
    monkeypatch.setattr(contents, "read", lambda *given: may_read.wait(60) and real_read(*given))
    monkeypatch.setattr(page, "render", lambda *given: may_draw.wait(60) and real_preview(*given))

    async def run():
        async with opened(home.config, home.state, waits=False) as screen:
            await screen.pilot.press(*"walrus")
            await screen.until(lambda: "> walrus" in screen.text() and "reading 0%" in screen.text())
            may_read.set()
            await screen.until(lambda: screen.titles() == ["add a walrus"] and "Reading…" in screen.text())
            may_draw.set()
            await screen.until(lambda: screen.highlighted() == ["walrus"] * 3)

    asyncio.run(run())


def test_a_changed_session_stays_selected_while_it_is_slow_to_read_again(home, sessions, monkeypatch):
    may_read, has_shown = threading.Event(), threading.Event()
    real_read, real_load = contents.read, SessionSource.load

    def load(source, progress, show):
        return real_load(source, progress, lambda loaded: (show(loaded), has_shown.set()))

    async def run():
        monkeypatch.setattr(FIRST_SHOWING_SECONDS, math.inf)
        async with opened(home.config, home.state, waits=False) as screen:
            await screen.settle()
            monkeypatch.setattr(FIRST_SHOWING_SECONDS, 0)
            monkeypatch.setattr(contents, "read", lambda *given: may_read.wait(60) and real_read(*given))
            monkeypatch.setattr(SessionSource, "load", load)
            await screen.pilot.press("ctrl+r")
            await screen.until(has_shown.is_set)
            await screen.pilot.pause()
            await screen.until(lambda: not screen.app._searching.is_busy)
            may_read.set()
            await screen.settle()
            await screen.press("ctrl+t")

    asyncio.run(run())
    assert home.cli("list", "--ids").stdout.split() == [sessions[0].stem]


def test_it_takes_composed_text_and_does_not_ask_for_the_kitty_protocol(home, sessions):
    home.write(prompt("日本語のテスト"))
    command = ["script", "-qfc", shlex.join([*home.command, "browse"]), "output"]
    if sys.platform == "darwin":
        command = ["script", "-qF", "output", *home.command, "browse"]
    with Tmux(command, home.env, home.path) as terminal:
        terminal.wait_for("4 sessions")
        terminal.type("日本語")
        terminal.wait_for("1 of 4 sessions")
        terminal.tmux("send-keys", "Escape")
        until(lambda: "\x1b[?1049l" in home.text("output"))
    assert "\x1b[?1049h" in home.text("output")
    assert not re.search(r"\x1b\[>\d+u", home.text("output"))


def test_without_a_terminal_it_points_to_search(home):
    assert "donewatch search" in home.cli("browse", code=2).stderr


def test_no_other_command_loads_textual():
    code = """import sys
from donewatch.cli.main import COMMANDS, cli
for name in COMMANDS:
    cli.get_command(None, name)
print("donewatch.cli.run" in sys.modules, "textual" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_it_leaves_a_real_terminal_as_it_found_it(home, sessions, key):
    script = (
        f'echo before; stty -g >modes; {shlex.join(home.command)} browse; echo "exit $?"; stty -g >>modes'
    )
    with Tmux(["sh", "-c", f"{script}; echo after; exec cat"], home.env, home.path) as terminal:
        terminal.wait_for("3 sessions")
        terminal.type("walrus")
        terminal.wait_for("1 of 3 sessions")
        terminal.press(key, "after")
        assert terminal.screen().split() == ["before", "exit", "0", "after"]
        modes = "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"
        assert terminal.tmux("display-message", "-p", modes) == "0 0 1\n"
    assert len(set(home.text("modes").split())) == 1
