"""Finding a session by its day, its directory, a file, a branch or a pull request."""

import pytest

from tests.cli.test_report import pull_request, turns
from tests.support.home import tree
from tests.support.records import append, marker, prompt, reply
from tests.support.shapes import call


def found(home, *arguments):
    return home.cli("search", "--ids", *arguments).stdout.split()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("date:2026-01-10", "long"),
        ("login DATE:2026-01-11..2026-01-19", "acme"),
        ("date:2026-01 dir:Acme/API", "acme"),
        ("dir:~/work", "mine"),
        ('dir:"work space"', "mine"),
        ("file:cart.py", "acme"),
        ("file:cart.py date:2026-01-10", ""),
        ("file:edit", ""),
        ('"dir:acme"', "mine"),
        ("date:someday", "mine"),
    ],
)
def test_words_that_narrow(home, query, expected):
    home.env["TZ"] = "UTC"
    edit = call("Edit", file_path="/a/" + "x" * 300 + "/cart.py")
    paths = {
        "long": home.write(*turns("10T09:00", "20T09:00"), call("Read", file_path="cart.py")),
        "acme": home.write(*turns("15T09:00", cwd="/acme/api"), edit),
        "mine": home.write(prompt("is dir:acme or date:someday text?", cwd=str(home.path / "work space"))),
    }
    assert found(home, "--fuzzy", query) == [paths[name].stem for name in expected.split()]
    assert found(home, "date:2026-01-10") == []


def test_every_branch_and_pull_request_of_every_file(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    home.write(prompt("another"))
    path = home.write(
        prompt(gitBranch="first"), prompt(gitBranch="otter"), pull_request(4101, "10T09:00"), marker()
    )
    append(home.path / "kept" / path.relative_to(home.claude), prompt(gitBranch="heron"))
    for _ in ("from the files", "from the daemon's cursors"):
        for arguments in (["--branch", "otter"], ["--everywhere", "--branch", "heron"]):
            assert home.cli("list", "--ids", *arguments).stdout.split() == [path.stem]
        home.once()
    for words in (
        ["otter"],
        ["heron"],
        ["4101"],
        ["#4101"],
        ["me/shop/pull/4101"],
        ["login", "--branch", "heron"],
    ):
        assert found(home, *words) == [path.stem]


def test_runs_come_last_unless_the_newest_or_their_id_is_asked_for(home):
    mine = home.write(*turns("10T09:00"), reply(f"{'Filler. ' * 99} A coupon, as in run1."))
    run = append(home.root / "-shop/run1.jsonl", prompt("Audit the coupon", entrypoint="sdk-py"), reply())
    assert found(home, "coupon") == [mine.stem, run.stem]
    assert found(home, "coupon", "--newest") == found(home, "run1") == [run.stem, mine.stem]


def test_a_note_begins_with_the_last_answer_and_the_pull_requests(home):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "notes"\nredact = ["zebra"]')
    work = (
        prompt(),
        reply("First."),
        reply("## Fixed\n\nThe **zebra** is `gone`."),
        pull_request(41, "10T09:00"),
    )
    path = home.write(*work, marker(), reply("Marked."), marker(), reply("Marked."))
    home.cli("replay", path.stem)
    (note,) = tree(home.path / "notes").values()
    assert (
        b"\nLast answer: Fixed The [redacted] is gone.\n\nPull requests: [PR 41](https://github.com/me/shop/pull/41)\n"
        in note
    )


@pytest.mark.parametrize("other_home", ["/home/nobody-here", "/Users/nobody-here"])
def test_resume_takes_the_same_place_in_this_home(home, other_home):
    home.env["PATH"] = "/nowhere"
    path = home.write(prompt(cwd=f"{other_home}/code/shop"))
    assert home.cli("resume", path.stem, code=1).stdout.startswith("claude --resume")
    (home.path / "code/shop").mkdir(parents=True)
    assert home.cli("resume", path.stem, code=1).stdout.startswith(f"cd {home.path}/code/shop && ")
