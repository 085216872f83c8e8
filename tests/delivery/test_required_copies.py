"""The exceptions to the rule that a closed script needs every copy, and disks that are slow or hang."""

import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from donewatch.config import chains
from donewatch.delivery import required_copies
from donewatch.hooks.archive import ArchiveHook
from donewatch.hooks.shell import ShellHook
from donewatch.state.deliveries import Delivery
from donewatch.state.store import Store
from tests.support.home import shell_hook, tree, until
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
    append(path, marker(), reply())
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


# Each call that names a path in the archive then blocks, as on a share whose server is gone.
HANGING = """
import os, time
def hanging(call):
    def wrapped(path, *more, **keys):
        while "/kept" in str(path) and os.access(os.environ["HOME"] + "/hang", os.F_OK):
            time.sleep(0.05)
        return call(path, *more, **keys)
    return wrapped
for name in ("stat", "lstat", "open", "scandir", "listdir"):
    setattr(os, name, hanging(getattr(os, name)))
"""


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


class Disk(ArchiveHook, frozen=True, kw_only=True):
    answers: list

    def has_current_copy(self, transcript, state, abort):
        return self.answers.pop(0)()


def missing(checks, transcript, hooks):
    script = Delivery._make([1, "remove", *[None] * (len(Delivery._fields) - 2)])
    answers = iter(lambda: checks.missing_copies(script, transcript, hooks), None)
    return until(lambda: isinstance(answer := next(answers), list) and [answer])[0]


def test_session_that_grows_while_its_copy_is_checked_needs_a_new_one(home):
    path = home.write(marker())
    hooks = {"keep": Disk(answers=[lambda: append(path, title("late"))])}
    assert missing(required_copies.DiskChecks(Path(), None), path, hooks) == ["keep"]


def test_disk_is_asked_again_if_another_was_slow(home, monkeypatch):
    monkeypatch.setattr(required_copies, "_QUICK_SECONDS", 0)
    unplugged = []

    def slow():
        time.sleep(0.05)
        unplugged.append(True)
        return True

    hooks = {"gone": Disk(answers=[lambda: len(unplugged) < 2] * 2), "slow": Disk(answers=[slow] * 2)}
    assert missing(required_copies.DiskChecks(Path(), None), home.write(marker()), hooks) == ["gone"]
