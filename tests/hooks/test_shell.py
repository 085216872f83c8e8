import itertools
import json
import os
import time
from types import SimpleNamespace

import pytest

from donewatch.hooks import process
from donewatch.hooks.shell import ShellHook
from tests.support.home import is_alive, shell_hook, until
from tests.support.jobs import HOSTILE, job
from tests.support.records import marker


def run(folder, command, timeout=30, **fields):
    return ShellHook(command=command, timeout_seconds=timeout).run(job(folder, **fields))


@pytest.fixture
def _time_is_up_once_ready(tmp_path, monkeypatch):
    """The hook's clock jumps past its timeout as soon as the command has made the file `ready`."""
    readings = itertools.count()

    def monotonic():
        # The first reading sets the deadline, and a quick command may be ready before it.
        has_jumped = next(readings) > 0 and (tmp_path / "ready").exists()
        return time.monotonic() + 3600 * has_jumped

    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=monotonic, sleep=time.sleep))


def test_note_stays_text_on_stdin_and_in_the_environment(tmp_path):
    run(tmp_path, 'cat > stdin; printf %s "$DONEWATCH_NOTE" > note', note=HOSTILE)
    (line,) = (tmp_path / "stdin").read_text().splitlines()
    assert line.isprintable()
    assert json.loads(line)["note"] == (tmp_path / "note").read_text() == HOSTILE
    assert not (tmp_path / "ran").exists()


def test_environment_has_each_field_and_nothing_stale(home):
    home.env |= {"DONEWATCH_TITLE": "stale", "NOTIFY_SOCKET": "/nowhere", "WATCHDOG_USEC": "30000000"}
    home.configure(hooks=shell_hook("env", "env > ~/env; pwd > ~/pwd"))
    home.config = home.config.rename(home.claude / "config.toml")
    home.env["DONEWATCH_CONFIG"] = str(home.config)
    home.once()
    home.write(marker("#a #b"))
    home.once()
    variables = dict(line.split("=", 1) for line in home.text("env").splitlines())
    assert [variables[f"DONEWATCH_{name}"] for name in ("TAGS", "ATTEMPT", "SCHEMA")] == ["a b", "1", "1"]
    assert not variables.keys() & {"DONEWATCH_TITLE", "NOTIFY_SOCKET", "WATCHDOG_USEC"}
    assert home.text("pwd") == f"{home.claude}\n"


def test_list_is_run_without_a_shell_and_only_its_first_tilde_expands(tmp_path):
    (tmp_path / "say").symlink_to("/bin/echo")
    assert run(tmp_path, ("~/say", "~", "$HOME", "{note}")).output == "~ $HOME {note}\n"


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        ("exit 3", "exit 3"),
        ("kill -9 $$", "signal 9"),
        ("no-such", "PATH"),
        (("no-such",), "PATH"),
        (("/",), "denied"),
    ],
)
def test_failure_says_why(tmp_path, command, detail):
    result = run(tmp_path, command)
    assert result.verdict == "failed"
    assert detail in result.detail


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_timeout_ends_the_whole_group_even_if_it_ignores_term(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "TERM_SECONDS", 0.2)
    result = run(tmp_path, "trap '' TERM; sleep 99 & echo $$ $!; : > ready; wait")
    assert result.detail == "timed out after 30 s"
    assert len(result.output.split()) == 2
    until(lambda: not any(map(is_alive, result.output.split())))


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_timeout_sends_term_first(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "TERM_SECONDS", 30)
    command = "trap 'echo tidied; exit' TERM; : > ready; while :; do :; done"
    assert "tidied" in run(tmp_path, command).output


def test_it_is_over_when_its_own_process_exits_and_the_background_may_still_write(tmp_path):
    result = run(tmp_path, "(until test -e go; do sleep 0.02; done; echo late; touch lived) & echo early")
    assert (result.verdict, result.output) == ("ok", "early\n")
    (tmp_path / "go").touch()
    until((tmp_path / "lived").exists)


def test_flood_keeps_only_the_last_8_kib(tmp_path):
    output = run(tmp_path, "yes | head -c 50000000; echo end >&2").output
    assert (len(output), output[-4:]) == (8192, "end\n")


@pytest.mark.usefixtures("_time_is_up_once_ready")
def test_endless_flood_still_times_out(tmp_path):
    assert "timed out" in run(tmp_path, "yes | head -c 999999; : > ready; yes").detail


@pytest.mark.parametrize(
    ("command", "whole"),
    [("true", False), ("exec <&-; head -c 999999 /dev/zero >&2", False), ("wc -c", True)],
)
def test_event_larger_than_a_pipe_may_be_read_or_ignored(tmp_path, command, whole):
    note = "\1" * 16000
    result = run(tmp_path, command, note=note)
    assert result.verdict == "ok"
    assert result.output.replace("\0", "").strip() == (
        str(len(job(tmp_path, note=note).event.as_json()) + 1) if whole else ""
    )


def test_no_descriptor_is_left_open(tmp_path):
    before = len(os.listdir("/dev/fd"))
    for command in ("true", ("no-such",), "cat"):
        run(tmp_path, command)
    until(lambda: len(os.listdir("/dev/fd")) <= before)
