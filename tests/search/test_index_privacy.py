"""No byte of the cache folder holds text of an excluded or forgotten session, which is still found."""

import os
import random
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from donewatch.catalog.outlines import Summary
from donewatch.config import loading
from donewatch.search import cache, contents
from donewatch.search.chunks import Chunk
from donewatch.search.database import Database
from donewatch.sessions.session import Outline
from tests.support.library import cache_of, cached_bytes, opened_library, sessions_with, until_steady
from tests.support.records import append, marker, prompt, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"'


def found(home, word):
    until_steady(home)
    return home.cli("search", word, "--ids").stdout.split()


def copied(home, path):
    return append(home.path / "kept" / path.relative_to(home.claude), path.read_bytes())


@pytest.fixture
def secret(home):
    """A session that is in the cache with its copy, beside another one."""
    home.configure('exclude = ["~/secret"]', KEEP)
    home.write(prompt("a zebra"))
    where = {"cwd": str(home.path / "work"), "gitBranch": "okapi"}
    path = home.write(
        prompt("an okapi", **where), reply("Okapi! " * 9000), title("Okapi"), marker("okapi", **where)
    )
    copied(home, path)
    assert found(home, "okapi") == [path.stem]
    assert b"okapi" in cached_bytes(home)
    return path


def assert_it_is_found_and_not_kept(home, secret):
    for _ in range(2):
        assert found(home, "okapi") == [secret.stem]
        assert b"okapi" not in cached_bytes(home)
        assert b"a zebra" in cached_bytes(home)


def test_a_session_that_is_excluded_from_the_start_is_never_written(home):
    home.configure('exclude = ["/secret"]', KEEP)
    home.write(prompt("a zebra"))
    # The copy is older than the prompt that excludes the session, and it is read first.
    copy = copied(home, secret := home.write(prompt("an okapi")))
    append(secret, prompt(cwd="/secret"))
    os.utime(copy)
    home.patch("from donewatch.search import cache\ncache.erase_from = None")
    assert_it_is_found_and_not_kept(home, secret)


@pytest.mark.parametrize("cause", ["a prompt", "the config", "a first exclusion", "a symlink"])
def test_a_session_that_becomes_excluded_is_erased_with_its_copies(home, secret, cause):
    if cause == "a first exclusion":
        home.configure(hooks=KEEP)
        found(home, "okapi")
    if cause == "a prompt":
        append(secret, prompt(cwd=str(home.path / "secret")))
    elif cause == "a symlink":
        (home.path / "work").symlink_to(home.path / "secret")
    else:
        home.configure('exclude = ["~/work"]', KEEP)
    assert_it_is_found_and_not_kept(home, secret)


def test_a_session_that_was_empty_at_first_is_kept_later(home):
    home.configure('exclude = ["/secret"]')
    path = home.write(title("Okapi"))  # With no directory, it counts as excluded.
    assert (found(home, "okapi"), b"okapi" in cached_bytes(home)) == ([path.stem], False)
    append(path, prompt())
    assert (found(home, "okapi"), b"okapi" in cached_bytes(home)) == ([path.stem], True)


@pytest.mark.parametrize("condition", ["sound", "damaged", "locked", "of another version", "with a journal"])
def test_forget_erases_a_session(home, secret, condition):
    (file,) = cache_of(home).iterdir()
    home.patch("from donewatch.search import database\ndatabase._LOCK_SECONDS = 0")
    if condition == "damaged":
        file.write_bytes(file.read_bytes().replace(secret.stem.encode(), b"x" * 36, 2))
    elif condition == "of another version":
        file.rename(file.with_name("index-0.db"))
    elif condition == "with a journal":
        file.rename(file.with_name(f"{file.name}-journal"))
    with closing(sqlite3.connect(file if condition == "locked" else "")) as db:
        db.execute("BEGIN EXCLUSIVE")
        home.cli("forget", secret.stem, "--yes")
    assert b"okapi" not in cached_bytes(home)
    assert b"a zebra" in cached_bytes(home) or condition != "sound"
    assert_it_is_found_and_not_kept(home, secret)


@pytest.mark.parametrize("mode", [0o500, 0o000])
def test_forget_fails_if_it_cannot_erase(home, secret, unprivileged, mode):
    cache_of(home).chmod(mode)
    done = home.cli("forget", secret.stem, "--yes", code=1)
    cache_of(home).chmod(0o700)
    assert "Permission denied" in done.stderr


def test_a_session_that_is_forgotten_while_it_is_read_is_not_kept(home):
    secret, real = home.write(prompt("an okapi")), contents.read

    def read_and_forget(*request):
        read = real(*request)
        with home.in_background("forget", secret.stem, "--yes") as forget:
            assert forget.wait(60) == 0
        return read

    until_steady(home)
    with (
        mock.patch.dict(os.environ, home.env),
        mock.patch.object(contents, "read", read_and_forget),
        mock.patch("donewatch.search.cache.erase_from", None),
        opened_library(loading.load(home.config), home.state) as library,
    ):
        assert sessions_with(library, "okapi") == {secret.stem}
    assert b"okapi" not in cached_bytes(home)


def test_nothing_is_added_while_the_state_cannot_tell_what_is_forgotten(home, secret):
    home.cli("forget", secret.stem, "--yes")
    (home.state / "state.db").write_bytes(b"x" * 9000)
    assert_it_is_found_and_not_kept(home, secret)


def test_no_trace_stays_where_rows_have_lain_before(tmp_path):
    """SQLite moves rows between pages as others come and go, and leaves their old bytes in the gaps."""
    chance, file = random.Random(0), tmp_path / "index.db"
    facts, summary = contents.FileFacts(1, 1, 0, 0, (), False), Summary(Outline())
    with closing(Database(file)) as db:
        for _ in range(4):
            with db.writing():
                for number in chance.sample(range(1000), 500):
                    word = "okapi" if number % 2 else "zebra"
                    # FTS5 stores only the end of a word whose start it shares with the word before.
                    text = f"{number}{word}ing " * chance.randrange(1, 300)
                    prepared = dict(enumerate(map(Chunk.as_row, (Chunk(), Chunk(typed=[text])))))
                    db.add(
                        f"/a/{number}.jsonl",
                        contents.Contents(facts, summary, "", prepared, None, None),
                    )
    cache.erase_from(file, {str(number) for number in range(1, 1000, 2)})
    assert (b"okapi" in file.read_bytes(), b"zebra" in file.read_bytes()) == (False, True)


def test_forget_leaves_no_stem_or_part_of_a_word(home):
    home.write(prompt("a zebra"))
    secret = home.write(prompt("hypothesizing about the walrusQuokka"))
    traces = (b"hypothes", b"walru", b"quokka")
    assert found(home, "quokka") == [secret.stem]
    append(secret, reply("Walruses."))  # Its first reading is then removed, but not yet scrubbed.
    assert found(home, "quokka") == [secret.stem]
    assert all(trace in cached_bytes(home) for trace in traces)
    home.cli("forget", secret.stem, "--yes")
    assert not any(trace in cached_bytes(home) for trace in traces)
