import pytest

from donewatch.claude.roots import Root, Roots
from tests.support.records import append


@pytest.mark.parametrize(
    ("given", "holds", "folder", "claude_folder"),
    [
        ("a/projects", None, "a/projects", "a"),
        ("a/projects", ["projects/x"], "a/projects", "a"),
        ("work", ["projects/-p/s.jsonl"], "work/projects", "work"),
        ("work", ["settings.json"], "work/projects", "work"),
        (".claude-work", None, ".claude-work/projects", ".claude-work"),
        ("a/synced", ["-p/s.jsonl"], "a/synced", "a"),
        ("a/synced", ["commands/done.md", "C--p/s.jsonl"], "a/synced", "a"),
        ("a/empty", [], "a/empty", "a"),
        ("missing", None, "missing", "missing"),
    ],
)
def test_config_folder_or_projects_folder(tmp_path, given, holds, folder, claude_folder):
    if holds is not None:
        (tmp_path / given).mkdir(parents=True)
    for name in holds or ():
        append(tmp_path / given / name)
    root = Root.at(tmp_path / given)
    assert (root.folder, root.claude_folder) == (str(tmp_path / folder), tmp_path / claude_folder)


def test_moved_transcript_is_found_among_many_that_are_gone(home):
    moved, roots = append(home.root / "-new/s.jsonl"), Roots([home.root])
    assert {roots.locate(f"{home.root}/-old/{number}.jsonl") for number in range(50)} == {None}
    assert roots.locate(f"{home.root}/-old/s.jsonl") == str(moved)
