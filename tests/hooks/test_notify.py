import json
import os
import sys

import msgspec
import pytest

from donewatch.hooks import desktop as platform
from donewatch.hooks.notify import NotifyHook
from tests.support.home import EVERY_EVENT, shell_hook, until
from tests.support.jobs import job
from tests.support.records import append, marker, prompt, reply, title

POP = '[hooks.pop]\ntype = "notify"\n'


def test_markup_is_escaped_in_the_body_and_not_in_the_title(home, desktop):
    home.configure(hooks=POP)
    home.start()
    home.write(title("Fix it"), marker("Vec<String> if a < b & c\x1b", cwd="/R&D <x>"))
    assert until(desktop.shown) == [("Done: R&D <x>", "Fix it\nVec&lt;String&gt; if a &lt; b &amp; c\\x1b")]


def test_each_event_has_its_own_words(home, desktop):
    home.configure("settle_seconds = 0.05", f"{POP}on = {json.dumps(EVERY_EVENT)}")
    home.start()
    path = home.write(marker(), reply())
    until(lambda: len(desktop.shown()) == 3)
    path.write_bytes(path.read_bytes() + json.dumps(prompt()).encode() + b"\n")
    until(lambda: len(desktop.shown()) == 4)
    assert [headline for headline, _ in desktop.shown()] == [f"{kind.title()}: shop" for kind in EVERY_EVENT]


def test_templates(home, desktop):
    home.configure(hooks=f'{POP}title = "{{command}}!"\nbody = "{{note}} <i>"')
    home.start()
    home.write(marker("{id}"))
    assert until(desktop.shown) == [("done!", "{id} &lt;i&gt;")]


@pytest.mark.parametrize(("waiting", "titles"), [(5, ["Done: shop"] * 5), (6, ["6 sessions done"])])
def test_more_than_five_become_one_digest(home, desktop, waiting, titles):
    home.configure(hooks=POP)
    home.once()
    home.write(*(marker(f"note {number}") for number in range(waiting)))
    home.once()
    until(lambda: len(desktop.shown()) >= len(titles))
    assert [headline for headline, _ in desktop.shown()] == titles
    assert home.status()["waiting"] == []


def test_server_that_starts_after_the_service_is_found_through_the_runtime_folder(home, bus):
    del home.env["DBUS_SESSION_BUS_ADDRESS"]
    home.env["XDG_RUNTIME_DIR"] = str(bus.folder)
    home.configure(hooks=POP)
    home.start()
    home.write(marker("early"))
    until(lambda: home.logged("hook.retry"))
    bus.start_dunst()
    assert until(bus.shown) == [("Done: shop", "early")]


def test_bus_that_never_gets_a_server_is_no_failure_but_fails_a_test(home, bus):
    home.configure(hooks=f"{POP}retries = 0")
    home.start()
    home.write(marker())
    until(lambda: home.logged("hook.skipped"))
    home.cli("status")
    assert "no notification server" in home.cli("test", "pop", code=1).stdout


def test_last_failure_of_a_hook_raises_a_notification(home, desktop):
    home.configure(hooks=shell_hook("upload", "echo trying; echo no route; exit 3"))
    home.start()
    home.write(marker())
    ((headline, body),) = until(desktop.shown)
    assert headline == "donewatch: hook upload failed"
    assert "exit 3\nno route\n" in body


def shown_for(job):
    return NotifyHook().title_and_body(job)


def test_default_words_name_the_workspace(home, desktop):
    home.configure(hooks=POP)
    home.start()
    home.write(marker("shipped", cwd="/home/me/shop/.claude/worktrees/feat-x"))
    assert until(desktop.shown) == [("Done: shop", "shipped")]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"state": "done", "note": "shipped"}, ("Closed: shop", "shipped")),
        (
            {"state": "reopened", "note": "shipped"},
            ("Closed after reopening: shop", "The session has closed."),
        ),
        ({"state": "unmarked", "command": None, "title": "Fix it"}, ("Closed, not marked: shop", "Fix it")),
    ],
)
def test_closed_says_in_which_state(tmp_path, fields, words):
    assert shown_for(job(tmp_path, "closed", workspace="shop", project="db", **fields)) == words


def test_failed_names_the_hook_and_its_error(tmp_path):
    one = job(tmp_path, "failed", workspace="shop", note="shipped")
    event = msgspec.structs.replace(one.event, hook="upload", error="exit 3")
    assert shown_for(one._replace(event=event)) == ("Hook upload failed: shop", "exit 3")
    digest = one._replace(digest=(event, event))
    assert shown_for(digest) == ("2 hook failures", "shop: hook upload failed\nshop: hook upload failed")


@pytest.mark.parametrize("workspace", ["shop", None])
@pytest.mark.parametrize(("events", "rest"), [(2, []), (5, []), (6, ["and 1 more"]), (9, ["and 4 more"])])
def test_digest_accounts_for_each_event_once(tmp_path, workspace, events, rest):
    """A digest is smaller than its threshold if the guard has cancelled some of its deliveries."""
    one = job(tmp_path, workspace=workspace)
    headline, body = shown_for(one._replace(digest=(one.event,) * events))
    assert headline == f"{events} sessions done"
    assert body.splitlines() == [workspace or "s"] * min(events, 5) + rest


@pytest.fixture
def powershell(home):
    """A stand-in that, like a Windows program under WSL, sees only the variables that WSLENV names."""
    script = f"""#!{sys.executable}
import json, os, sys
shared = {{name: os.environ.get(name) for name in os.environ["WSLENV"].split(":")}}
print(json.dumps([sys.argv[1:], shared]), file=open(os.environ["HOME"] + "/toasts", "a"))
"""
    stand_in = append(home.path / "Windows/powershell.exe", script.encode())
    stand_in.chmod(0o755)
    home.env |= {"PATH": f"{home.env['PATH']}:{stand_in.parent}", "WSLENV": "MINE", "MINE": "kept"}
    home.configure(hooks=POP)
    return stand_in


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
def test_on_wsl_text_reaches_powershell_as_data(home, powershell):
    home.start()
    note = '\'; calc; $(calc) <b> "é" 日本'
    home.write(marker(note))
    arguments, shared = json.loads(until(lambda: home.text("toasts")))
    assert shared == {"MINE": "kept", "DONEWATCH_TOAST_TITLE": "Done: shop", "DONEWATCH_TOAST_BODY": note}
    assert not any(text in " ".join(arguments) for text in ("calc", "shop", '"'))
    assert all(f"$env:{name}" in arguments[-1] for name in shared.keys() - {"MINE"})
    assert "notifications go to Windows" in home.cli("doctor", code=None).stdout
    powershell.write_text("#!/bin/sh\necho 'Access is denied' >&2; exit 1")
    assert "powershell.exe failed: Access is denied" in home.cli("test", "pop", code=1).stdout


def test_on_wsl_a_notification_server_is_used_once_there_is_one(home, powershell, bus):
    home.cli("test", "pop")
    bus.start_dunst()
    home.cli("test", "pop")
    assert (len(until(bus.shown)), len(home.text("toasts").splitlines())) == (1, 1)


def test_on_macos_text_travels_as_arguments_to_osascript(tmp_path, monkeypatch):
    stand_in = tmp_path / "osascript"
    stand_in.write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[1:], open(sys.argv[0] + '.args', 'w'))"
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(platform, "is_macos", lambda: True)
    note = '" & (do shell script "x") <b>'
    assert NotifyHook(title="-{project}").run(job(tmp_path, note=note, project="e")).verdict == "ok"
    flag, script, *rest = json.loads((tmp_path / "osascript.args").read_text())
    assert (flag, script.splitlines()[0], rest) == ("-e", "on run argv", ["--", "-e", note])
