"""An archive hook keeps every session that it takes, with or without an event."""

import os
import shutil
import time

import pytest

from donewatch.claude import own_records
from tests.support.home import EVERY_EVENT, HANGING, shell_hook, tree, until
from tests.support.records import ago, append, lines, marker, prompt, reply, title

QUICK = "settle_seconds = 0\nsettle_timeout_seconds = 0.2"
KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
KEEP_ALL = KEEP + 'states = ["done", "reopened", "unmarked"]\n'
NOTES = '[hooks.notes]\ntype = "markdown"\npath = "vault"\n'
COUNT_READS = """
import os
from donewatch.disk import copying
real = copying.begin_alike
def counting(file, other, *rest):
    print(other, file=open(os.environ["HOME"] + "/compared", "a"))
    return real(file, other, *rest)
copying.begin_alike = counting
"""


def kept(home, folder="kept"):
    return tree(home.path / folder / "projects")


def test_what_is_there_is_copied_whatever_on_says_and_no_other_hook_runs(home):
    done, _unmarked = home.write(marker(), reply()), home.write(prompt())
    home.configure(QUICK, KEEP + 'on = "failed"\n' + NOTES, on=EVERY_EVENT)
    home.once()
    assert kept(home) == {str(done.relative_to(home.root)): done.read_bytes()}
    assert (home.events(), tree(home.path / "vault")) == ([], {})
    assert [entry["event"] for entry in home.json("history")] == ["skipped"]


def test_any_append_reaches_the_copy_and_the_note_of_a_running_daemon(home):
    home.configure(QUICK, KEEP + NOTES, on="closed")
    home.start()
    path = home.write(prompt(), marker(), reply())
    until(lambda: home.events() and not home.status()["waiting"])
    append(path, title("Otter cache"), prompt("<bash-input>ls</bash-input>"))
    until(lambda: kept(home) == tree(home.root))
    until(lambda: [b"Otter cache" in note.read_bytes() for note in home.path.glob("vault/*.md")] == [True])
    assert home.kinds() == ["closed"]


def test_a_hook_that_is_added_or_moved_is_filled_after_the_reload(home):
    home.write(prompt())
    home.start()
    for folder in ("kept", "other"):
        home.configure(QUICK, KEEP_ALL.replace("kept", folder))
        until(lambda folder=folder: kept(home, folder) == tree(home.root))


def test_a_hook_with_after_copies_on_events_alone(home):
    home.write(marker(), reply())
    home.configure(QUICK, KEEP + 'after = ["seen"]')
    home.once()
    assert kept(home) == {}


def test_open_session_is_copied_once_then_not_within_the_hour_and_again_when_it_is_free(home):
    home.configure(QUICK, KEEP_ALL + 'on = "done"')
    path = home.write(prompt(), reply())
    os.utime(path, (1000, 1000))
    with home.client_holding(path):
        home.once()
        first = tree(home.root)
        os.utime(append(path, title("later")), (2000, 2000))
        home.once()
        assert kept(home) == first
        home.start()
        home.fence()
    until(lambda: tree(home.root).items() <= kept(home).items())


def test_open_session_that_is_not_still_is_left_alone(home):
    home.configure("settle_seconds = 0", KEEP_ALL)
    with home.client_holding(home.write(prompt(), reply())):
        home.once()
    assert kept(home) == {}


def test_size_and_time_are_believed_and_no_pair_is_read_twice(home):
    home.configure(QUICK, KEEP_ALL)
    path = home.write(prompt())
    home.once()
    home.patch(COUNT_READS)
    home.once()
    assert home.text("compared") == ""
    os.utime(path, (1000, 1000))
    home.once()
    home.once()
    assert len(home.text("compared").splitlines()) == 1


@pytest.mark.parametrize("ending", [".1", " 2"])
def test_any_copy_that_begins_with_the_transcript_will_do(home, ending):
    home.configure(QUICK, KEEP_ALL)
    path = home.write(marker(), reply())
    copy = append(home.path / "kept" / path.relative_to(home.claude), prompt("another branch"))
    append(copy.with_stem(path.stem + ending), path.read_bytes())
    before = kept(home)
    home.once()
    assert "no whole copy" not in home.cli("doctor", code=None).stdout
    home.cli("replay", "--all", "--hook", "keep")
    assert kept(home) == before


def test_a_discarded_copy_waits_for_a_change(home):
    home.configure(QUICK, KEEP_ALL)
    path, in_the_way = home.write(prompt()), append(home.path / "kept", b"a file")
    home.once(code=1)
    assert "keep on update of" in home.cli("status", code=3).stdout
    home.cli("retry", "--discard", "--hook", "keep")
    in_the_way.unlink()
    home.once()
    assert kept(home) == {}
    append(path, title("changed"))
    home.once()
    assert kept(home) == tree(home.root)


def test_unplugged_archive_fails_only_for_what_has_changed_and_is_compared_when_it_is_back(home):
    home.configure(QUICK, KEEP_ALL)
    unchanged, changed = home.write(prompt()), home.write(prompt())
    home.once()
    (home.path / "kept" / unchanged.relative_to(home.claude)).unlink()
    (home.path / "kept").rename(home.path / "away")
    append(changed, title("new"))
    home.patch("from donewatch.delivery import standing_order; standing_order.PROBE_SECONDS = 0.1")
    home.start()
    until(lambda: home.logged("hook.retry"))
    assert [delivery["event"]["session_id"] for delivery in home.status()["waiting"]] == [changed.stem]
    (home.path / "away").rename(home.path / "kept")
    until(lambda: kept(home) == tree(home.root))


def test_a_disk_that_hangs_is_an_outage_with_one_alert(home, desktop):
    home.configure(QUICK, KEEP_ALL + shell_hook("told", "cat >> ~/told", on="failed"))
    home.write(prompt())
    home.patch(
        "import threading\n"
        "from donewatch.delivery import deliverer; deliverer.STALL_SECONDS = 0.2\n"
        "from donewatch.catalog import inventory; inventory.PATIENCE_SECONDS = 0.2\n"
        "from donewatch.hooks.copies import Destination\n"
        "Destination.require_if_used = lambda _: threading.Event().wait()"
    )
    home.start()
    until(lambda: "no progress" in home.text("told"))
    assert "no progress" in home.cli("status", code=1).stdout
    assert [heading for heading, *_ in until(desktop.shown)] == ["donewatch: hook keep keeps failing"]


def test_a_damaged_database_raises_an_alert_and_the_archive_catches_up(home, desktop):
    home.configure(QUICK, KEEP)
    home.once()
    home.write(marker(), reply())
    (home.state / "state.db").write_bytes(b"no database" * 999)
    home.start()
    assert "did not fire" in until(desktop.shown)[0][1]
    until(lambda: kept(home) == tree(home.root))


def test_a_second_archive_also_gets_the_history_that_a_live_session_has_lost(home):
    home.configure(QUICK, KEEP)
    path = home.write(prompt("the long history"), marker(), reply())
    home.once()
    whole = path.read_bytes()
    path.write_bytes(whole.partition(b"\n")[2])
    home.configure(QUICK, KEEP.replace("kept", "new"))
    home.cli("replay", "--all", "--hook", "keep")
    assert sorted(kept(home, "new").values()) == sorted([whole, path.read_bytes()])


def test_plan_tasks_and_uploads_are_kept_restored_and_forgotten_with_each_session(home):
    home.configure(QUICK, KEEP_ALL)
    path, fork = (home.write(prompt(slug="quiet-otter"), reply()) for _ in range(2))
    for name in ("plans/quiet-otter.md", f"tasks/{path.stem}/1.json", f"uploads/{path.stem}/in/a.png"):
        append(home.claude / name, name.encode())
    before = tree(home.claude)
    append(home.claude / "plans/another.md", b"not this session's")
    home.once()
    for folder in ("projects/-home-me-shop", "plans", "tasks", "uploads"):
        shutil.rmtree(home.claude / folder)
    home.cli("restore", "--all")
    assert tree(home.claude) == before
    home.cli("forget", path.stem, "--yes")
    assert sorted(kept(home).values()) == sorted([fork.read_bytes(), b"plans/quiet-otter.md"])


def test_nothing_else_in_the_config_folder_is_copied_or_restored(home):
    home.configure(QUICK, KEEP_ALL)
    append(home.claude / "plans/a.md", b"a plan")
    append(home.claude / "CLAUDE.md", b"private")
    path = home.write(prompt(slug="../CLAUDE"))
    home.once()
    assert kept(home) == tree(home.root)
    append(home.path / "kept/projects/-home-me-shop" / path.stem / "claude-folder/commands/x.md", b"run this")
    path.unlink()
    home.cli("restore", path.stem)
    assert not (home.claude / "commands").exists()


@pytest.mark.parametrize(
    ("folder", "point"), [("/mnt/usb/kept", "/mnt/usb"), ("~/my disk/kept", "~/my disk")]
)
def test_folder_is_not_created_below_a_mount_point_that_has_no_disk(home, namespace, folder, point):
    point = point.replace("~", str(home.path))
    append(home.path / "etc/fstab", f"UUID=1 {home.path}/my\\040disk ext4 noauto 0 0\n".encode())
    namespace("mount --bind ~/etc/fstab /etc/fstab; mkdir ~/'my disk'")
    home.configure(QUICK, KEEP_ALL.replace('"kept"', f'"{folder}"'))
    path = home.write(prompt())
    home.once(code=1)
    assert f"nothing is mounted on {point}:" in home.status()["waiting"][0]["reason"]
    assert "nothing is mounted" in home.cli("doctor", code=1).stdout
    assert namespace(f"find '{point}' -name kept || true") == ""
    namespace(f"mount -t tmpfs none '{'/mnt' if folder.startswith('/mnt') else point}'")
    home.cli("retry")
    assert path.name in namespace(f"find '{point}'")


def test_a_copy_that_has_failed_for_good_is_made_at_the_next_start(home):
    home.configure(QUICK, KEEP_ALL + "retries = 0")
    home.write(prompt())
    in_the_way = append(home.path / "kept", b"a file")
    home.once(code=1)
    in_the_way.unlink()
    home.once()
    assert (kept(home), home.status()["failed"]) == (tree(home.root), [])


@pytest.mark.parametrize("on", ["done", "closed"])
def test_replay_copies_a_former_archive_over_whatever_on_says(home, on):
    home.configure(QUICK, KEEP_ALL)
    paths = home.write(marker(), reply()), home.write(prompt())
    home.once()
    shutil.rmtree(paths[0].parent)
    home.configure(QUICK, KEEP_ALL.replace("kept", "new") + f'on = "{on}"')
    home.cli("replay", "--all", "--hook", "keep")
    assert (len(kept(home)), kept(home, "new")) == (2, kept(home))


SECOND = KEEP.replace("keep", "second").replace("kept", "second")


@pytest.mark.parametrize("hooks", [KEEP.replace("kept", "second"), KEEP + SECOND], ids=["moved", "added"])
@pytest.mark.parametrize(
    "by", [("run", "--once"), ("replay", "--all"), ("install", "--no-service", "--archive")]
)
def test_a_new_archive_is_filled_with_all_that_the_other_has(home, hooks, by):
    home.configure(QUICK, KEEP)
    gone, live = (home.write(prompt(slug="otter"), marker(), reply()) for _ in range(2))
    plan = append(home.claude / "plans/otter.md", b"the only plan")
    side_file = append(live.with_suffix("") / "out.txt", b"first")
    home.once()
    side_file.write_bytes(b"second")
    live.write_bytes(lines(prompt("another branch"), marker(), reply()))
    home.once()
    append(
        home.path / "kept/projects/-elsewhere" / f"{live.stem} 2.jsonl",
        prompt("a conflict", timestamp=ago(900)),
    )
    for path in (gone, plan, side_file):
        path.unlink()
    home.configure(QUICK, hooks)
    home.cli(*by)
    assert sorted(kept(home, "second").values()) == sorted(kept(home).values())
    assert kept(home, "second")[str(live.relative_to(home.root))] == live.read_bytes()


def test_filters_go_by_the_standing_file(home):
    start = lines(prompt(timestamp=ago(900)))
    behind, ahead = home.write(start), home.write(start, marker(timestamp=ago(800)), prompt())
    append(home.default_archive / behind.relative_to(home.claude), start, prompt(), marker("#work"))
    append(home.default_archive / ahead.relative_to(home.claude), start, marker("#work", timestamp=ago(700)))
    home.configure(QUICK, KEEP + 'tags = ["work"]')
    home.once()
    assert [name.partition("/")[2] for name in kept(home)] == [behind.name]


def test_a_fork_that_only_an_archive_has_is_not_taken_for_done(home):
    parent, fork = (home.default_archive / home.session().relative_to(home.claude) for _ in range(2))
    append(parent, done := marker(sessionId=parent.stem))
    append(fork, done)
    home.configure(QUICK, KEEP)
    home.once()
    assert [name.partition("/")[2] for name in kept(home)] == [parent.name]


def test_a_session_is_excluded_if_any_of_its_files_is(home):
    home.configure(f'{QUICK}\nexclude = ["/secret"]', KEEP)
    home.once()
    path = home.write(prompt(), marker(), reply())
    append(home.default_archive / path.relative_to(home.claude), prompt(cwd="/secret", timestamp=ago(900)))
    home.once()
    home.cli("replay", "--all")
    assert kept(home) == {}


def test_an_archived_session_that_no_hook_takes_is_read_only_once(home):
    append(home.default_archive / "projects/-shop/abc.jsonl", prompt())
    home.configure(QUICK, KEEP)
    home.once()
    home.patch(
        "from donewatch.catalog import outlines\n"
        "outlines.read_session = lambda *_: open('read', 'x') and open('')"
    )
    home.once()
    assert not (home.path / "read").exists()
    home.configure(QUICK, KEEP_ALL)
    home.once()
    assert (home.path / "read").exists()


@pytest.mark.parametrize("made_by", ["an update", "the user"])
def test_a_whole_copy_ends_the_failure_and_the_wait_for_it(home, made_by):
    home.configure(QUICK, KEEP + "retries = 0", on="closed")
    home.once()
    in_the_way = append(home.path / "kept", b"a file")
    path = home.write(prompt(), marker(), reply())
    home.once(code=1)
    assert home.events() == []
    in_the_way.unlink()
    if made_by == "the user":
        shutil.copytree(home.root, home.path / "kept/projects")
    home.once()
    status = home.status()
    assert (home.kinds(), status["failed"], status["waiting"]) == (["closed"], [], [])
    assert list(kept(home).values()) == [path.read_bytes()]


def test_an_archive_that_hangs_keeps_no_session_from_another(home):
    home.configure(QUICK, KEEP + SECOND)
    home.write(marker(), reply())
    home.once()
    home.write(marker(), reply())
    (home.path / "hang").touch()
    home.patch(f"{HANGING}from donewatch.catalog import inventory; inventory.PATIENCE_SECONDS = 0.5")
    home.start()
    home.write(prompt(), own_records.line(own_records.QUIET_MARK, "done", "", time.time(), "/shop", None, 1))
    until(lambda: kept(home, "second") == tree(home.root))
    (home.path / "hang").unlink()
    until(lambda: kept(home) == tree(home.root))


def test_a_disk_that_begins_to_hang_during_a_comparison_is_reported(home, desktop):
    home.configure(QUICK, KEEP)
    home.write(marker(), reply())
    home.patch(
        "import threading\n"
        "from donewatch.delivery import standing_order; standing_order.STUCK_SECONDS = 0\n"
        "from donewatch.catalog.inventory import Inventory\n"
        "Inventory.find = lambda *_, **__: threading.Event().wait()"
    )
    home.start()
    assert until(desktop.shown)[0][0] == "donewatch: a disk hangs"
    assert "a disk hangs" in home.cli("status", code=1).stdout


def test_a_copy_that_could_not_be_read_is_compared_again_though_it_has_not_changed(home):
    copy = append(home.default_archive / "projects/-shop/abc.jsonl", marker())
    home.configure(QUICK, KEEP)
    ordinary = home.command
    home.patch("from donewatch.catalog import outlines; outlines.read_session = lambda *_: open('')")
    home.once()
    home.command = ordinary
    home.once()
    assert kept(home) == {"-shop/abc.jsonl": copy.read_bytes()}


def test_the_daily_round_is_not_put_off_by_sleep(home):
    home.configure(QUICK, KEEP)
    home.write(marker(), reply())
    home.patch(
        "import os, time; real = time.time; time.time = lambda: real() + 86400 * os.path.exists('woke')"
    )
    home.start()
    until(lambda: home.logged("hook.ok"))
    shutil.rmtree(home.path / "kept/projects/-home-me-shop")
    (home.path / "woke").touch()
    until(lambda: kept(home) == tree(home.root))


@pytest.mark.usefixtures("unprivileged")
def test_a_copy_that_cannot_be_read_keeps_no_live_work_from_another_archive(home):
    home.configure(QUICK, KEEP)
    path = home.write(marker(), reply())
    home.once()
    home.configure(QUICK, SECOND)
    home.once()
    append(path, marker(), reply())
    home.once()
    (home.path / "kept" / path.relative_to(home.claude)).chmod(0)
    append(path, marker(), reply())
    home.once(code=1)
    assert kept(home, "second") == tree(home.root)
    assert "Permission denied" in home.cli("status", code=3).stdout


@pytest.mark.usefixtures("unprivileged")
def test_a_root_that_cannot_be_read_stops_no_copy_from_another(home):
    (home.path / "locked/projects").mkdir(parents=True, mode=0)
    home.configure(f'{QUICK}\nroots = ["{home.root}", "locked/projects"]', KEEP)
    home.write(marker(), reply())
    home.once()
    home.write(marker(), reply())
    home.once()
    assert kept(home) == tree(home.root)
