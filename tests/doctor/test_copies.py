"""`doctor` counts what is on the disks."""

import os
import re
import shutil
import time

import pytest

from tests.support.records import ago, append, evict, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\nstates = ["done", "unmarked"]'


def findings(home, level):
    said = home.cli("doctor", code=None).stdout
    return " ".join(re.findall(rf"(?m)^{level} +archive: (.*(?:\n +.*)?)", said))


@pytest.fixture
def copied(home):
    """Two sessions with a side file each, which Claude Code has deleted since their copy."""
    home.configure("settle_seconds = 0", KEEP)
    paths = [home.write(prompt(), marker(), reply()) for _ in range(2)]
    for path in paths:
        append(path.with_suffix("") / "out.txt", b"side")
    home.once()
    shutil.rmtree(paths[0].parent)
    return [home.path / "kept" / path.relative_to(home.claude) for path in paths]


def test_the_fix_for_sessions_without_a_copy_clears_the_problem(home):
    home.configure('exclude = ["/secret"]', KEEP)
    lacking, forgotten, _ = (home.write(prompt(cwd=cwd), reply()) for cwd in ("/shop", "/shop", "/secret"))
    home.cli("forget", forgotten.stem, "--yes")
    assert f"no whole copy of 1 session: {lacking.stem[:8]}" in findings(home, "problem")
    home.cli(*findings(home, "problem").partition("run: donewatch")[2].split())
    assert (findings(home, "problem"), findings(home, "ok")) == ("", "1 session is kept")
    append(lacking, reply())
    assert "no whole copy" in findings(home, "problem")
    with home.client_holding(lacking):
        assert (findings(home, "problem"), "1 session in use" in findings(home, "note")) == ("", True)


@pytest.mark.parametrize("loss", ["all", "the end", "a side file", "a side file's end", "an earlier branch"])
def test_a_copy_that_is_lost_is_named_until_the_session_is_forgotten(home, copied, loss):
    lost, safe = copied
    assert (findings(home, "problem"), findings(home, "ok")) == ("", "2 sessions are kept")
    if "end" in loss:
        os.truncate(lost if loss == "the end" else lost.with_suffix("") / "out.txt", 1)
    elif loss == "an earlier branch":
        append(home.root / lost.parent.name / lost.name, prompt("longer " * 999), marker(), reply())
        home.once()
        lost.with_suffix(".1.jsonl").unlink()
    else:
        (lost if loss == "all" else lost.with_suffix("") / "out.txt").unlink()
    assert (lost.stem[:8] in findings(home, "problem"), safe.stem[:8] in findings(home, "problem")) == (
        True,
        False,
    )
    home.cli("forget", lost.stem[:8], "--yes")
    assert findings(home, "problem") == ""


def test_an_archive_that_is_gone_is_one_problem_and_no_session_counts_as_lost(home, copied):
    (home.path / "kept").rename(home.path / "away")
    assert ("is gone" in findings(home, "problem"), "were copied" in findings(home, "problem")) == (
        True,
        False,
    )


def test_a_former_archive_is_named_with_the_command_that_copies_it_over(home, copied):
    home.configure(hooks=KEEP.replace("kept", "new"))
    assert "hook keep has no whole copy of 2 sessions" in findings(home, "problem")
    assert "no hook writes to ~/kept any more" in findings(home, "note")
    home.cli(*findings(home, "problem").partition("run: donewatch")[2].split())
    assert "have every one" in findings(home, "note")
    shutil.rmtree(home.path / "kept")
    assert (findings(home, "problem"), findings(home, "ok")) == ("", "2 sessions are kept")


def test_a_former_archive_that_is_absent_is_no_problem_but_forget_mentions_it(home, copied):
    home.configure(hooks=KEEP.replace("kept", "new"))
    (home.path / "kept").rename(home.path / "shelf")
    assert findings(home, "problem") == ""
    assert "former archive ~/kept" in home.cli("forget", copied[0].stem, "--yes").stdout


def test_it_says_how_many_sessions_no_hook_takes_and_when_the_first_is_deleted(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"')
    home.write(prompt())
    os.utime(home.write(prompt()), (time.time() - 20 * 86400,) * 2)
    home.env["TZ"] = "UTC"
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 10 * 86400))
    assert f"no hook archives 2 live sessions. Claude Code deletes the first on {day}" in findings(
        home, "note"
    )


def test_a_stub_in_the_new_archive_does_not_pass_for_the_former_ones_copy(home, copied):
    home.configure(hooks=KEEP.replace("kept", "new"))
    home.cli("replay", "--all", "--hook", "keep")
    os.truncate(home.path / "new" / copied[0].relative_to(home.path / "kept"), 10)
    assert "lack all or a part of 1" in findings(home, "note")


def test_each_file_of_a_session_that_lies_in_two_project_folders_must_be_kept(home):
    home.configure("settle_seconds = 0", KEEP)
    path = home.write(prompt("one"))
    home.once()
    append(home.root / "-other" / path.name, prompt("two", timestamp=ago(900)))
    assert "no whole copy of 1 session" in findings(home, "problem")
    append(home.root / "-third" / path.name, prompt("three"))
    home.once()
    assert (findings(home, "problem"), len(list(home.path.glob("kept/projects/*/*")))) == ("", 3)


def test_a_loss_is_noticed_in_an_archive_that_was_moved(home, copied):
    (home.path / "kept").rename(home.path / "new")
    home.configure(hooks=KEEP.replace("kept", "new"))
    home.once()
    (home.path / "new" / copied[0].relative_to(home.path / "kept")).unlink()
    assert copied[0].stem[:8] in findings(home, "problem")


def test_an_empty_copy_does_not_count_as_kept_even_without_the_database(home, copied):
    os.truncate(copied[0], 0)
    shutil.rmtree(home.state)
    assert findings(home, "ok") == "1 session is kept"


@pytest.mark.parametrize("trouble", ["unplugged", "an evicted transcript", "an evicted side file"])
def test_trouble_with_one_archive_does_not_hide_a_loss_in_another(home, trouble):
    home.configure("settle_seconds = 0", KEEP + '\n[hooks.second]\ntype = "archive"\npath = "second"')
    live = home.write(prompt(), marker(), reply())
    append(live.with_suffix("") / "out.txt", b"side")
    home.once()
    shutil.rmtree(live.parent)
    first, second = (home.path / name / live.relative_to(home.claude) for name in ("kept", "second"))
    (first.with_suffix("") / "out.txt").unlink()
    if trouble == "unplugged":
        (home.path / "second").rename(home.path / "away")
    else:
        evict(second if "transcript" in trouble else second.with_suffix("") / "out.txt")
    said = findings(home, "problem")
    assert (re.findall(r"hook (\w+) no longer has", said), "is gone" in said or "evicted" in said) == (
        ["keep"],
        True,
    )


@pytest.mark.parametrize("is_still_taken", [True, False])
def test_each_archive_is_judged_by_itself(home, copied, is_still_taken):
    second = KEEP.replace("keep", "second").replace("kept", "second")
    home.configure(hooks=f"{KEEP}\n{second}")
    home.once()
    assert findings(home, "problem") == ""
    shutil.rmtree(home.path / "second/projects/-home-me-shop")
    home.configure(hooks=f"{KEEP}\n{second}\n" + ("" if is_still_taken else 'tags = ["other"]'))
    assert ("hook second" in findings(home, "problem"), "hook keep" in findings(home, "problem")) == (
        True,
        False,
    )


def test_a_forgotten_copy_that_turns_up_is_named_with_the_command_that_removes_it(home, copied):
    data = copied[0].read_bytes()
    home.cli("forget", copied[0].stem, "--yes")
    append(copied[0], data)
    assert findings(home, "ok") == "1 session is kept"
    home.cli(*findings(home, "problem").partition("run: donewatch")[2].split(), "--yes")
    assert (findings(home, "problem"), copied[0].exists()) == ("", False)
