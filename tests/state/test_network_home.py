"""A state on a network file system, where SQLite's write-ahead log does not work."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.records import marker


def mount(home, kind):
    home.patch(
        "import psutil; real = psutil.disk_partitions(all=True)\n"
        f"own = real[0]._replace(mountpoint={str(home.state)!r}, fstype={kind!r})\n"
        "psutil.disk_partitions = lambda all: [*real, own]"
    )


def journal_mode(home):
    with closing(sqlite3.connect(home.state / "state.db")) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def test_it_does_without_the_log_and_a_stalled_reader_holds_up_no_hook(home):
    mount(home, "ext4")
    home.once()
    assert journal_mode(home) == "wal"
    mount(home, "nfs4")
    home.start()
    notes = [f"{number} " + "x" * 16000 for number in range(8)]
    for note in notes:
        home.write(marker(note))
    home.expect(*notes)
    assert (journal_mode(home), list(home.state.glob("state.db-[ws]*"))) == ("delete", [])
    # Its output is more than a pipe takes, so it stops halfway, as behind a pager.
    with subprocess.Popen(
        [*home.command, "history", "--json"], env=home.env, stdout=subprocess.PIPE
    ) as history:
        history.stdout.read(1)
        home.write(marker("meanwhile"))
        home.expect(*notes, "meanwhile")
        assert history.stdout.read().count(b"\n") == len(notes) + 1
    home.cli("forget", home.events()[0]["session_id"], "--yes")
    assert not home.logged("store.failed")


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("lustre", "delete"),
        ("gpfs", "delete"),
        ("fuse.juicefs", "delete"),
        ("newfs", "delete"),
        ("apfs", "wal"),
        ("overlay", "wal"),
    ],
)
def test_only_a_file_system_that_is_known_to_be_local_gets_the_log(home, kind, mode):
    mount(home, kind)
    home.once()
    assert journal_mode(home) == mode
