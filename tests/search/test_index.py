"""The index's cache, with real commands: it saves reading, and nothing that befalls it changes a result."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing, contextmanager, suppress
from unittest import mock

import psutil
import pytest

from donewatch.config import loading
from donewatch.search import contents
from tests.support.home import is_alive, until
from tests.support.library import cache_of, cached_bytes, contexts, opened_library, until_steady
from tests.support.records import ago, append, new_id, prompt, reply, title, tool_result

NOTE_READS = """
import os
from donewatch.disk import files

def open_regular(path, *_, real=files.open_regular):
    with open(os.path.expanduser("~/read"), "a") as log:
        print(path, file=log)
    return real(path)

files.open_regular = open_regular
"""
IN_PROCESSES = """
from donewatch.search import readers
readers._BYTES_FOR_A_PROCESS = 1
readers._cores = lambda: 2
"""
STOP_AT_THE_OLDEST = """
import threading

def read(self, *order, real=readers.WorkerProcess.call):
    return threading.Event().wait() if "-oldest" in order[1] else real(self, *order)

readers.WorkerProcess.call = read
"""


def search(home, *arguments):
    """The ids that a search prints, and the files that it opens."""
    until_steady(home)
    (home.path / "read").write_text("")
    plain = home.command
    home.patch(NOTE_READS)
    ids = home.cli("search", "--ids", *arguments).stdout.split()
    home.command = plain
    return ids, set(home.text("read").splitlines())


def cache_file(home):
    (file,) = cache_of(home).glob("*.db")
    return file


def change(file, script):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)


@contextmanager
def in_this_process(home):
    until_steady(home)
    with (
        mock.patch.dict(os.environ, home.env),
        opened_library(loading.load(home.config), home.state) as library,
    ):
        yield library


@pytest.fixture
def zebras(home):
    """Three sessions that match, newest first, and one that does not."""
    home.write(prompt("an okapi"))
    return [home.write(prompt(f"Zebra {age}", timestamp=ago(age)), title("Stripes")) for age in (10, 20, 30)]


def test_a_later_search_reads_only_what_has_changed(home, zebras):
    ids = [path.stem for path in zebras]
    assert len(search(home, "zebra")[1]) == 4
    assert search(home, "zebra") == (ids, set())
    append(zebras[0], reply("a heron"))
    assert search(home, "heron") == (ids[:1], {str(zebras[0])})
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    assert search(home, "zebra", "--newest") == (ids, set())


@pytest.mark.parametrize(
    ("ctime", "age", "is_kept"), [(9.5, 0.01, False), (9.5, 1, True), (9, 1, False), (9, 3, True)]
)
def test_a_file_is_kept_only_if_a_change_would_show_in_its_stamp(ctime, age, is_kept):
    status = mock.Mock(st_ctime=ctime, st_ctime_ns=int(ctime * 1e9))
    with mock.patch.object(contents.time, "time", return_value=ctime + age):
        assert contents._is_steady(status) is is_kept


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_build_keeps_its_work_and_leaves_no_process(home, zebras, how):
    oldest = append(home.session("-oldest"), prompt("zebra", timestamp=ago(99)))
    os.utime(oldest, (1, 1))
    until_steady(home)
    home.patch(IN_PROCESSES + STOP_AT_THE_OLDEST)

    def files_kept():
        with suppress(ValueError, sqlite3.Error), closing(sqlite3.connect(cache_file(home))) as db:
            return db.execute("SELECT count(*) FROM files").fetchone()[0]

    with home.in_background("search", "zebra") as command:
        until(lambda: files_kept() == 4)
        children = psutil.Process(command.pid).children()
        assert children
        command.send_signal(how)
    until(lambda: not any(is_alive(child.pid) for child in children))
    assert search(home, "zebra", "--newest") == ([path.stem for path in (*zebras, oldest)], {str(oldest)})


@pytest.mark.parametrize("python", ["/nowhere", shutil.which("false")])
def test_processes_that_cannot_start_or_end_early_change_no_result(home, zebras, python):
    home.patch(f"{IN_PROCESSES}import sys\nsys.executable = {python!r}")
    done = home.cli("search", "zebra", "--ids")
    assert (done.stdout.split(), done.stderr) == ([path.stem for path in zebras], "")


MISHAPS = {
    "missing": lambda file: shutil.rmtree(file.parent),
    "empty": lambda file: file.write_bytes(b""),
    "no database": lambda file: file.write_bytes(b"x" * 100_000),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "a lost file": lambda file: change(file, "DELETE FROM files WHERE id = 2"),
    "a chunk of another file": lambda file: change(file, "UPDATE chunks_content SET id = id + (9 << 20)"),
    "a lost page of words": lambda file: change(file, "DELETE FROM chunks_data WHERE id > 10"),
    "a value of another type": lambda file: change(file, "UPDATE files SET summary = 7"),
    "another format": lambda file: change(file, "PRAGMA user_version = 99"),
    "another version": lambda file: file.rename(file.with_name("index-0.db")),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_cache_that_is_of_no_use_is_made_anew(home, zebras, mishap):
    until_steady(home)
    expected, file = home.cli("search", "zebra", "--json"), cache_file(home)
    MISHAPS[mishap](file)
    done = home.cli("search", "zebra", "--json")
    assert (done.stdout, done.stderr) == (expected.stdout, "")
    assert list(cache_of(home).iterdir()) == [file]
    assert search(home, "zebra") == ([path.stem for path in zebras], set())


@pytest.mark.parametrize("locked", ["the file", "its folder", "the folder above"])
def test_a_cache_that_cannot_be_written_changes_no_result(home, zebras, unprivileged, locked):
    search(home, "zebra")
    path = {"the file": cache_file(home), "its folder": cache_of(home)}.get(locked, cache_of(home).parent)
    if locked == "the folder above":
        shutil.rmtree(cache_of(home))
    path.chmod(0o500)
    zebras.pop().unlink()
    zebras.insert(0, home.write(prompt("a new zebra")))
    until_steady(home)
    done = home.cli("search", "zebra", "--ids", "--newest")
    path.chmod(0o700)
    assert (done.stdout.split(), done.stderr) == ([path.stem for path in zebras], "")
    assert b"a new zebra" not in cached_bytes(home)


def test_a_cache_that_stays_locked_is_left_alone(home, zebras):
    search(home, "zebra")
    before = cache_file(home).stat().st_ino, cached_bytes(home)
    home.patch("from donewatch.search import database\ndatabase._LOCK_SECONDS = 0")
    with closing(sqlite3.connect(cache_file(home))) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert home.cli("search", "zebra", "--ids").stdout.split() == [path.stem for path in zebras]
    assert (cache_file(home).stat().st_ino, cached_bytes(home)) == before


def test_several_commands_build_it_at_once(home):
    paths = [home.write(prompt("zebra", timestamp=ago(age))) for age in range(200)]
    until_steady(home)
    home.patch(IN_PROCESSES)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    commands = [
        subprocess.Popen([*home.command, "search", "zebra", "--ids"], env=home.env, **pipes) for _ in range(3)
    ]
    ids = [path.stem for path in paths]
    assert [command.communicate(timeout=120)[0].split() for command in commands] == [ids] * 3
    assert search(home, "zebra") == (ids, set())


@pytest.mark.parametrize("other", ["has other roots", "forgets", "has other commands"])
def test_a_command_misses_nothing_that_another_takes_out_of_the_cache(home, zebras, other):
    with in_this_process(home) as library:
        if other == "forgets":
            home.cli("forget", zebras[0].stem, "--yes")
        else:
            home.configure('roots = ["~/none"]' if other == "has other roots" else 'commands = ["ship"]')
            home.cli("search", "zebra")
        assert [context for _, context in contexts(library, "zebra")] == ["Zebra 10", "Zebra 20", "Zebra 30"]
    assert (b"zebra 10" in cached_bytes(home)) is (other != "forgets")


def test_only_the_user_can_read_it(home, zebras):
    def modes():
        home.cli("search", "zebra")
        return [stat.S_IMODE(path.stat().st_mode) for path in (cache_of(home), *cache_of(home).iterdir())]

    home.patch("import os\nos.umask(0)")
    assert modes() == [0o700, 0o600]
    cache_of(home).chmod(0o755)
    cache_file(home).chmod(0o644)
    assert modes() == [0o700, 0o600]


def test_a_file_that_is_gone_leaves_it(home, zebras):
    gone = home.write(prompt("zebra and quokka"))
    search(home, "zebra")
    assert b"quokka" in cached_bytes(home)
    gone.unlink()
    assert search(home, "zebra") == ([path.stem for path in zebras], set())
    assert b"quokka" not in cached_bytes(home)


@pytest.mark.parametrize("instead", [b"", b"XXXXXX", b"[taken out by me]"])
def test_words_that_are_cut_out_of_a_file_leave_it(home, zebras, instead):
    append(zebras[0], prompt("the password is quokka"))
    assert search(home, "quokka")[0] == [zebras[0].stem]
    zebras[0].write_bytes(zebras[0].read_bytes().replace(b"quokka", instead))
    assert (search(home, "quokka")[0], b"quokka" in cached_bytes(home)) == ([], False)


def test_a_word_that_is_overwritten_in_a_large_file_leaves_it_though_the_file_also_grows(home, zebras):
    rows = [tool_result("x" * 100_000) for _ in range(200)]
    rows[70:130:7] = [prompt(f"the password is quokka{number}") for number in range(9)]
    append(zebras[0], *rows)
    for word in (b"quokka3", b"quokka4"):
        assert search(home, word.decode())[0] == [zebras[0].stem]
        with zebras[0].open("r+b") as file:
            file.seek(file.read().index(word))
            file.write(b"XXXXXXX")
        append(zebras[0], prompt())
        assert (search(home, word.decode())[0], word in cached_bytes(home)) == ([], False)


def test_an_unplugged_archive_is_left_out_and_is_not_read_again(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    home.cli("test", "keep")
    copy, live = (
        append(home.path / f"kept/projects/-p/{new_id()}.jsonl", prompt("zebra", timestamp=ago(9))),
        home.write(prompt("zebra")),
    )
    assert search(home, "zebra")[0] == [live.stem, copy.stem]
    (home.path / "kept").rename(home.path / "unplugged")
    done = home.cli("search", "zebra", "--ids")
    assert (done.stdout.split(), done.stderr.count("kept is gone")) == ([live.stem], 1)
    assert home.cli("search", "zebra", "--archived", code=1).stdout == ""
    (home.path / "unplugged").rename(home.path / "kept")
    assert search(home, "zebra") == ([live.stem, copy.stem], set())
