"""The command that `restore` prints works as printed."""

import subprocess

import pytest

from donewatch.claude import resume
from donewatch.claude.resume import Directory, directory_of, project_folder_name
from tests.support import needs
from tests.support.records import append, marker, prompt, reply

LONG = "/".join(["long" * 20] * 3)
ODD_NAMES = [
    "a b",
    "it's",
    "🎉",
    "$(touch ran) `x` !",
    "two\nlines\n",
    "\x1b[2J%s\t1",
    "a\\\\b",
    "\u202e",
    LONG,
]


@pytest.fixture
def run(home):
    """Runs a command with a stand-in for `claude`. Gives its directory, config folder and arguments."""
    script = b'#!/bin/sh\nprintf "%s\\0" "$PWD" "${CLAUDE_CONFIG_DIR%/}" "$@"\n'
    append(home.path / "bin/claude", script).chmod(0o700)
    env = home.env | {"PATH": f"{home.path}/bin:{home.env['PATH']}"}

    def in_shell(command, shell="sh"):
        said = subprocess.check_output([shell, "-c", command], env=env, cwd=home.path)
        return said.decode().split("\0")[:-1]

    return in_shell


def restored(home, project, *records):
    said = home.cli("restore", append(home.path / "old/projects" / project / "abc1.jsonl", *records)).stdout
    return said, said.splitlines()[-1]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_any_directory_and_config_folder_in_any_shell(home, run, shell):
    needs.programs(shell, package=shell)
    for name in ODD_NAMES:
        (folder := home.path / name).mkdir(parents=True)
        command = resume.Resumption("abc1", folder, Directory(str(folder), exists=True)).shell_command()
        assert command.isprintable()
        assert run(command, shell) == [str(folder), str(folder), "--resume", "abc1"]
    assert not list(home.path.rglob("ran"))


def test_default_config_folder_is_reached_by_unsetting_the_shells_own(home, run):
    home.configure('roots = ["~/.claude"]')
    home.env["CLAUDE_CONFIG_DIR"] = str(home.path / "work")
    _, command = restored(home, "-shop", marker(cwd=None))
    assert run(f"export CLAUDE_CONFIG_DIR=work; {command}") == [str(home.path), "", "--resume", "abc1"]


@pytest.mark.parametrize("name", ["party 🎉", LONG, "two\nlines"])
def test_it_goes_to_the_directory_of_the_project_folder_and_not_of_the_marker(home, run, name):
    (inner := home.path / name / "inner").mkdir(parents=True)
    began = str(inner.parent)
    _, command = restored(home, project_folder_name(began), prompt(cwd=began), marker(cwd=str(inner)))
    assert run(command) == [began, "", "--resume", "abc1"]


@pytest.mark.parametrize("kind", [prompt, marker, reply])
def test_session_that_moved_goes_to_where_it_moved(home, run, kind):
    first, second = (home.path / LONG / name for name in ("first", "second"))
    first.mkdir(parents=True)
    second.mkdir()
    records = prompt(cwd=str(first)), kind(cwd=str(second))
    assert run(restored(home, project_folder_name(str(second)), *records)[1])[0] == str(second)


def test_session_whose_worktree_was_removed_goes_to_the_repository(home, run):
    (shop := home.path / "shop").mkdir()
    _, command = restored(home, project_folder_name(str(shop)), marker(cwd=f"{shop}/.claude/worktrees/x"))
    assert run(command)[0] == str(shop)


@pytest.mark.parametrize(
    "cwd", ["/no/such/shop", "Q:\\Users\\me\\shop", "\\\\server\\share\\shop", ".", None]
)
def test_directory_that_is_not_there_gives_no_cd(home, run, cwd):
    said, command = restored(home, project_folder_name(cwd or "x"), marker(cwd=cwd))
    assert run(command) == [str(home.path), "", "--resume", "abc1"]
    assert ("is gone" in said) == (cwd not in (".", None))


def test_windows_directory_is_looked_for_where_wsl_has_it():
    assert directory_of("C--Users-me-shop", ["C:\\Users\\me\\shop\\src"]).path == "/mnt/c/Users/me/shop"


def test_long_name_with_the_hash_of_another_client_version():
    cwd = f"/{LONG}/shop"
    assert directory_of(project_folder_name(cwd)[:201] + "otherhash", ["/tmp", cwd]).path == cwd


def test_real_client_names_its_project_folders_in_the_same_way(home, claude):
    claude.project = home.path / "é 🎉" / LONG
    claude.project.mkdir(parents=True)
    claude("hello")
    assert [folder.name for folder in home.root.iterdir()] == [project_folder_name(str(claude.project))]
