"""`report`, and the ages and filters that go with it."""

import csv
import io
import os
import subprocess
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


def pull_request(number, time):
    address = f"https://github.com/me/shop/pull/{number}"
    return {"type": "pr-link", "prUrl": address, "timestamp": f"2026-01-{time}:00.000Z"}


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
        "minutes": 19,
        "heading": "Login",
        "directory": "/home/me/shop",
        "pull_requests": [],
    }


def test_the_period_is_whole_days_and_seven_days_by_default(home):
    home.write(*turns("02T09:00", "10T09:00", "10T09:10", "12T08:00"))
    home.write(*(prompt(timestamp=ago(days * 86400)) for days in (8, 6, 0)))
    assert len(home.json("report")) == 2
    assert minutes(home, "--until", "2026-01-12") == [("10", 10)]
    assert minutes(home, "--since", "2026-01-10T09:05", "--until", "2026-01-13") == [("10", 10), ("12", 0)]
    assert minutes(home, "--since", "2026-01-10T09:11", "--limit", "1") == [("10", 10)]
    assert minutes(home, "2026-01-02..saturday") == [("02", 0)]


def test_a_day_is_the_local_one_and_a_late_turn_belongs_to_its_prompts(home):
    late_reply = reply(timestamp="2026-01-12T00:05:00.000Z")
    home.write(*turns("10T23:50", "10T23:55", "11T00:05", "11T23:55"), late_reply)
    assert minutes(home, *JANUARY) == [("10", 15), ("11", 10)]
    home.env["TZ"] = "PST8"
    started_at = next(csv.DictReader(io.StringIO(home.cli("report", *JANUARY, "--csv").stdout)))["started_at"]
    assert started_at == "2026-01-10T15:50:00-08:00"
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


def test_people_get_one_line_for_each_row_and_totals_that_add_up(home):
    opened = pull_request(41, "10T09:09"), pull_request(41, "12T08:00")
    login = home.write(title("Login"), *turns("10T09:00", "10T09:10"), *opened, marker("shipped"))
    home.write(
        prompt("## **Fix** the [cart](http://a)\n`now`", timestamp="2026-01-10T09:04:00.000Z"),
        *turns("10T09:19"),
    )
    home.write(*turns(*(f"10T10:{minute}0" for minute in range(6)), cwd="/blog"))
    assert home.cli("report", "2026-01").stdout == (
        "## Saturday, 2026-01-10 (1 h 09 min)\n\n- **shop** (19 min)\n"
        "  - 7 min, done: Login — shipped ([PR 41](https://github.com/me/shop/pull/41))\n"
        "  - 12 min: Fix the cart now\n- **blog** (50 min)\n  - 50 min: fix the login redirect\n\n"
        "**In all: 1 h 09 min**, Thursday, 2026-01-01 to Saturday, 2026-01-31 (blog 50 min, shop 19 min)\n"
    )
    lines = [" ".join(line.split()) for line in plain(on_terminal(home, "report", "2026-01-10")).splitlines()]
    assert lines[:3] == [
        "1 h 09 min Saturday, 2026-01-10",
        "19 min shop",
        f"7 min 09:00 {login.stem[:8]} Login #41 done shipped",
    ]
    assert lines[-3:] == ["1 h 09 min In all, Saturday, 2026-01-10", "50 min blog", "19 min shop"]
    assert "nothing to report for Monday, 2026-01-12." in on_terminal(home, "report", "2026-01-12")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            ["--since", "2026-01-12", "--until", "2026-01-09"],
            "begins on 2026-01-12, and ends before 2026-01-09",
        ),
        (["2026-01-12..2026-01-11"], "begins on 2026-01-12, and ends on 2026-01-11"),
        (["2026-02-30"], "is no period"),
        (["week", "--since", "2d"], "cannot be used together"),
        (["--since", "9999999w"], "outside the calendar"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(home, arguments, said):
    assert said in " ".join(home.cli("report", *arguments, code=2).stderr.split())


def test_runs_and_scheduled_turns_are_not_the_users_hours(home):
    woken = prompt("look", isMeta=True, turnOrigin="scheduled", timestamp="2026-01-10T09:12:00.000Z")
    home.write(
        *turns("10T09:00", "10T09:10"), woken, reply(timestamp="2026-01-10T09:20:00.000Z"), *turns("10T09:30")
    )
    for rows in (turns("10T11:00"), turns("11T11:00", "11T11:02"), [*turns("12T11:00"), marker()]):
        home.write(*(row | {"entrypoint": "sdk-py"} for row in rows))
    assert minutes(home, "2026-01") == [("10", 10), ("11", 2), ("12", 0)]
    assert "left out 1 run:" in home.cli("report", "2026-01").stderr


@pytest.mark.parametrize("why", ["excluded", "forgotten"])
def test_a_private_session_has_its_time_and_no_text(home, why):
    where = {"cwd": "/zebra/api", "gitBranch": "zebra"}
    link = pull_request(7, "10T09:01") | {"prUrl": "https://zebra/7"}
    path = home.write(
        title("zebra"), *turns("10T09:00", "10T09:10", **where), link, marker("zebra #billing", **where)
    )
    home.write(*turns("10T10:00", "10T10:05", cwd="/acme/api"))
    home.write(*turns("10T11:00", "10T11:03", cwd="/home/me/initech/api"))
    home.configure('exclude = ["/zebra"]') if why == "excluded" else home.cli("forget", path.stem, "--yes")
    said = [home.cli("report", "2026-01", *form).stdout for form in ([], ["--json"], ["--csv"])]
    assert "zebra" not in "".join(said) + on_terminal(home, "report", "2026-01")
    assert "10 min, done: (private) — #billing" in said[0]
    assert "(acme/api 5 min, api (1) 10 min, initech/api 3 min)" in said[0]


@pytest.mark.parametrize("sign", [{}, {"forkedFrom": {"sessionId": "x"}}])
def test_a_pull_request_belongs_to_the_prompt_that_led_to_it_and_to_no_fork(home, sign):
    shared = *turns("10T23:55"), pull_request(7, "11T00:05")
    os.utime(home.write(*shared), (1, 1))
    home.write(*(row | sign for row in shared), *turns("11T09:00"))
    assert [len(row["pull_requests"]) for row in home.json("report", "2026-01")] == [1, 0]
    assert [row["pull_requests"] for row in home.json("report", "2026-01-11")] == [[]]


@pytest.mark.parametrize(
    ("typed", "heading"),
    [
        (
            "> *Is* `a**b` 2**8 in src/**/*.py, or my_own_name in C## ?",
            "Is a**b 2**8 in src/**/*.py, or my_own_name in C## ?",
        ),
        ("the key `AKIA`IOSFODNN7EXAMPL2", "the key [redacted]"),
    ],
)
def test_a_heading_loses_only_markdowns_marks(home, typed, heading):
    home.write(prompt(typed))
    assert [row["heading"] for row in home.json("report")] == [heading]


def test_a_heading_is_redacted_before_it_is_cut(home):
    home.configure(hooks='[hooks.notes]\ntype = "markdown"\npath = "notes"\nredact = ["(?s)BEGIN.*END"]')
    home.write(prompt(f"use BEGIN {'zebra ' * 900} END now"))
    assert [row["heading"] for row in home.json("report")] == ["use [redacted] now"]
    home.write(*turns("10T09:00"), pull_request(7, "10T09:00") | {"prUrl": "https://BEGIN.zebra.END/7"})
    assert "zebra" not in home.cli("report", "2026-01").stdout


def test_a_file_of_csv_begins_with_one_byte_order_mark(home):
    home.write(prompt())
    script = '"$0" report --csv > out.csv; "$0" report --csv >> out.csv; "$0" report --csv | cat >> out.csv'
    subprocess.run(["sh", "-ec", script, *home.command], env=home.env, cwd=home.path, check=True)
    assert [part.count("date,") for part in home.text("out.csv").split("\ufeff")] == [0, 3]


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
    home.write(title(odd), prompt(), marker(odd), {"type": "pr-link", "prUrl": odd})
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
        ("/Users/you/.tool/worktrees/blog/x/src", "blog"),
        ("/home/me/worktrees/blog", "blog"),
        ("/home/me/.tool/worktrees/blog", "blog"),
        ("/home/me/blog/worktrees", "worktrees"),
    ],
)
def test_the_workspace_of_a_worktree_is_its_repositorys(home, directory, workspace):
    path, _ = home.write(prompt(cwd=directory)), home.write(prompt())
    for command in (["list", "--all"], ["search", "login"], ["report"]):
        assert [row["session_id"] for row in home.json(*command, "--workspace", workspace)] == [path.stem]
