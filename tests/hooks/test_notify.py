import json
import os
import sys

import pytest

from donewatch.hooks import desktop as platform
from donewatch.hooks.notify import NotifyHook
from tests.support.home import EVERY_EVENT, shell_hook, until
from tests.support.jobs import job
from tests.support.records import marker, prompt, reply, title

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
    home.configure(hooks=shell_hook("upload", "exit 3"))
    home.start()
    home.write(marker())
    ((headline, body),) = until(desktop.shown)
    assert headline == "donewatch: hook upload failed"
    assert "exit 3" in body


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
