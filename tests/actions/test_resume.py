"""`resume`, with a script in the client's place. `tests/e2e/test_real_client.py` has the real one."""

import json
import shutil

import pytest

from tests.support.home import tree
from tests.support.records import append, prompt, tool_result

CLIENT = '#!/bin/sh\nprintf "%s\\n" "$(pwd -P)" "${CLAUDE_CONFIG_DIR-unset}" "$@"\nexit 7\n'


@pytest.fixture
def shop(home):
    home.configure('roots = ["~/.claude", "~/work"]', '[hooks.keep]\ntype = "archive"\npath = "kept"')
    for folder in ("my shop", "bin", "work/projects"):
        (home.path / folder).mkdir(parents=True)
    (home.path / "bin/claude").write_text(CLIENT)
    (home.path / "bin/claude").chmod(0o700)
    home.env["PATH"] = str(home.path / "bin")
    return str(home.path / "my shop")


def test_it_becomes_the_client_in_the_sessions_directory_with_the_arguments(home, shop):
    path = home.write(prompt(cwd=shop))
    said = home.cli("resume", path.stem[:8], "--", "--model", "a b", code=7).stdout
    assert said.splitlines() == [shop, "unset", "--resume", path.stem, "--model", "a b"]


def test_a_session_of_another_root_gets_that_config_folder(home, shop):
    append(home.path / "work/projects/-p/abc1.jsonl", prompt(cwd=shop))
    assert home.cli("resume", "abc1", code=7).stdout.splitlines()[1] == str(home.path / "work")


def test_a_session_of_the_default_root_gets_no_config_folder(home, shop):
    home.env["CLAUDE_CONFIG_DIR"] = str(home.path / "work")
    assert home.cli("resume", home.write(prompt(cwd=shop)).stem, code=7).stdout.splitlines()[1] == "unset"


def test_an_archived_session_is_restored_first(home, shop):
    path = home.write(prompt(cwd=shop))
    home.cli("mark", path.stem)
    home.cli("replay", path.stem, "--hook", "keep")
    before = tree(home.root)
    shutil.rmtree(path.parent)
    done = home.cli("resume", path.stem, code=7)
    assert (tree(home.root), done.stdout.splitlines()[0], "restored" in done.stderr) == (before, shop, True)


def test_an_archived_session_of_no_known_root_gets_the_command_that_chooses_one(home, shop):
    append(home.path / "kept/projects/-p/abc1.jsonl", prompt(cwd=shop))
    assert "`donewatch restore abc1 --root DIR`" in home.cli("resume", "abc1", code=1).stderr


def test_a_session_whose_directory_is_gone_resumes_here_and_says_so(home, shop):
    done = home.cli("resume", home.write(prompt(cwd="/gone/shop")).stem, code=7)
    assert (done.stdout.splitlines()[0], "/gone/shop" in done.stderr) == (str(home.path), True)


def test_an_open_session_is_refused(home, shop):
    with home.client_holding(path := home.write(prompt(cwd=shop))):
        done = home.cli("resume", path.stem, code=1)
    assert (done.stdout, "open in Claude Code" in done.stderr) == ("", True)


def test_without_the_client_it_prints_the_command(home, shop):
    (home.path / "bin/claude").unlink()
    path = home.write(prompt(cwd=shop))
    said = home.cli("resume", path.stem, "--", "a b", code=1).stdout
    assert said == f"cd '{shop}' && claude --resume {path.stem} 'a b'\n"


def test_the_model_is_told_where_tool_output_lies_that_was_saved_under_another_home(home, shop):
    path = home.session()
    saved = append(path.with_suffix("") / "tool-results/b1.txt", b"output")
    append(path, prompt(cwd=shop), tool_result(f"Full output saved to: {saved}\n\nPreview"))
    assert home.cli("resume", path.stem, code=7).stdout.splitlines()[2:] == ["--resume", path.stem]
    path.write_bytes(before := path.read_bytes().replace(bytes(home.claude), b"/Users/me/.claude"))
    flag, hint = home.cli("resume", path.stem, code=7).stdout.splitlines()[4:]
    assert (flag, str(saved.parent) in hint, path.read_bytes()) == ("--settings", True, before)


@pytest.fixture
def moved(home, shop):
    path = home.write(prompt(cwd=shop), tool_result("Full output saved to: /gone/tool-results/b1.txt"))
    append(path.with_suffix("") / "tool-results/b1.txt", b"output")
    return path


OWN = json.dumps({"model": "haiku", "hooks": {"SessionStart": [{"hooks": []}], "Stop": []}})


@pytest.mark.parametrize(
    "given", [["--settings", OWN], [f"--settings={OWN}"], ["--settings", "{}", "--settings", OWN]]
)
def test_the_hint_joins_the_settings_that_the_client_takes(home, moved, given):
    *_, flag, value, last = home.cli("resume", moved.stem, "--", *given, "-c", code=7).stdout.splitlines()
    settings = json.loads(value)
    hint = settings["hooks"]["SessionStart"].pop()
    assert (flag, settings, last) == ("--settings", json.loads(OWN), "-c")
    assert str(moved.with_suffix("")) in hint["hooks"][0]["command"]


def test_a_file_of_settings_stays_off_the_command_line_and_the_user_gets_the_hint(home, moved):
    file = append(home.path / "own.json", b'{"env": {"KEY": "secret"}}')
    done = home.cli("resume", moved.stem, "--", "--settings", file, code=7)
    assert done.stdout.splitlines()[2:] == ["--resume", moved.stem, "--settings", str(file)]
    assert str(moved.with_suffix("") / "tool-results") in done.stderr


def test_a_prompt_is_not_taken_for_settings(home, moved):
    said = home.cli("resume", moved.stem, "--", "--", "--settings=x", code=7).stdout.splitlines()
    assert (said[4], "tool-results" in said[5], said[6:]) == ("--settings", True, ["--", "--settings=x"])
