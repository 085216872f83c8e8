"""`report`, and the ages and filters that go with it."""

import csv
import io
import os
from datetime import datetime, timedelta

import cmarkgfm
import pytest

from donewatch.cli import options
from tests.support.records import ago, append, marker, new_id, prompt, reply, title
from tests.support.terminal import on_terminal, plain

JANUARY = ("--since", "2026-01-01")


def turns(*times, **fields):
    """A prompt and its reply at each of these times of January 2026, such as `10T09:00`."""
    stamps = ({"timestamp": f"2026-01-{time}:00.000Z"} | fields for time in times)
    return [row for stamp in stamps for row in (prompt(**stamp), reply(**stamp))]


def minutes(home, *arguments):
    return [(row["date"][-2:], row["active_minutes"]) for row in home.json("report", *arguments)]


@pytest.fixture(autouse=True)
def _in_utc(home):
    home.env["TZ"] = "UTC"


def test_a_row_for_each_day_without_the_pauses(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    rows = turns("10T09:00", "10T09:15", "10T09:31", "10T09:35", "12T08:00", "12T08:12")
    done = marker("shipped #billing", timestamp="2026-01-13T08:00:00.000Z")
    copy = append(home.path / f"kept/projects/-p/{new_id()}.jsonl", title("Login"), *rows, *rows[:2], done)
    assert minutes(home, *JANUARY) == [("10", 19), ("12", 12)]
    assert home.json("report", *JANUARY)[0] == {
        "date": "2026-01-10",
        "started_at": "2026-01-10T09:00:00.000Z",
        "active_minutes": 19,
        "session_id": copy.stem,
        "workspace": "shop",
        "git_branch": "main",
        "state": "done",
        "title": "Login",
        "note": "shipped #billing",
        "tags": ["billing"],
    }


def test_the_period_goes_by_each_days_prompts_and_is_seven_days_by_default(home):
    home.write(*turns("02T09:00", "10T09:00", "10T09:10", "12T08:00"))
    home.write(*(prompt(timestamp=ago(days * 86400)) for days in (8, 6, 0)))
    assert len(home.json("report")) == 2
    assert minutes(home, "--until", "2026-01-12") == [("10", 10)]
    assert minutes(home, "--since", "2026-01-10T09:05", "--until", "2026-01-13") == [("10", 10), ("12", 0)]
    assert minutes(home, "--since", "2026-01-10T09:11", "--limit", "1") == [("12", 0)]


def test_a_day_is_the_local_one_and_a_reply_alone_makes_no_row(home):
    late_reply = reply(timestamp="2026-01-12T00:05:00.000Z")
    home.write(*turns("10T23:50", "10T23:55", "11T00:05", "11T23:55"), late_reply)
    assert minutes(home, *JANUARY) == [("10", 5), ("11", 0)]
    home.env["TZ"] = "PST8"
    assert minutes(home, *JANUARY) == [("10", 15), ("11", 10)]


@pytest.mark.parametrize("sign", ["the file's age", "sessionId", "forkedFrom"])
def test_turns_that_a_fork_copied_count_for_the_original_alone(home, sign):
    original, shared = home.session(), turns("10T09:00", "10T09:10")
    append(original, *(row | {"sessionId": original.stem} for row in shared), marker("#first"))
    marks = {"sessionId": {"sessionId": original.stem}, "forkedFrom": {"forkedFrom": {"sessionId": "x"}}}
    fork = home.write(*(row | marks.get(sign, {}) for row in shared), *turns("10T09:20", "10T09:23"))
    os.utime(original if sign == "the file's age" else fork, (1, 1))
    rows = home.json("report", *JANUARY)
    assert [(row["session_id"], row["active_minutes"]) for row in rows] == [
        (original.stem, 10),
        (fork.stem, 3),
    ]
    assert minutes(home, *JANUARY, "--state", "unmarked") == [("10", 3)]


def test_people_get_groups_with_totals_in_which_parallel_sessions_count_once(home):
    login = home.write(title("Login"), *turns("10T09:00", "10T09:10"), marker("shipped"))
    home.write(*turns("10T09:05", "10T09:20"))
    home.write(*turns(*(f"10T10:{minute}0" for minute in range(6)), cwd="/blog"))
    assert home.cli("report", *JANUARY).stdout == (
        "## Saturday, 2026-01-10 (1 h 10 min)\n\n"
        "- **shop** (20 min)\n  - 10 min, done: Login — shipped\n  - 15 min: fix the login redirect\n"
        "- **blog** (50 min)\n  - 50 min: fix the login redirect\n\n"
        "**In all: 1 h 10 min** (blog 50 min, shop 20 min)\n"
    )
    lines = [" ".join(line.split()) for line in plain(on_terminal(home, "report", *JANUARY)).splitlines()]
    assert lines[:4] == [
        *("1 h 10 min Saturday, 2026-01-10", "20 min shop"),
        *(f"10 min 09:00 Login {login.stem[:8]}", "done shipped"),
    ]
    assert lines[-3:] == ["1 h 10 min In all", "50 min blog", "20 min shop"]
    for filters in ([], ["--workspace", "shop"], ["--until", "1d"]):
        said = on_terminal(home, "report", *filters)
        assert ("seven days" in said, "add --since" in said) == (True, True)


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", "\r=", " =", "a;="])
def test_no_cell_is_a_formula(home, start):
    text = f'{start}HYPERLINK("x"), said "yes"'
    home.write(title(text), prompt(cwd=f"/{text}", gitBranch=text), marker(f"{text} #-1", gitBranch=text))
    (row,) = csv.DictReader(io.StringIO(home.cli("report", "--csv").stdout))
    assert all('HYPERLINK("x"), said "yes"' in row[name] for name in ("title", "note", "workspace"))
    cells = [cell for value in row.values() for cell in value.split(";")]
    assert not [cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))]


def test_text_stays_text(home):
    odd = "\x1b[2J [red] <img src=x> ![a](http://b) ` <% x %>"
    home.write(title(odd), prompt(), marker(odd))
    markdown = home.cli("report").stdout
    assert "<img" not in cmarkgfm.github_flavored_markdown_to_html(
        markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    assert not {"\x1b", "<"} & set(markdown)
    assert plain(on_terminal(home, "report")).count("\\x1b[2J [red]") == 2


def test_an_age_may_be_a_day():
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)  # noqa: DTZ005
    days = {"today": 0, "Yesterday": 1} | {f"{midnight - timedelta(back):%A}": back for back in range(7)}
    for name, back in days.items():
        assert options.since(None, None, name) == (midnight - timedelta(back)).timestamp()


@pytest.mark.parametrize(
    ("directory", "workspace"),
    [
        *(
            (f"/home/me/blog/{folder}/x/src", "blog")
            for folder in (".claude/worktrees", ".worktrees", "worktrees")
        ),
        ("C:\\code\\blog\\.worktrees\\x", "blog"),
        ("/home/me/worktrees/blog", "blog"),
        ("/home/me/.tool/worktrees/blog", "blog"),
        ("/home/me/blog/worktrees", "worktrees"),
    ],
)
def test_the_workspace_of_a_worktree_is_its_repositorys(home, directory, workspace):
    path, _ = home.write(prompt(cwd=directory)), home.write(prompt())
    for command in (["list", "--all"], ["search", "login"], ["report"]):
        assert [row["session_id"] for row in home.json(*command, "--workspace", workspace)] == [path.stem]
