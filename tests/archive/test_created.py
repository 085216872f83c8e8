"""Which of two sessions is the original never changes, whatever becomes of their files."""

import os
import shutil

import pytest

from tests.support.home import Home, shell_hook, until
from tests.support.records import ago, append, marker, prompt, reply

EVERY_STATE = ["done", "reopened", "unmarked"]


def configure(home, archive):
    keep = f'[hooks.keep]\ntype = "archive"\npath = "{archive}"\nstates = {EVERY_STATE}\n'
    home.configure("settle_seconds = 0", keep, on="closed", states=EVERY_STATE)


def records(archive):
    return {path.name: path.read_bytes() for path in archive.glob("created/*")}


@pytest.fixture
def family(home):
    """Nothing but the files' ages tells the fork from its original, which was prompted last."""
    configure(home, home.path / "kept")
    shared = [prompt(timestamp=ago(900)), reply(timestamp=ago(600)), marker("#billing", timestamp=ago(590))]
    original, fork = (home.root / f"-shop/{name}.jsonl" for name in ("original", "fork"))
    os.utime(append(original, *shared), (1000, 1000))
    os.utime(append(fork, *shared, prompt("another way", timestamp=ago(300))), (2000, 2000))
    home.once()
    append(original, prompt("more", timestamp=ago(10)))
    home.once()
    return original, fork


def owners(home, *where):
    return home.cli("list", "--tag", "billing", "--ids", *where).stdout.split()


@pytest.mark.parametrize("restored", [[], ["fork"], ["fork", "original"]])
def test_another_machine_knows_the_original(home, family, restored):
    with Home(home.path / "laptop") as laptop:
        configure(laptop, home.path / "kept")
        laptop.once()
        for name in restored:
            laptop.cli("restore", name)
        assert (owners(laptop, "--everywhere"), owners(laptop)) == (["original"], restored[1:])
        assert {row["session_id"] for row in laptop.json("report") if row["active_minutes"] >= 5} == {
            "original"
        }
        if restored:
            append(laptop.root / "-shop/fork.jsonl", prompt(), reply())
            laptop.once()
            assert [event["state"] for event in laptop.events()] == ["unmarked"]


def test_it_is_written_once_and_reaches_a_second_archive_and_forget_removes_it(home, family):
    assert (first := records(home.path / "kept")) == {"original": b"1000.0\n", "fork": b"2000.0\n"}
    shutil.rmtree(home.root / "-shop")
    configure(home, home.path / "usb")
    home.once()
    assert records(home.path / "usb") == first
    home.cli("forget", "fork", "--yes")
    assert [list(records(home.path / name)) for name in ("kept", "usb")] == [["original"]] * 2


def test_a_copy_that_lacks_it_gets_it_while_the_transcript_is_there(home):
    configure(home, home.path / "kept")
    os.utime(live := home.write(prompt()), (1000, 1000))
    append(home.path / "kept" / live.relative_to(home.claude), live.read_bytes())
    home.once()
    assert records(home.path / "kept") == {live.stem: b"1000.0\n"}


def test_it_outlasts_a_script_that_takes_the_transcript(home):
    keep = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
    home.configure("settle_seconds = 0", keep + shell_hook("tidy", 'rm "$DONEWATCH_TRANSCRIPT"'))
    home.start()
    live = home.write(prompt())
    born_by = live.stat().st_mtime
    home.fence()
    append(live, marker(), reply())
    until(lambda: live.stem in records(home.path / "kept") and not records(home.state / "held"))
    assert float(records(home.path / "kept")[live.stem]) <= born_by
