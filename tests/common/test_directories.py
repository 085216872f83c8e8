from types import SimpleNamespace

import pytest

from donewatch.common import directories
from donewatch.common.directories import covers
from donewatch.config import load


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
        monkeypatch.setattr(directories, "sys", SimpleNamespace(platform=platform))
        assert covers(["/Work/caf\u00e9"], "/work/cafe\u0301/x") == (platform == "darwin")


@pytest.mark.parametrize(
    ("cwd", "excluded"),
    [("C:\\Secret\\x", True), ("/mnt/c/secret", True), ("C:\\shop", False), ("\\\\server\\share", True)],
)
def test_exclude_in_a_config_takes_a_windows_path(tmp_path, cwd, excluded):
    (tmp_path / "config.toml").write_text("exclude = ['c:\\secret']")
    assert load(tmp_path / "config.toml").excludes(cwd) is excluded
