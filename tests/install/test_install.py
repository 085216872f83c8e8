"""`install` and `uninstall` with no service manager."""

import re
import time

import pytest

from donewatch.config.loading import load
from donewatch.disk import checksums
from donewatch.state import ignore_before
from tests.support.home import tree
from tests.support.records import ago, append, marker


@pytest.fixture
def command_file(home):
    return home.claude / "commands/done.md"


def without_state(home):
    return {name: data for name, data in tree(home.path).items() if not name.startswith("state/")}


def test_it_writes_the_command_and_a_config_and_says_how_to_run(home, command_file):
    home.config.unlink()
    before = tree(home.path)
    assert "disable-model-invocation: true" in home.cli("install", "--dry-run").stdout
    assert tree(home.path) == before
    assert "donewatch run" in home.cli("install").stdout
    for part in ("disable-model-invocation: true", "argument-hint:", "✅ Session marked done."):
        assert part in command_file.read_text()
    config = load(home.config)
    assert list(config.hooks) == ["notify", "log"]
    assert config.ignore_before is None
    assert abs(ignore_before.recall(home.state) - time.time()) < 600


def test_copied_backup_stays_quiet_beside_the_users_own_config(home):
    before = home.config.read_bytes()
    home.cli("install", "--no-service")
    assert home.config.read_bytes() == before
    home.start()
    home.write(marker("from a backup", timestamp=ago(86400)))
    home.write(marker("new"))
    home.expect("new")


def test_nothing_is_written_inside_a_root_that_is_still_empty(home):
    (root := home.path / "synced/transcripts").mkdir(parents=True)
    home.configure('roots = ["~/synced/transcripts"]')
    assert "~/synced/transcripts is empty" in home.cli("install", "--instant").stdout
    assert list(root.iterdir()) == []
    assert (root.parent / "commands/done.md").exists()
    home.cli("uninstall")
    assert tree(root.parent) == {}


def test_commented_lines_of_the_config_are_valid_too(home):
    home.config.unlink()
    home.cli("install", "--no-service")
    home.config.write_text(re.sub(r"(?m)^#(?=\S)", "", home.config.read_text()))
    assert load(home.config).hooks["upload"].retries == 8


def test_one_command_file_for_each_root_and_plain_name(home):
    home.configure('roots = ["~/.claude/projects", "~/work"]\ncommands = ["done", "park", "tidy:done"]')
    home.cli("install")
    written = {name for name in tree(home.path) if name.endswith(".md")}
    assert written == {
        f"{top}/commands/{name}.md" for top in (".claude", "work") for name in ("done", "park")
    }
    home.cli("uninstall")
    assert list(without_state(home)) == ["config.toml"]


@pytest.mark.parametrize("whose", ["written", "edited", "a symlink"])
def test_users_file_is_neither_overwritten_nor_removed(home, command_file, whose):
    if whose != "written":
        home.cli("install")
    if whose == "a symlink":
        command_file.symlink_to(command_file.rename(home.path / "dotfile.md"))
    else:
        append(command_file, b"My own words.\n")
    before = without_state(home)
    home.cli("install")
    home.cli("uninstall")
    assert without_state(home) == before


def test_unedited_file_of_an_earlier_version_is_updated(home, command_file):
    earlier = checksums.with_checksum(f"---\n# {checksums.CHECKSUM_LABEL}\n---\nEarlier words.\n")
    append(command_file, earlier.encode())
    assert "updated" in home.cli("install").stdout
    assert "Earlier" not in command_file.read_text()


@pytest.mark.parametrize(
    ("text", "hooks"),
    [
        (None, ["notify", "log", "archive"]),
        ("sweep_seconds = 5  # no last newline", ["notify", "log", "archive"]),
        ('[hooks.mine]\r\ntype = "log"\r\n', ["mine", "archive"]),
        ('[hooks.mine]\ntype = "archive"', ["mine"]),
    ],
)
def test_archive_flag_adds_one_hook_and_keeps_the_rest(home, text, hooks):
    home.config.unlink() if text is None else home.config.write_bytes(text.encode())
    for _ in range(2):
        home.cli("install", "--archive")
    assert list(load(home.config).hooks) == hooks
    assert home.config.read_bytes().startswith((text or "").encode())


@pytest.mark.parametrize("text", [None, "", '[hooks.mine]\ntype = "log"'])
def test_archive_all_adds_a_hook_for_every_state(home, text):
    home.config.unlink() if text is None else home.config.write_text(text)
    for flag in ("--archive-all", "--archive-all", "--archive"):
        home.cli("install", flag)
    (hook,) = (hook for hook in load(home.config).hooks.values() if hook.is_archive)
    assert hook.closed_states == ("done", "reopened", "unmarked")


@pytest.mark.parametrize(("keys", "lines"), [("", 1), ('on = "settled"', 2), ('states = ["unmarked"]', 1)])
def test_archive_all_prints_the_lines_that_an_existing_hook_lacks(home, keys, lines):
    table = '[hooks.keep]\ntype = "archive"\n'
    home.config.write_text(table + keys)
    before = tree(home.path)
    first, *to_add = home.cli("install", "--archive-all", code=1).stderr.splitlines()
    assert "[hooks.keep]" in first
    assert (to_add[0], len(to_add)) == ('states = ["done", "reopened", "unmarked"]', lines)
    assert tree(home.path) == before
    home.config.write_text(table + "\n".join(to_add))
    home.cli("install", "--archive-all")


def test_failed_step_is_named_and_a_second_run_carries_on(home, command_file):
    command_file.parent.touch()
    assert f"while writing {command_file}" in home.cli("install", code=1).stderr
    command_file.parent.unlink()
    home.cli("install")
    assert command_file.exists()


def test_uninstall_names_a_daemon_that_was_started_by_hand(home):
    assert "still runs" not in home.cli("uninstall").stdout
    home.start()
    assert f"kill {home.daemon.pid}" in home.cli("uninstall").stdout
