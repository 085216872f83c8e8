"""The exceptions to the rule that a closed script needs every copy, and disks that are slow or hang."""

import shutil
from contextlib import closing

import pytest

from donewatch.config import chains
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.shell import ShellHook
from donewatch.state.store import Store
from tests.support.home import HANGING, shell_hook, tree, until
from tests.support.records import append, lines, marker, prompt, reply, title

QUICK = "settle_seconds = 0"
KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'
REMOVE = shell_hook("remove", 'test -e ~/go && rm "$DONEWATCH_TRANSCRIPT"', on="closed")


def script_has_failed_once(home, hooks):
    """The session is closed and copied, and `retry` will now make the script delete it."""
    home.configure(QUICK, hooks + REMOVE, on="reopened")
    home.once()
    path = home.write(prompt(), marker(), reply())
    home.once(code=1)
    (home.path / "go").touch()
    return path


def test_hook_that_is_added_later_makes_its_copy_first_whatever_its_events(home):
    path = script_has_failed_once(home, "")
    whole = path.read_bytes()
    home.configure(QUICK, f'{KEEP}on = "reopened"\n{REMOVE}', on="reopened")
    home.cli("retry")
    assert (path.exists(), list(tree(home.path / "kept").values())) == (False, [whole])


def test_archive_that_has_gone_is_waited_for_until_its_copy_is_discarded(home):
    path = script_has_failed_once(home, KEEP)
    shutil.rmtree(home.path / "kept")
    home.cli("retry", code=1)
    assert path.exists()
    assert "plug its disk in" in home.cli("status", code=3).stdout
    home.cli("retry", "--discard", "--hook", "keep")
    home.once()
    assert not path.exists()


def test_copy_that_was_discarded_for_an_earlier_marker_is_required_again(home):
    home.configure(QUICK, f'{KEEP}on = "done"\n')
    home.once()
    (home.path / "kept").touch()
    path = home.write(marker(), reply())
    home.once(code=1)
    home.cli("retry", "--discard", "--hook", "keep")
    home.configure(QUICK, f'{KEEP}on = "failed"\n{REMOVE}', on="reopened")
    (home.path / "go").touch()
    append(path, marker("again"), reply())
    home.once(code=1)
    assert path.exists()


@pytest.mark.parametrize("change", ["edited", "moved"])
def test_note_that_the_user_has_taken_over_counts_as_a_copy(home, change):
    path = script_has_failed_once(home, NOTES)
    (note,) = (home.path / "vault").iterdir()
    if change == "edited":
        note.write_text(note.read_text().replace('"', "") + "mine")
    else:
        (note.parent / "filed").mkdir()
        note.rename(note.parent / "filed/login.md")
    before = tree(note.parent)
    home.cli("retry")
    assert (path.exists(), tree(note.parent)) == (False, before)


def test_edited_note_of_less_than_the_whole_transcript_does_not_count(home):
    path = script_has_failed_once(home, NOTES)
    (note,) = (home.path / "vault").iterdir()
    append(note, b"mine")
    append(path, reply("a late reply"))
    home.cli("retry")
    assert [b"a late reply" in text for text in tree(note.parent).values()].count(True) == 1
    assert not path.exists()


def test_copy_whose_own_after_is_not_met_skips_the_script(home):
    path = script_has_failed_once(home, "")
    scan = shell_hook("scan", "true", on="settled", tags=["never"])
    home.configure(QUICK, f'{scan}{KEEP}on = "settled"\nafter = ["scan"]\n{REMOVE}', on="reopened")
    home.cli("retry")
    assert (path.exists(), (home.path / "kept").exists()) == (True, False)
    assert "hook keep has made no copy" in home.cli("history").stdout


def test_copy_that_waits_for_the_script_is_not_waited_for(home):
    script = shell_hook("tidy", "touch ~/ran", on=["settled", "closed"], states=["unmarked"])
    keep = f'{KEEP}on = "settled"\nstates = ["unmarked"]\nafter = ["tidy"]\n'
    home.configure(QUICK, script + keep, on="reopened")
    home.once()
    path = home.write(prompt(), reply())
    home.once()
    assert ((home.path / "ran").exists(), home.status()["waiting"]) == (True, [])
    assert list(tree(home.path / "kept").values()) == [path.read_bytes()]


def test_script_waits_for_a_copy_that_waits_for_a_script_further_down(home):
    path = script_has_failed_once(home, "")
    whole, prepare = path.read_bytes(), shell_hook("prepare", "true", on=["settled", "closed"])
    home.configure(QUICK, f'{REMOVE}{prepare}{KEEP}on = "settled"\nafter = ["prepare"]\n', on="reopened")
    home.cli("retry")
    assert path.exists()
    append(path, again := marker("again"), last := reply())
    home.once()
    assert (path.exists(), list(tree(home.path / "kept").values())) == (False, [whole + lines(again, last)])


def test_new_copy_that_comes_after_a_renamed_one_is_made(home):
    path = script_has_failed_once(home, KEEP)
    home.configure(QUICK, f'{KEEP.replace("keep", "new")}{NOTES}after = ["new"]\n{REMOVE}', on="reopened")
    home.cli("retry")
    assert (path.exists(), len(tree(home.path / "vault"))) == (False, 1)


def test_copy_that_was_skipped_for_a_missing_file_and_then_by_its_after_skips_the_script(home):
    path = script_has_failed_once(home, f'{KEEP}on = "settled"\n')
    with closing(Store.open(home.state)) as store, store.transaction():
        store.db.execute("UPDATE attempts SET result = 'skipped', detail = 'gone' WHERE result = 'ok'")
        store.db.execute("UPDATE deliveries SET state = 'skipped', reason = 'gone' WHERE hook = 'keep'")
    append(path, title("late"))
    scan = shell_hook("scan", "true", on="settled", tags=["never"])
    home.configure(QUICK, f'{scan}{KEEP}on = "settled"\nafter = ["scan"]\n{REMOVE}', on="reopened")
    home.cli("retry")
    assert (path.exists(), home.status()["waiting"]) == (True, [])


def test_failed_copy_that_a_later_one_has_made_up_for_holds_nothing_back(home):
    home.configure(QUICK, f"{KEEP}retries = 0\n{REMOVE}", on="reopened")
    home.once()
    (home.path / "go").touch()
    (home.path / "kept").touch()
    with home.client_holding(path := home.session()):
        append(path, marker(), reply())
        home.once(code=1)
    (home.path / "kept").unlink()
    home.once()
    assert (path.exists(), len(tree(home.path / "kept"))) == (False, 1)


def test_update_for_a_disk_that_the_session_does_not_need_holds_nothing_back(home):
    path = script_has_failed_once(home, f'{KEEP}tags = ["work"]\n')
    append(path, marker("#work"), prompt(), reply())
    home.once()
    shutil.rmtree(home.path / "kept")
    append(path, reply())
    home.once(code=1)
    assert [delivery["event"]["trigger"] for delivery in home.status()["waiting"]] == ["update"]
    append(path, marker("#play"), reply())
    home.once(code=None)
    assert not path.exists()


@pytest.mark.parametrize("how", ["emptied", "in the trash"])
def test_note_that_was_thrown_away_is_made_again(home, how):
    path = script_has_failed_once(home, NOTES)
    (note,) = (home.path / "vault").iterdir()
    if how == "emptied":
        note.write_text(note.read_text().partition("checksum")[0])
    else:
        (note.parent / ".trash").mkdir()
        note.rename(note.parent / ".trash" / note.name)
    home.cli("retry")
    assert (path.exists(), sum("redirect" in n.read_text() for n in note.parent.glob("*.md"))) == (False, 1)


def test_forget_leaves_what_a_link_in_the_side_folder_leads_to(home):
    path = script_has_failed_once(home, KEEP)
    (copy,) = (home.path / "kept").glob("*/*/*.jsonl")
    only = append(copy.with_suffix("") / "subagents/agent-1.jsonl", b"the only bytes")
    path.with_suffix("").mkdir()
    (path.with_suffix("") / "subagents").symlink_to(only.parent)
    home.cli("forget", path.stem, "--yes")
    assert (only.exists(), copy.exists()) == (True, False)


def test_two_copies_that_wait_for_a_script_each_leave_no_cycle():
    hooks = {name: ShellHook(command="true", on=("settled", "closed"), after=()) for name in "ab"}
    hooks |= {f"after {name}": ArchiveHook(on="settled", after=(name,)) for name in "ab"}
    assert chains.copies_behind(hooks) == {"a": {"after a"}, "b": {"after a", "after b"}}


@pytest.mark.parametrize("link", ["project folder", "symlink", "hard link", "mount"])
def test_transcript_itself_is_no_copy_and_forget_leaves_it(home, link, request):
    home.configure(QUICK, KEEP + REMOVE, on="reopened")
    home.once()
    (home.path / "go").touch()
    copy = append(home.path / "kept/projects/-shop/abc.jsonl", marker(), reply())
    live = home.root / "-shop/abc.jsonl"
    if link == "project folder":
        live.parent.symlink_to(copy.parent)
    else:
        live.parent.mkdir()
    if link == "mount":
        request.getfixturevalue("namespace")(f"mount --bind {copy.parent} {live.parent}")
    elif link != "project folder":
        live.symlink_to(copy) if link == "symlink" else live.hardlink_to(copy)
    home.once(code=1)
    assert "is no copy" in home.cli("status", code=3).stdout
    home.cli("forget", copy, "--yes", code=1)
    assert "which is no copy" in home.cli("forget", "abc", "--yes").stdout
    assert copy.exists()
    assert [row["session_id"] for row in home.json("list")] == ["abc"]


def test_disk_that_hangs_holds_up_no_other_session_and_no_status(home):
    stuck = script_has_failed_once(home, f'{KEEP}directories = ["/home/me/shop"]\n')
    home.patch(HANGING)
    (home.path / "hang").touch()
    home.start()
    with home.in_background("retry"):
        until(lambda: "waits for the disk of hook keep" in home.cli("status", code=None).stdout)
        other = home.write(marker(cwd="/home/me/blog"), reply(cwd="/home/me/blog"))
        until(lambda: not other.exists())
        assert stuck.exists()
        (home.path / "hang").unlink()
        until(lambda: not stuck.exists())


GROWS_ONCE_COMPARED = """
import os
from donewatch.delivery.required_copies import DiskChecks
real = DiskChecks._compare
def compare(self, transcript, hooks):
    answer = real(self, transcript, hooks)
    with open(transcript, "r+") as file:
        if "A late title" not in file.read():
            file.write('{"type":"ai-title","aiTitle":"A late title"}\\n')
    return answer
DiskChecks._compare = compare
"""


def test_session_that_grows_while_its_copy_is_checked_needs_a_new_one(home):
    path = script_has_failed_once(home, KEEP)
    home.patch(GROWS_ONCE_COMPARED)
    home.cli("retry")
    assert not path.exists()
    assert [b"A late title" in copy for copy in tree(home.path / "kept").values()] == [True]


def test_script_also_waits_for_the_branch_that_only_another_archive_has(home):
    path = script_has_failed_once(home, KEEP)
    append(home.default_archive / path.relative_to(home.claude), branch := lines(prompt("another branch")))
    home.cli("retry")
    assert (path.exists(), branch in tree(home.path / "kept").values()) == (False, True)


def test_script_is_skipped_if_another_file_of_the_session_is_excluded(home):
    path = script_has_failed_once(home, "")
    append(home.default_archive / path.relative_to(home.claude), prompt(cwd="/secret"))
    home.configure(f'{QUICK}\nexclude = ["/secret"]', KEEP + REMOVE, on="reopened")
    home.cli("retry")
    assert (path.exists(), tree(home.path / "kept"), home.status()["waiting"]) == (True, {}, [])
