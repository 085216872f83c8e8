"""iCloud may take a new file for the next version of an evicted one, so an evicted name is never written."""

import shutil

import pytest

from tests.support.home import shell_hook, tree
from tests.support.records import append, evict, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'


@pytest.fixture
def live(home):
    home.configure("settle_seconds = 0", KEEP)
    path = append(home.root / "-shop/abc1.jsonl", prompt("walrus"), marker(), reply())
    append(path.with_suffix("") / "tool-results/out.txt", b"first")
    home.once()
    return path


def test_later_versions_take_other_names_and_all_is_there_after_the_download(home, live):
    kept = home.path / "kept"
    evicted = {path: (path.read_bytes(), evict(path)) for path in list(kept.rglob("*")) if path.is_file()}
    assert len(evicted) == 3
    live.write_bytes(b"")
    (live.with_suffix("") / "tool-results/out.txt").write_bytes(b"second")
    for text in ("narwhal", "orca"):
        append(live, prompt(text), marker(), reply())
        home.once()
    assert {name: data for name, data in tree(kept).items() if not name.endswith(".icloud")} == {
        "projects/-shop/abc1.1.jsonl": live.read_bytes(),
        "projects/-shop/abc1/tool-results/out.txt.~1~": b"second",
    }
    assert [path for path in evicted if path.exists()] == []

    for path, (data, placeholder) in evicted.items():
        placeholder.rename(path).write_bytes(data)
    whole = live.read_bytes()
    live.unlink()
    assert all(word in home.cli("show", "abc1").stdout for word in ("walrus", "narwhal", "orca"))
    home.cli("restore", "abc1")
    assert live.read_bytes() == whole


def test_restore_waits_for_the_download_of_a_side_file(home, live):
    whole = tree(home.root)
    shutil.rmtree(live.parent)
    copy = home.path / "kept/projects/-shop/abc1/tool-results/out.txt"
    placeholder = evict(copy)
    assert f"iCloud has evicted out.txt in {copy.parent}." in home.cli("restore", "abc1", code=1).stderr
    assert tree(home.root) == {}
    placeholder.rename(copy).write_bytes(b"first")
    evict(append(copy.with_name("out.txt.~1~"), b"an earlier copy, which is not needed"))
    home.cli("restore", "abc1")
    assert tree(home.root) == whole


def test_restore_waits_for_the_download_of_an_agent_file_that_may_be_the_sessions(home, live):
    agent = append(live.with_name("agent-1.jsonl"), prompt(sessionId="abc1"))
    home.once()
    whole = tree(home.root)
    shutil.rmtree(live.parent)
    copy = home.path / "kept/projects/-shop" / agent.name
    placeholder = evict(copy)
    assert "iCloud has evicted agent-1.jsonl" in home.cli("restore", "abc1", code=1).stderr
    assert tree(home.root) == {}
    placeholder.rename(copy).write_bytes(whole["-shop/agent-1.jsonl"])
    home.cli("restore", "abc1")
    assert tree(home.root) == whole


def test_a_live_file_is_brought_up_to_date_if_it_has_the_evicted_side_file_itself(home, live):
    whole = live.read_bytes()
    live.write_bytes(whole.splitlines(keepends=True)[0])
    evict(home.path / "kept/projects/-shop/abc1/tool-results/out.txt")
    home.cli("restore", "abc1")
    assert tree(home.root) == {"-shop/abc1.jsonl": whole, "-shop/abc1/tool-results/out.txt": b"first"}


def test_a_session_that_moves_leaves_its_placeholder_alone_until_the_download(home, live):
    copy = home.path / "kept/projects/-shop/abc1/tool-results/out.txt"
    placeholder = evict(copy)
    shutil.rmtree(live.with_suffix(""))
    moved = live.parent.rename(home.root / "-moved") / live.name
    append(moved, marker(), reply())
    home.once()
    assert list(home.path.glob("kept/**/.*.icloud")) == [placeholder]
    placeholder.rename(copy).write_bytes(b"first")
    append(moved, marker(), reply())
    home.once()
    assert tree(home.path / "kept/projects") == tree(home.root) | {
        "-moved/abc1/tool-results/out.txt": b"first"
    }


@pytest.mark.parametrize("name", ["abc1/out.txt", "abc1/tool-results/more.txt", "agent-1.jsonl"])
def test_doctor_asks_for_the_download_and_does_not_call_the_file_lost(home, live, name):
    append(live.parent / name, prompt("long " * 100, sessionId="abc1"))
    home.once()
    shutil.rmtree(live.parent)
    evict(home.path / "kept/projects/-shop" / name)
    said = home.cli("doctor", code=1).stdout
    assert ("Download that folder" in said, "donewatch forget" in said) == (True, False)


def test_an_evicted_live_side_file_fails_the_copy_and_holds_the_script_that_would_delete_it(home, live):
    remove = shell_hook("remove", 'rm -r "${DONEWATCH_TRANSCRIPT%.jsonl}"*', on="closed")
    home.configure("settle_seconds = 0", KEEP + remove, on="reopened")
    placeholder = evict(append(live.with_suffix("") / "tool-results/late.txt", b"late"))
    append(live, marker(), reply())
    home.once(code=1)
    assert placeholder.exists()
    assert "iCloud has evicted late.txt" in home.status()["waiting"][0]["reason"]
    placeholder.rename(placeholder.with_name("late.txt")).write_bytes(b"late")
    whole = tree(home.root)
    home.cli("retry")
    home.once()
    assert (tree(home.path / "kept/projects"), tree(home.root)) == (whole, {})


def test_another_archive_gets_no_placeholder_but_the_file_after_its_download(home, live):
    whole = tree(home.root)
    shutil.rmtree(live.parent)
    copy = home.path / "kept/projects/-shop/abc1/tool-results/out.txt"
    placeholder = evict(copy)
    home.configure("settle_seconds = 0", KEEP + '[hooks.second]\ntype = "archive"\npath = "second"\n')
    home.once()
    assert list(tree(home.path / "second/projects")) == ["-shop/abc1.jsonl"]
    placeholder.rename(copy).write_bytes(b"first")
    home.once()
    assert tree(home.path / "second/projects") == whole


def test_an_evicted_earlier_copy_keeps_its_number(home, live):
    for text in ("narwhal", "orca"):
        live.write_bytes(b"")
        append(live, prompt(text), marker(), reply())
        home.once()
        for earlier in list(home.path.glob("kept/projects/-shop/abc1.?.jsonl")):
            evict(earlier)
    assert sorted(path.name for path in home.path.glob("kept/projects/-shop/*.jsonl*")) == [
        ".abc1.1.jsonl.icloud",
        ".abc1.2.jsonl.icloud",
        "abc1.jsonl",
    ]


@pytest.mark.parametrize("evictions", [1, 2])
def test_an_evicted_note_keeps_its_name_as_the_user_may_have_edited_it(home, evictions):
    home.configure("settle_seconds = 0", '[hooks.notes]\ntype = "markdown"\npath = "vault"\n')
    live, evicted = home.write(prompt("walrus"), marker(), reply()), []
    home.cli("replay", live.stem)
    for _ in range(evictions):
        (note,) = home.path.glob("vault/*.md")
        evict(note)
        evicted.append(note)
        home.cli("replay", live.stem)
    (note,) = home.path.glob("vault/*.md")
    assert (note in evicted, "walrus" in note.read_text()) == (False, True)
