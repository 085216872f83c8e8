import os
import shutil
import tracemalloc

import pytest

from donewatch.hooks.archive import ArchiveHook
from tests.support.home import shell_hook, tree, until
from tests.support.jobs import copy, job
from tests.support.records import append, marker, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "~/disk/kept"\n'
REMOVE = shell_hook("remove", 'rm "$DONEWATCH_TRANSCRIPT"', on="closed")
# Holds the daemon still just before it would give a finished copy its name.
STALL = """import os, signal
real = os.utime
def utime(path, **times):
    if "/kept/" in str(path):
        open(os.path.expanduser("~/stalled"), "w"), signal.pause()
    real(path, **times)
os.utime = utime"""


@pytest.fixture
def source(tmp_path):
    return append(tmp_path / "projects/-shop/s.jsonl", b"one\n")


@pytest.fixture
def archive(tmp_path, source):
    """Runs the hook, and gives its result and what the archive then holds."""

    def run():
        result = copy(ArchiveHook(path=str(tmp_path / "kept")), job(tmp_path, transcript=str(source)))
        return result, tree(tmp_path / "kept/projects")

    return run


def test_copy_is_private_ends_at_a_whole_line_and_leaves_the_source_alone(tmp_path, source, archive):
    append(source, b"half")
    append(source.with_suffix("") / "tool-results/out.txt", b"no newline")
    before = source.stat()
    assert archive()[1] == {"-shop/s.jsonl": b"one\n", "-shop/s/tool-results/out.txt": b"no newline"}
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "kept").rglob("*")} == {0}
    assert (source.stat().st_mtime_ns, source.stat().st_ctime_ns) == (before.st_mtime_ns, before.st_ctime_ns)


def test_copy_is_replaced_only_by_one_that_extends_it(source, archive):
    side = source.with_suffix("") / "meta.json"
    for data in (b"one\n", b"one\ntwo\n", b"one\ntwo\n", b"one\n", b"new\n"):
        source.write_bytes(data)
        side.parent.mkdir(exist_ok=True)
        side.write_bytes(data[:3])
        _, kept = archive()
    assert kept == {
        "-shop/s.1.jsonl": b"one\ntwo\n",
        "-shop/s.jsonl": b"new\n",
        "-shop/s/meta.json.~1~": b"one",
        "-shop/s/meta.json": b"new",
    }


def test_links_and_pipes_in_the_side_folder_are_not_followed_or_read(tmp_path, source, archive):
    side, secret = source.with_suffix(""), append(tmp_path / "private/key", b"secret")
    side.mkdir()
    (side / "file").symlink_to(secret)
    (side / "folder").symlink_to(secret.parent)
    (side / "device").symlink_to("/dev/zero")
    os.mkfifo(side / "pipe")
    assert list(archive()[1]) == ["-shop/s.jsonl"]
    shutil.rmtree(side)
    side.symlink_to(secret.parent)
    assert list(archive()[1]) == ["-shop/s.jsonl"]


def test_gone_source_fails_for_good_unless_a_copy_was_made(source, archive):
    source.unlink()
    result, _ = archive()
    assert (result.verdict, result.then) == ("failed", "give up")
    append(source, b"one\n")
    archive()
    source.unlink()
    result, kept = archive()
    assert (result.verdict, kept) == ("skipped", {"-shop/s.jsonl": b"one\n"})


def test_it_streams(source, archive, tmp_path):
    os.truncate(source, 40 << 20)
    hook = ArchiveHook(path=str(tmp_path / "kept"))
    tracemalloc.start()
    for _ in range(2):
        copy(hook, job(tmp_path, transcript=str(append(source, b"\n"))))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (tmp_path / "kept/projects/-shop/s.jsonl").stat().st_size == source.stat().st_size
    assert peak < 20 << 20  # It may hold one line, of up to 16 MiB.


@pytest.mark.parametrize(
    ("fault", "reason", "repair"),
    [
        ("cat /dev/zero > ~/disk/filler || true", "No space", "rm ~/disk/filler"),
        ("mount -o remount,ro,bind ~/disk", "Read-only", "mount -o remount,rw,bind ~/disk"),
        ("mount -t tmpfs unplugged ~/disk", "plug its disk in", "umount ~/disk"),
    ],
)
def test_bad_destination_waits_and_holds_back_the_closed_script(home, namespace, fault, reason, repair):
    namespace("mkdir ~/disk; mount -t tmpfs -o size=256k tmpfs ~/disk")
    home.configure("settle_seconds = 0.05", REMOVE + KEEP)
    home.start()
    first = home.write(marker(), reply())
    until(lambda: not first.exists())
    namespace(f"({fault}) 2>/dev/null")
    path = home.write(marker(), reply("x" * 20000))
    original = path.read_text()
    until(lambda: all(text in home.cli("status").stdout for text in (reason, "waits for hook keep")))
    assert path.exists()
    assert namespace(f"find ~/disk -name '{path.name}' -o -name '*.partial'") == ""
    namespace(repair)
    home.cli("retry")
    until(lambda: not path.exists())
    assert namespace(f"cat ~/disk/kept/projects/*/{path.name}") == original


def test_kill_during_a_copy_leaves_the_earlier_one_and_the_next_start_finishes(home):
    home.configure("settle_seconds = 0", KEEP)
    home.once()
    path = home.write(marker(), reply())
    home.once()
    earlier, ordinary = tree(home.path / "disk/kept/projects"), home.command
    home.patch(STALL)
    home.start()
    append(path, marker(), reply())
    until((home.path / "stalled").exists)
    home.kill()
    assert earlier.items() < tree(home.path / "disk/kept/projects").items()
    home.command = ordinary
    home.once()
    assert tree(home.path / "disk/kept/projects") == tree(home.root)


@pytest.mark.parametrize("away", ["the root", "a linked project"])
def test_source_on_a_disk_that_is_away_is_waited_for(tmp_path, source, archive, away):
    archive()
    shutil.rmtree(source.parent.parent if away == "the root" else source.parent)
    if away == "a linked project":
        source.parent.symlink_to(tmp_path / "unmounted")
    result, _ = archive()
    assert (result.verdict, result.then) == ("failed", "retry")


def test_closed_script_waits_for_a_new_copy_of_a_transcript_that_was_away(home):
    home.configure("settle_seconds = 0", shell_hook("up", "test -e ~/go", on="settled") + REMOVE + KEEP)
    home.once()
    path = home.session()
    with home.client_holding(path):
        append(path, marker(), reply())
        home.once(code=1)
    whole = append(path, title("A last line")).read_bytes()
    disk = (home.path / "disk").rename(home.path / "unplugged")
    home.once(code=1)  # `closed` fires, and its copy has to wait
    disk.rename(home.path / "disk")
    aside = path.rename(home.path / "aside")
    assert "earlier copy stays" in home.cli("retry", "--hook", "keep").stdout
    aside.rename(path)
    (home.path / "go").touch()
    home.start()
    home.cli("retry")
    until(lambda: not path.exists())
    assert list(tree(home.path / "disk/kept/projects").values()) == [whole]


def test_transcript_that_moves_just_as_its_copy_begins_is_found_again(home):
    home.configure(hooks=KEEP + 'on = "done"')
    home.patch(
        "from donewatch.archive import writer; real = writer.add\n"
        "def add(archive, source, *more, **keys):\n"
        "    project = source.transcript.parent\n"
        "    if '/kept' in str(archive.folder) and project.name != '-moved':\n"
        "        project.rename(project.with_name('-moved'))\n"
        "    return real(archive, source, *more, **keys)\n"
        "writer.add = add"
    )
    home.start()
    with home.frozen():
        home.write(marker())
    until(lambda: any(entry["hook"] == "keep" for entry in home.logged("hook.ok")))
    assert tree(home.path / "disk/kept/projects") == tree(home.root)
    assert (home.root / "-moved").exists()
    assert not home.logged("hook.retry")
