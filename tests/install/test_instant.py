"""What `install --instant` writes, and its script under each shell that may be /bin/sh."""

import json
import shutil
import subprocess

import pytest

from tests.support.home import Home, tree
from tests.support.records import append

PLUGIN = ".claude/skills/donewatch-instant"
STOPPED = ["/done", "/done shipped #billing", "/done\tx", "/done\n", "/park", '/done "a" /b', "/done é 日本"]
STOPPED += ["/done " + "x" * 100_000, "/done $(touch ran) `touch ran`"]
PASSED = [
    "",
    "done",
    "/",
    "/don",
    "/done-list",
    "/done:x",
    "/done/x",
    "/DONE",
    " /done",
    "/*",
    "/other /done",
]
PASSED += ['"/done"', "`/done`", 'what is "prompt":"/done"?', "a\n/done", '/done"', "/done\\n", "/tidy:done"]
PASSED += ["/done /other", "/done \n\t /other x", "x" * 1_000_000 + '"prompt":"/done"']
OPENED, SELECTED = "<ide_opened_file>a.py</ide_opened_file>\n", "<ide_selection>{}</ide_selection>\n".format
STOPPED += [
    f"{OPENED}/done shipped",
    OPENED + SELECTED('a\n"b"') + "/done",
    SELECTED("x" * 100_000) + "/park",
]
PASSED += [f"{OPENED}explain\n/done", f"{OPENED}/done /other", SELECTED("\n/done\n") + "explain", OPENED]
PASSED += [SELECTED(SELECTED("") + "/done\n") + "explain", "<ide_selection>\n/done"]


def is_stopped(home, prompt, shell=("sh",), directory="shop", plugin=PLUGIN):
    """Runs the hook as the client does."""
    (group,) = json.loads(home.text(f"{plugin}/hooks/hooks.json"))["hooks"]["UserPromptSubmit"]
    (cwd := home.path / directory).mkdir(parents=True, exist_ok=True)
    fields = {"cwd": str(cwd), "hook_event_name": "UserPromptSubmit", "prompt": prompt}
    result = subprocess.run(
        [*shell, "-c", group["hooks"][0]["command"]],
        input=json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode(),
        env=home.env | {"CLAUDE_PLUGIN_ROOT": str(home.path / plugin), "CLAUDE_PROJECT_DIR": str(cwd)},
        cwd=cwd,
        capture_output=True,
    )
    assert (result.returncode, result.stderr, (cwd / "ran").exists()) == (0, b"", False)
    return bool(result.stdout) and json.loads(result.stdout)["continue"] is False


def install(home, *flags):
    return home.cli("install", "--no-service", *flags).stdout


@pytest.mark.parametrize(
    "shell", [("sh",), ("bash", "--posix"), ("zsh", "--emulate", "sh")], ids=lambda s: s[0]
)
def test_only_a_command_typed_alone_is_stopped(home, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")
    home.configure('commands = ["done", "park", "tidy:done"]')
    install(home, "--instant")
    assert [prompt[:30] for prompt in STOPPED if not is_stopped(home, prompt, shell)] == []
    assert [prompt[:30] for prompt in PASSED if is_stopped(home, prompt, shell)] == []


@pytest.mark.parametrize(
    ("file", "stopped"),
    [
        (".claude/commands/done.md", False),
        (".claude/skills/done/SKILL.md", False),
        ("a b/shop/.claude/skills/done/SKILL.md", False),
        ("a b/.claude/skills/done/SKILL.md", False),
        ("a b/shop/.claude/skills/other/SKILL.md", True),
        ("a b/shop/.claude/commands/done.md", True),  # The user's own command wins over a project's.
    ],
)
def test_command_that_may_have_work_for_the_model_goes_through(home, file, stopped):
    install(home, "--instant")
    append(home.path / file, b"Write a summary.\n")
    assert is_stopped(home, "/done", directory="a b/shop") == stopped


def test_command_file_that_the_user_wrote_or_removed_goes_through(home):
    mine = append(home.claude / "commands/done.md", b"Write a summary.\n")
    assert "not as `install` wrote it" in install(home, "--instant")
    assert not is_stopped(home, "/done")
    mine.unlink()
    assert not is_stopped(home, "/done")


def test_config_folder_with_an_odd_name_and_linked_skills(tmp_path):
    home = Home(tmp_path)
    (folder := home.path / "it's $my [config]").mkdir()
    (folder / "projects").mkdir()
    (home.path / "dotfiles").mkdir()
    (folder / "skills").symlink_to(home.path / "dotfiles")
    home.env["CLAUDE_CONFIG_DIR"] = str(folder)
    install(home, "--instant")
    assert is_stopped(home, "/done", plugin=f"{folder.name}/skills/donewatch-instant")


def test_later_installs_keep_it_and_follow_the_commands(home):
    assert len([line for line in install(home).splitlines() if "--instant" in line]) == 1
    assert not (home.claude / "skills").exists()
    install(home, "--instant")
    home.configure('commands = ["park"]')
    assert "--instant" not in install(home)
    assert (is_stopped(home, "/park"), is_stopped(home, "/done")) == (True, False)


@pytest.mark.parametrize("undo", [("install", "--no-service", "--no-instant"), ("uninstall",)], ids=" ".join)
def test_it_is_removed_and_the_users_skills_stay(home, undo):
    append(home.claude / "skills/mine/SKILL.md", b"Mine.")
    install(home, "--instant")
    home.cli(*undo)
    install(home)
    assert [path.name for path in (home.claude / "skills").iterdir()] == ["mine"]
    assert set(tree(home.claude)) == {"commands/done.md", "skills/mine/SKILL.md"}


def test_edited_script_is_kept_but_no_longer_runs(home):
    install(home, "--instant")
    append(home.path / PLUGIN / "instant.sh", b"# Mine.\n")
    assert "kept" in install(home, "--no-instant")
    install(home)
    assert list(tree(home.path / PLUGIN)) == ["instant.sh"]


def test_missing_script_blocks_no_prompt(home):
    install(home, "--instant")
    (home.path / PLUGIN / "instant.sh").unlink()
    assert not is_stopped(home, "/done")


def test_dry_run_changes_nothing(home):
    before = tree(home.path)
    assert "UserPromptSubmit" in install(home, "--instant", "--dry-run")
    assert tree(home.path) == before
    install(home, "--instant")
    before = tree(home.path)
    assert "would remove" in install(home, "--no-instant", "--dry-run")
    assert tree(home.path) == before
