"""Each test breaks one thing in a sound set-up, and sees just that named."""

import shutil
import sys

import pytest

from donewatch.install.manager import Launch
from donewatch.install.setup import local_manager
from donewatch.install.systemd import Systemd
from tests.support.home import EXECUTABLE, shell_hook, until
from tests.support.records import ago, append, look_alikes, marker, prompt, reply, tags

ON_LINUX = sys.platform == "linux"


def write_service_file(home, executable=EXECUTABLE):
    environment = {name: value for name, value in home.env.items() if name.startswith(("DONEWATCH", "PATH"))}
    append(local_manager().file, b"").write_text(
        local_manager().render(Launch([str(executable), "run", "--wait-for-config"], environment))
    )


@pytest.fixture(autouse=True)
def _sound(home):
    home.cli("install", "--no-service")
    write_service_file(home)
    home.start()


def problems(home):
    """Each with the fix on the line after it."""
    done = home.cli("doctor", code=None)
    rows = done.stdout.splitlines()
    found = [f"{row} {rows[n + 1].strip()}" for n, row in enumerate(rows) if row.startswith("problem")]
    assert done.returncode == bool(found)
    assert all("→" in problem for problem in found)
    return found


def assert_only(home, *parts):
    (problem,) = problems(home)
    assert all(part in problem for part in parts), problem


def reconfigure(home, settings="", hooks=""):
    home.configure(settings, hooks)
    until(lambda: home.logged("config.reloaded"))


def test_sound_set_up_has_no_problem(home, request):
    if ON_LINUX:
        request.getfixturevalue("desktop")
    reconfigure(home, hooks='[hooks.pop]\ntype = "notify"\n[hooks.keep]\ntype = "archive"')
    home.write(*look_alikes().values(), prompt("/done", timestamp=ago(3600)))
    home.write(marker(), {"type": "last-prompt", "lastPrompt": "/done"})
    assert problems(home) == []
    said = home.cli("doctor").stdout
    assert ("notifications go to dunst" if ON_LINUX else "open Script Editor") in said
    assert "no hook archives them" not in said


def test_clean_up_period_is_mentioned_when_no_hook_keeps_a_copy(home):
    append(home.claude / "settings.json", {"cleanupPeriodDays": 7})
    assert "after 7 days" in home.cli("doctor").stdout


def test_command_file_missing(home):
    (home.claude / "commands/done.md").unlink()
    home.write(prompt("/done"))
    assert_only(home, "/done is missing", "donewatch install")


def test_command_that_forks(home):
    (home.claude / "commands/done.md").write_text("---\ncontext: fork\n---\n")
    assert_only(home, "leaves no marker")


@pytest.mark.parametrize(
    "rival",
    [".claude/skills/done/SKILL.md", "shop/.claude/skills/done/SKILL.md"],
)
def test_command_shadowed(home, rival):
    home.write(prompt(cwd=str(home.path / "shop/src")))
    append(home.path / rival, b"Something else.")
    assert_only(home, "shadowed", rival)


def test_projects_own_command_does_not_shadow_the_users(home):
    home.write(prompt(cwd=str(home.path / "shop")))
    append(home.path / "shop/.claude/commands/done.md", b"Something else.")
    assert problems(home) == []


@pytest.mark.parametrize("value", ["~/.claude", ".claude"])
def test_claude_config_dir_that_is_not_a_full_path(home, value):
    home.env["CLAUDE_CONFIG_DIR"] = value
    assert_only(home, f"./{value} in each project", f"Set it to the full path, {home.claude}.")
    assert "CLAUDE_CONFIG_DIR" in home.cli("install", "--no-service").stdout


@pytest.mark.parametrize(
    ("file", "settings", "named"),
    [
        (".claude/settings.json", {"cleanupPeriodDays": 0}, "cleanupPeriodDays is 0"),
        ("shop/.claude/settings.local.json", {"cleanupPeriodDays": 0}, "cleanupPeriodDays is 0"),
        (".claude/settings.json", {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}}, "SKIP_PROMPT_HISTORY"),
    ],
)
def test_setting_with_which_the_client_writes_no_transcripts(home, file, settings, named):
    reconfigure(home, hooks='[hooks.keep]\ntype = "archive"')
    home.write(prompt(cwd=str(home.path / "shop")))
    append(home.path / file, settings)
    assert_only(home, named, file)


def test_variable_with_which_the_client_writes_no_transcripts(home):
    home.env["CLAUDE_CODE_SKIP_PROMPT_HISTORY"] = "true"
    assert_only(home, "CLAUDE_CODE_SKIP_PROMPT_HISTORY", "Unset it")


def test_claude_folder_that_is_not_watched(home):
    (home.path / "work/projects").mkdir(parents=True)
    reconfigure(home, 'roots = ["~/work"]')
    assert "writes to ~/.claude, which is not in `roots`" in home.cli("doctor", code=None).stdout


def test_client_that_is_too_old_for_instant(home):
    client = append(home.path / "bin/claude", b'#!/bin/sh\necho "2.1.119 (Claude Code)"\n')
    client.chmod(0o755)
    home.env["PATH"] = f"{client.parent}:{home.env['PATH']}"
    assert problems(home) == []
    assert "2.1.119 is too old" in home.cli("install", "--no-service", "--instant").stdout
    assert_only(home, "2.1.119 is too old", "2.1.226")
    client.write_text('#!/bin/sh\necho "2.1.1000 (Claude Code)"\n')
    assert "ok       instant" in home.cli("doctor").stdout
    home.write(prompt(version="2.1.42"))
    assert "the latest session ran in 2.1.42" in home.cli("doctor").stdout


def test_instant_with_the_clients_hooks_turned_off(home):
    home.cli("install", "--no-service", "--instant")
    append(home.claude / "settings.json", {"disableAllHooks": True})
    home.env["PATH"] = str(home.path)
    assert_only(home, "disableAllHooks")


def test_closed_script_that_takes_a_state_with_no_copy(home):
    script = shell_hook("tidy", "true", on="closed", states=["unmarked"])
    reconfigure(home, hooks=f'[hooks.keep]\ntype = "archive"\n{script}')
    assert_only(home, "tidy", "unmarked", "`states`")


def test_what_holds_a_session_is_named(home):
    reconfigure(home, "settle_seconds = 0", shell_hook("tidy", "true", on="closed"))
    path = home.session()
    with home.client_holding(path) as client:
        append(path, marker(), reply())
        until(lambda: home.status()["open"])
        (row,) = (row for row in home.cli("doctor").stdout.splitlines() if "sessions:" in row)
        assert f"{path.stem[:8]} in shop" in row
        assert str(client.pid) in row
    assert "sessions:" not in home.cli("doctor").stdout


@pytest.mark.skipif(not ON_LINUX, reason="reads a systemd unit")
def test_unit_is_one_that_systemd_239_accepts(home):
    launch = Launch(["/opt/a $b/donewatch", "run", "$HOME 50%"], {"PATH": "/$x"})
    Systemd().file.write_text(Systemd().render(launch))
    assert 'ExecStart="/usr/bin/env" "/opt/a $$b/donewatch" "run" "$$HOME 50%%"' in Systemd().file.read_text()
    assert Systemd().installed() == launch


def test_service_not_running_or_not_installed(home):
    home.stop()
    assert_only(home, "installed, but not running")
    local_manager().file.unlink()
    assert_only(home, "not installed")


def test_service_runs_an_older_version(home):
    home.patch("import donewatch; donewatch.__version__ = '99.0'")
    assert_only(home, "runs version", "99.0")


def test_executable_gone(home):
    write_service_file(home, home.path / "old venv/donewatch")
    assert_only(home, "executable is gone", "old venv")


@pytest.mark.parametrize(
    ("variable", "named"),
    [
        ("DONEWATCH_CONFIG", "config"),
        ("DONEWATCH_STATE_DIR", "state folder"),
        ("CLAUDE_CONFIG_DIR", "CLAUDE_CONFIG_DIR"),
    ],
)
def test_shell_and_service_disagree(home, variable, named):
    copy = home.path / "copy"
    if variable == "DONEWATCH_CONFIG":
        shutil.copy(home.config, copy)
    else:
        shutil.copytree(home.claude, copy)
    home.env[variable] = str(copy)
    assert_only(home, f"this shell's {named} is ~/copy")


def test_program_is_on_the_shells_path_but_not_the_services(home):
    (home.path / "uploader").symlink_to(shutil.which("true"))
    home.env["PATH"] += f":{home.path}"
    reconfigure(home, hooks=shell_hook("up", "cd /tmp && uploader x"))
    assert_only(home, "up runs uploader", "PATH")


def test_script_is_not_executable(home):
    append(home.path / "up.sh", b"#!/bin/sh\n")
    reconfigure(home, hooks=shell_hook("up", ["~/up.sh"]))
    assert_only(home, "not executable")


def test_hook_filters_on_a_command_that_is_no_marker(home):
    reconfigure(home, hooks=shell_hook("up", "true", commands=["park"]))
    assert_only(home, "/park", "`commands`")


def test_no_notification_server(home, bus):
    reconfigure(home, hooks='[hooks.pop]\ntype = "notify"')
    assert_only(home, "no notification server")


def test_failed_delivery(home):
    reconfigure(home, hooks=shell_hook("up", "exit 3"))
    home.write(marker())
    until(lambda: home.logged("hook.failed"))
    assert_only(home, "up: exit 3", "donewatch retry")


def test_bad_config(home):
    home.config.write_text("nonsense = 1")
    assert_only(home, "nonsense")


def test_root_missing(home):
    reconfigure(home, 'roots = ["~/.claude", "~/unmounted/projects"]\ncommands = ["tidy:done"]')
    assert_only(home, "~/unmounted/projects is missing")


def test_too_few_inotify_watches(home, namespace):
    home.write(prompt())
    namespace("echo 1 > /proc/sys/user/max_inotify_watches")
    assert_only(home, "need 2 of 1", "fs.inotify.max_user_watches")


def test_root_on_a_file_system_that_sends_no_events(home):
    home.patch(
        "import psutil; real = psutil.disk_partitions(all=True)\n"
        f"share = real[0]._replace(mountpoint={str(home.claude)!r}, fstype='9p')\n"
        "psutil.disk_partitions = lambda all: [*real, share] if all else real"
    )
    assert_only(home, "9p", "30 s late", "sweep_seconds")
    reconfigure(home, "sweep_seconds = 2")
    assert problems(home) == []


DRIFTS = {
    "plain text": lambda: prompt("/done shipped"),
    "new tags": lambda: prompt("<slash-command>/done</slash-command>"),
    "an attribute": lambda: prompt('<command name="done">shipped</command>'),
    "one more tag": lambda: prompt(tags() + "\n<command-source>user</command-source>"),
    "a new record type": lambda: marker() | {"type": "command"},
    "another field": lambda: {"type": "user", "message": {"parts": [{"text": tags()}]}},
    "no record at all": lambda: {"type": "last-prompt", "lastPrompt": "/done shipped"},
}


@pytest.mark.parametrize("shape", DRIFTS)
def test_format_drift(home, shape):
    path = home.write(prompt(), DRIFTS[shape]())
    assert_only(home, "format drift", path.name)
