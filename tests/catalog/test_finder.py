import os

import pytest

from donewatch.catalog.finder import Catalog
from donewatch.claude.remainders import Joined
from donewatch.config import loading
from donewatch.errors import UserError
from tests.support.records import append


@pytest.fixture
def find(home):
    hooks = '[hooks.a]\ntype = "archive"\npath = "a"\n[hooks.b]\ntype = "archive"\npath = "b"'
    home.configure('roots = ["~/.claude", "~/alias"]', hooks)
    (home.path / "alias").symlink_to(home.root)
    return lambda given, *more, **keywords: Catalog(loading.load(home.config)).find_all(
        [given], *more, **keywords
    )[0]


def put(home, name, size=1, modified=1000):
    path = append(home.path / name, b"x" * size)
    os.utime(path, (modified, modified))
    return path


def test_copies_without_prompts_come_largest_first_and_newest_on_a_tie(home, find):
    stub = put(home, "a/projects/-x/abc.jsonl", 1, 9000)
    kept = put(home, "a/projects/-x/abc.1.jsonl", 50, 1000)
    newer = put(home, "b/projects/-y/abc.2.jsonl", 50, 2000)
    for other in ("abc.jsonl.zst", "agent-abc.jsonl", "abc/abc.jsonl"):
        put(home, f"a/projects/-x/{other}", 99)
    assert find("a") == ("abc", [], [newer, kept, stub], Joined(str(newer)), None)


def test_a_live_transcript_wins_a_tie_and_comes_once(home, find):
    put(home, "a/projects/-x/abc.jsonl", 9, 3000)
    left_behind = put(home, ".claude/projects/-x/abc.jsonl", 9, 1000)
    moved = put(home, ".claude/projects/-y/abc.jsonl", 9, 2000)
    assert (find("abc").live, find("abc").standing) == ([moved, left_behind], Joined(str(moved)))


def test_only_ids_from_the_place_asked_for_count(home, find):
    put(home, "a/projects/-x/ab1.jsonl")
    put(home, ".claude/projects/-x/ab2.jsonl")
    assert [find("ab", where).session_id for where in ("archives", "roots")] == ["ab1", "ab2"]
    assert find("c", other_ids=["cd"]) == ("cd", [], [], None, None)
    with pytest.raises(UserError, match="fits several sessions"):
        find("ab")
    with pytest.raises(UserError, match="no archived session has an id that begins with 'ab2'"):
        find("ab2", "archives")


def test_a_path_names_one_file(home, find):
    small, large = put(home, "a/projects/-x/abc.2.jsonl"), put(home, "a/projects/-x/abc.jsonl", 9)
    found = find(str(small))
    assert (found.session_id, found.named, found.copies) == ("abc", small, [large, small])
    with pytest.raises(UserError, match="does not exist"):
        find("nowhere.jsonl")
    with pytest.raises(UserError, match="is not a file"):
        find(str(small.parent))
