"""Starting, reloading and logging."""

import signal
import stat
import subprocess
import sys

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.records import ago, append, marker, prompt, reply, title

EXTRA = shell_hook("extra", 'echo "$DONEWATCH_NOTE" >> ~/extra')


def test_with_no_config_it_logs_and_says_what_is_missing(home):
    home.config.unlink()
    home.start()
    home.write(prompt("a secret prompt"), title("Login"), marker("one"), marker("two"))
    until(lambda: len(home.logged("session.done")) == 2 and not home.status()["waiting"])
    (starting,) = home.logged("daemon.starting")
    assert starting["roots"] == [str(home.root)]
    assert starting["hooks"] == ["notify (notify on done)", "log (log on done)"]
    assert home.logged("command.missing")[0]["path"] == str(home.claude / "commands/done.md")
    assert [(e["title"], e["note"]) for e in home.logged("session.done")] == [
        ("Login", "one"),
        ("Login", "two"),
    ]
    if sys.platform == "darwin":  # A Mac always has a desktop.
        until(lambda: [entry["hook"] for entry in home.logged("hook.ok")].count("notify") == 2)
        assert home.logged("hook.skipped") == []
    else:
        assert len(until(lambda: home.logged("hook.skipped"))) == 1
    assert "secret" not in home.text("log")


def test_state_is_private_and_nothing_is_written_under_the_root(home):
    home.start()
    path = home.write(marker())
    until(home.events)
    assert {stat.S_IMODE(p.stat().st_mode) & 0o077 for p in (home.state, *home.state.iterdir())} == {0}
    assert list(tree(home.root)) == [str(path.relative_to(home.root))]


def test_second_daemon_is_refused_with_the_pid_of_the_first(home):
    home.start()
    assert f"pid {home.daemon.pid}" in home.cli("run", code=75).stderr


def test_exec_runs_beside_the_daemon_with_only_its_own_hook(home):
    home.start()
    other = home.path / "other"
    command = [*home.command, "run", "--root", other, "--exec", 'echo "got $DONEWATCH_NOTE"']
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=home.env, **pipes) as trial:
        try:
            next(line for line in trial.stderr if "daemon.ready" in line)
            append(other / "-p/s.jsonl", marker("it\x1b[2J"))
            assert trial.stdout.readline() == "got it\\x1b[2J\n"
        finally:
            trial.terminate()
    home.expect()


def test_console_log_keeps_escapes_and_newlines_as_text(home):
    home.config.unlink()
    home.once()
    append(home.root / "-p/\x1b]0;x\x07.jsonl", b"command-name\n", title("\x9b2J"), marker("a\nb\x1b[31m"))
    log = home.once().stderr
    assert "a\\\\nb" in log or "a\\nb" in log
    assert all(line.isprintable() and line.startswith("20") for line in log.splitlines())


def test_log_file_is_rotated_and_holds_a_failed_start(home):
    file = append(home.path / "logs/daemon.log", b"x" * (1 << 20))
    for number in (1, 2):
        append(file.with_suffix(f".log.{number}"), b"old")
    home.config.write_text("nonsense = 1")
    home.cli("run", "--log-file", file, code=78)
    assert sorted(tree(file.parent)) == ["daemon.log", "daemon.log.1", "daemon.log.2"]
    assert "nonsense" in file.read_text()
    assert file.stat().st_size < 1000


def test_windows_gets_one_line(home):
    code = "import sys; from donewatch.__main__ import main; sys.platform = 'win32'; main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "WSL" in done.stderr) == (1, 1, True)


@pytest.mark.parametrize("save", ["in place", "by rename", "behind a symlink"])
def test_edited_config_is_taken_up_and_a_new_hook_gets_only_later_events(home, save):
    target = home.config
    if save == "behind a symlink":
        target = home.config.rename(home.path / "dotfile.toml")
        home.config.symlink_to(target)
    home.start()
    path = home.write(marker("before"))
    until(home.notes)
    text = target.read_text() + EXTRA
    if save == "in place":
        target.write_text(text)
    else:
        append(home.path / "swap", text.encode()).rename(target)
    until(lambda: home.logged("config.reloaded"))
    append(path, marker("after"))
    until(lambda: home.text("extra") == "after\n")
    home.expect("before", "after")


def test_sighup_reloads(home):
    home.start()
    home.daemon.send_signal(signal.SIGHUP)
    until(lambda: home.logged("config.reloaded"))


@pytest.mark.parametrize("text", ["roots = 1", "", None])
def test_invalid_empty_or_missing_config_keeps_the_old(home, text):
    home.start()
    home.config.unlink() if text is None else home.config.write_text(text)
    until(lambda: home.logged("config.rejected"))
    home.write(marker("x"))
    home.expect("x")
    assert "still on the old config" in home.cli("status", code=1).stdout
    home.configure()
    until(lambda: home.logged("config.reloaded"))
    home.cli("status")


def test_root_added_by_a_reload_keeps_its_old_markers_quiet(home):
    path = append(home.path / "work/projects/-p/s.jsonl", marker("old"))
    home.start()
    home.configure('roots = ["~/.claude", "~/work"]')
    until(lambda: home.logged("config.reloaded"))
    append(path, marker("new"))
    home.expect("new")


def test_delivery_of_a_removed_hook_is_held_and_then_uses_the_new_definition(home):
    home.configure(hooks=shell_hook("extra", "false", retries=9))
    home.once()
    home.write(marker("kept"))
    home.once(code=1)
    home.configure()
    home.start()
    assert [delivery["hook"] for delivery in home.status()["held"]] == ["extra"]
    home.configure(hooks=EXTRA)
    until(lambda: home.text("extra") == "kept\n")


@pytest.mark.parametrize("spelling", ["~/.claude", "~/link"])
def test_respelled_root_loses_neither_a_marker_nor_a_later_event(home, spelling):
    (home.path / "link").symlink_to(home.claude)
    path = home.write(marker("old"))
    home.once()
    append(path, marker("before"))
    home.once()
    append(path, reply())
    home.write(marker("while down"), reply())
    home.configure(f'roots = ["{spelling}"]\nsettle_seconds = 0', on="closed")
    home.once()
    assert sorted(home.notes()) == ["before", "before", "while down"]


def test_new_root_that_shows_the_same_file_swallows_no_marker(home):
    home.once()
    path = home.write(marker("while down"))
    (home.path / "added/projects").mkdir(parents=True)
    (home.path / "added/projects/-linked").symlink_to(path.parent)
    home.configure('roots = ["~/added", "~/.claude"]')
    home.once()
    assert home.notes() == ["while down"]


@pytest.mark.usefixtures("unprivileged")
@pytest.mark.parametrize("locked", ["locked", "locked/.claude/projects"])
def test_root_that_is_locked_stops_nothing_and_is_watched_once_it_opens(home, locked):
    path = append(home.path / "locked/.claude/projects/-p/s.jsonl", prompt())
    (home.path / locked).chmod(0)
    home.configure('roots = ["~/.claude", "~/locked/.claude"]\nsweep_seconds = 3600')
    home.start()
    home.fence()
    (home.path / locked).chmod(0o700)
    for note in "12":
        append(path, marker(note))
        until(lambda note=note: note in home.notes())


def test_linked_project_is_watched_once_its_disk_is_there(home):
    home.configure("sweep_seconds = 3600")
    (home.root / "-linked").symlink_to(home.path / "disk")
    home.start()
    home.fence()
    append(home.path / "disk/s.jsonl", marker("x"))
    until(home.notes)


def test_root_that_is_removed_and_added_again_is_new(home):
    both = 'roots = ["~/.claude", "~/work/projects"]'
    known = append(home.path / "work/projects/-p/s.jsonl", prompt())
    for settings in (both, ""):
        home.configure(settings)
        home.once()
    append(known, marker("unwatched"))
    append(known.with_stem("t"), marker("unwatched too"))
    home.configure(both)
    home.once()
    append(known, marker("new"))
    home.once()
    assert home.notes() == ["new"]


def test_runs_with_and_without_root_do_not_forget_each_others_roots(home):
    other = ["run", "--once", "--root", home.path / "other/projects"]
    home.once()
    home.cli(*other)
    home.write(marker("configured"))
    home.once()
    append(home.path / "other/projects/-p/s.jsonl", marker("given"))
    home.cli(*other)
    assert home.notes() == ["configured", "given"]


@pytest.mark.parametrize(("settings", "fired"), [("", []), ("ignore_before = 2020-01-01", ["backup"])])
def test_install_keeps_a_copied_backup_quiet_and_drops_no_marker(home, settings, fired):
    home.configure(settings)
    home.once()
    home.write(marker("before the upgrade"))
    home.cli("install", "--no-service")
    home.write(marker("backup", timestamp=ago(86400)))
    home.once()
    assert sorted(home.notes()) == [*fired, "before the upgrade"]


def test_typo_in_a_reloaded_config_raises_an_alert_that_names_the_key(home, desktop):
    home.start()
    home.configure("sweep_secnds = 1")
    ((headline, body),) = until(desktop.shown)
    assert ("config" in headline, body.split()[0]) == (True, "sweep_secnds")


def test_service_waits_for_a_wrong_config_and_alerts_once_there_is_a_desktop(home, bus):
    home.once()
    home.configure("sweep_secnds = 1")
    with (home.path / "log").open("wb") as log:
        command = [*home.command, "run", "--wait-for-config", "--log-format", "json"]
        home.daemon = subprocess.Popen(command, env=home.env, stderr=log)
    until(lambda: home.logged("config.rejected"))
    home.write(marker("meanwhile"))
    bus.start_dunst()
    assert "sweep_secnds" in until(bus.shown)[0][1]
    home.config.unlink()  # The default hooks must not take the marker.
    until(lambda: len(home.logged("config.rejected")) == 2)
    home.configure()
    home.expect("meanwhile")


def test_locale_that_cannot_spell_a_sessions_directory(home):
    home.env |= {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    home.configure('exclude = ["/home/me/日本/secret"]')
    home.once()
    home.write(marker("first", cwd="/home/me/日本"))
    home.write(marker("hush", cwd="/home/me/日本/secret"))
    home.once()
    assert [(event["note"], event["project"]) for event in home.events()] == [("first", "日本")]
