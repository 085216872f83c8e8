import sys
from types import SimpleNamespace

import pytest

from donewatch.config.loading import load
from donewatch.disk import directories
from donewatch.disk.directories import covers
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.session import Session
from tests.support.records import marker, prompt


@pytest.mark.parametrize(
    ("pattern", "directory", "expected"),
    [
        ("/work", "/work", True),
        ("/work", "/work/api/src", True),
        ("/work", "/workshop", False),
        ("/work", "/work/../play", False),
        ("/work/*", "/work", False),
        ("/work/*", "/work/api/src", True),
        ("/*/secret", "/a/b/secret", False),
        ("/**/secret", "/a/b/secret/c", True),
        ("/work/[old]", "/work/[old]/x", True),
        ("/", "/anything", True),
        ("/", None, False),
        ("/mnt/c/Users/me", "c:\\users\\ME\\shop", True),
        ("/mnt/c/Users/*/shop", "C:/Users/me/shop", True),
        ("/mnt/d", "C:\\shop", False),
        ("/", "\\\\server\\share", False),
    ],
)
def test_pattern_covers_what_lies_below_it(pattern, directory, expected):
    assert covers([pattern], directory) is expected


def test_symlinks_are_tried_on_both_sides(tmp_path):
    (tmp_path / "real/x").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    assert covers([f"{tmp_path}/real"], f"{tmp_path}/link/x")
    assert covers([f"{tmp_path}/link/*"], f"{tmp_path}/real/x")


def test_on_macos_case_and_unicode_form_do_not_matter(monkeypatch):
    for platform in ("linux", "darwin"):
        monkeypatch.setattr(directories, "sys", SimpleNamespace(platform=platform, maxsize=sys.maxsize))
        assert covers(["/Work/caf\u00e9"], "/work/cafe\u0301/x") == (platform == "darwin")


@pytest.mark.parametrize(("typed", "on_disk"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_a_name_matches_in_either_unicode_form_even_if_it_is_a_link(tmp_path, typed, on_disk):
    assert covers([f"/work/{typed}*"], f"/work/{on_disk}/x")
    (tmp_path / on_disk).symlink_to(tmp_path / "real")
    assert covers([str(tmp_path / typed)], str(tmp_path / "real/x"))


@pytest.mark.parametrize(
    ("cwd", "excluded"),
    [("C:\\Secret\\x", True), ("/mnt/c/secret", True), ("C:\\shop", False), ("\\\\server\\share", True)],
)
def test_exclude_in_a_config_takes_a_windows_path(tmp_path, cwd, excluded):
    (tmp_path / "config.toml").write_text("exclude = ['c:\\secret']")
    assert is_excluded(load(tmp_path / "config.toml").exclude, Session(directories=[cwd])) is excluded


FOLDERS = ["app/[id]", "app/[id]/x", "app/i", "app/*", "app/other"]


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ("app/[id]", ["app/[id]", "app/[id]/x"]),
        ("app/*", ["app/*"]),
        ("[l]ink", ["app/[id]", "app/[id]/x"]),
        ("app", FOLDERS),
    ],
)
def test_a_directory_that_exists_is_no_glob_for_any_that_ask(home, named, expected):
    for name in FOLDERS:
        (home.path / name).mkdir(parents=True)
        home.write(prompt(cwd=str(home.path / name)), marker(name, cwd=str(home.path / name)))
    (home.path / "[l]ink").symlink_to("app/[id]")
    assert [
        n for n in FOLDERS if directories.is_inside(f"{home.path}/{n}", f"{home.path}/{named}")
    ] == expected
    for command in (["list"], ["list", "--directory"], ["search", "login", "--directory"]):
        assert sorted(row["note"] for row in home.json(*command, named)) == sorted(expected)


def test_the_part_of_a_typed_directory_that_does_not_exist_is_a_glob(tmp_path):
    (tmp_path / "[id]").mkdir()
    matches = directories.matcher([f"{tmp_path}/[id]/api-*"])
    assert [matches(f"{tmp_path}/{name}") for name in ("[id]/api-1/x", "i/api-1", "[id]/web")] == [
        True,
        False,
        False,
    ]
