import pytest

from donewatch.hooks.patterns import covers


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
    ],
)
def test_pattern_covers_what_lies_below_it(pattern, directory, expected):
    assert covers([pattern], directory) is expected


def test_symlinks_are_tried_on_both_sides(tmp_path):
    (tmp_path / "real/x").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    assert covers([f"{tmp_path}/real"], f"{tmp_path}/link/x")
    assert covers([f"{tmp_path}/link/*"], f"{tmp_path}/real/x")
