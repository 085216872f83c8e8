"""Whatever is named after a session belongs to it."""

import pytest

from tests.support.home import shell_hook, tree
from tests.support.records import ago, append, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\nstates = ["done", "unmarked"]\n'
ENDINGS = (".orphaned-1798-ab12.jsonl", ".jsonl.superseded-1798", ".notes.json")


@pytest.fixture
def live(home):
    home.configure("settle_seconds = 0", KEEP)
    home.once()
    path = home.write(prompt("the otter"), marker(), reply())
    for ending in ENDINGS:
        append(path.with_suffix(ending), prompt(f"only in {ending}", timestamp=ago(99)))
    return path


@pytest.mark.parametrize("event", ["done", "closed"])
def test_all_is_archived_though_a_script_deletes_it_and_forget_removes_the_copies(home, live, event):
    before = tree(home.root)
    home.configure(
        "settle_seconds = 0", KEEP + shell_hook("tidy", 'rm "${DONEWATCH_TRANSCRIPT%.jsonl}".*', on=event)
    )
    home.once()
    home.once()
    copies = tree(home.path / "kept/projects")
    assert (tree(home.root), tree(home.state / "held"), sorted(copies.values())) == (
        {},
        {},
        sorted(before.values()),
    )
    assert copies[name := str(live.relative_to(home.root))] == before[name]
    home.cli("forget", live.stem, "--yes")
    assert tree(home.path / "kept/projects") == {}


def test_a_transcript_that_is_only_set_aside_is_found_and_kept_but_is_not_live(home, live):
    live.unlink()
    assert home.cli("search", "superseded", "--ids").stdout == f"{live.stem}\n"
    assert [home.cli("list", "--all", *where).stdout for where in ([], ["--archived"])] == ["", ""]
    home.once()
    assert (len(tree(home.path / "kept")), home.events()) == (3, [])
    before = tree(home.root)
    assert "orphaned" in home.cli("forget", live.stem, "--yes").stdout
    assert tree(home.root) == before


def test_doctor_finds_all_of_it_in_the_archive(home, live):
    append(live.with_suffix(".d") / "inside", b"a namesake's file")
    home.once()
    assert (len(tree(home.path / "kept")), "no longer" in home.cli("doctor", code=None).stdout) == (5, False)


def test_a_hook_that_comes_after_a_script_takes_none_of_it(home, live):
    home.configure("settle_seconds = 0", f'{KEEP}after = ["scrub"]\n' + shell_hook("scrub", "true"))
    home.once()
    assert list(tree(home.path / "kept").values()) == [live.read_bytes()]
