import os
import re
import shutil

import pytest

from donewatch.claude.project_names import project_folder_name
from donewatch.claude.reading import READ_BYTES
from tests.support.home import tree
from tests.support.needs import PROJECT
from tests.support.records import ago, append, line, lines, look_alikes, marker, new_id, prompt, reply, title
from tests.support.terminal import SLOW_SCAN, on_terminal, plain


def notes(home, *arguments):
    return [row["note"] for row in home.json("list", *arguments)]


@pytest.fixture(params=["no daemon ever run", "after the daemon"])
def sessions(request, home):
    if request.param == "after the daemon":
        home.once()
    old = marker("old", timestamp=ago(9 * 86400), cwd="/play/game")
    paths = {
        "old": home.write(old, prompt("more", timestamp=ago(8 * 86400))),
        "new": home.write(title("Login"), marker("new #x", timestamp=ago(60)), reply()),
        "unmarked": home.write(*look_alikes().values()),
        "branch": home.write(marker("branch", forkedFrom={"sessionId": "x"})),
        "unfinished": home.write(line(marker("no newline", timestamp=ago(30)))[:-1]),
    }
    paths["fork"] = home.write(old | {"sessionId": paths["old"].stem})
    if request.param == "after the daemon":
        home.once()
    return paths


def test_own_markers_newest_first_with_their_state(home, sessions):
    before = tree(home.path)
    rows = home.json("list")
    assert [(row["note"], row["state"]) for row in rows] == [
        ("no newline", "done"),
        ("new #x", "done"),
        ("old", "reopened"),
    ]
    assert (rows[1]["title"], rows[1]["tags"], rows[1]["transcript"]) == (
        "Login",
        ["x"],
        str(sessions["new"]),
    )
    unmarked = {row["session_id"] for row in home.json("list", "--all") if row["state"] == "unmarked"}
    assert unmarked == {sessions[name].stem for name in ("unmarked", "branch", "fork")}
    assert tree(home.path) == before


def test_filters(home, sessions):
    assert notes(home, "--since", "7d") == ["no newline", "new #x"]
    assert notes(home, "--since", "2999-01-01") == []
    assert notes(home, "--directory", "/play") == ["old"]
    assert notes(home, "--command", "/review") == ["<command-name>/done</command-name>"]


def test_it_is_right_about_files_changed_since_the_daemon_ran(home):
    grown, rewritten, deleted = (home.write(marker(note)) for note in ("grown", "before", "deleted"))
    home.once()
    append(grown, prompt())
    status = rewritten.stat()
    rewritten.write_bytes(rewritten.read_bytes().replace(b"before", b"after!"))
    os.utime(rewritten, ns=(status.st_atime_ns, status.st_mtime_ns))
    deleted.unlink()
    home.write(marker("added"))
    found = {row["note"]: row["state"] for row in home.json("list")}
    assert found == {"grown": "reopened", "after!": "done", "added": "done"}


def test_every_kind_of_path(home):
    path = home.write(marker("x"))
    append(home.claude / "history.jsonl", marker("not a session"))
    append(path.with_suffix("") / "nested.jsonl", marker("too deep"))
    for given in (home.claude, home.root, path.parent, path, path.relative_to(home.path)):
        assert home.cli("list", "--paths", given).stdout == f"{path}\n"
    assert home.cli("list", "--ids", path, home.root).stdout == f"{path.stem}\n"


def test_bad_files_are_named_and_the_rest_is_listed(home):
    os.mkfifo(home.write(marker("x")).with_stem(new_id()))
    home.write(lines(b"command-name?\n", marker("y")))
    done = home.cli("list", "--ids")
    assert len(done.stdout.split()) == 2
    assert "not a regular file" in done.stderr
    assert "not valid JSON" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["--since", "soon"], "7d"), (["--json", "--ids"], "together"), (["nowhere"], "does not exist")],
)
def test_bad_arguments(home, arguments, advice):
    done = home.cli("list", *arguments, code=None)
    assert done.returncode != 0
    assert advice in done.stderr


def test_pipe_gets_one_inert_line_for_each_session(home):
    done = marker("a\tb\nc\x1b[2J")
    path = home.write(title("T"), done)
    expected = [path.stem, "done", done["timestamp"], "shop", "T", "a\\tb\\nc\\x1b[2J"]
    assert home.cli("list").stdout == "\t".join(expected) + "\n"


def test_terminal_gets_a_table_that_fits_and_takes_no_markup(home):
    home.write(title("[bold]A title[/bold] " * 6), marker(":smile: \x1b]0;x\x07", cwd="/" + "long" * 20))
    screen = on_terminal(home, "list")
    assert "\x1b[32mdone" in screen
    text = plain(screen)
    assert all(len(row) <= 80 and row.isprintable() for row in text.splitlines())
    assert "[bold]A title" in text
    assert ":smile:" in text
    assert "\x1b[32m" not in on_terminal(home, "list", NO_COLOR="1")


def test_long_scan_shows_progress_on_a_terminal_only(home):
    home.write(marker())
    home.patch(SLOW_SCAN)
    assert "Reading transcripts" in on_terminal(home, "list")
    assert home.cli("list").stderr == ""


def test_fork_of_an_old_session_does_not_inherit_its_marker_when_that_is_deleted(home):
    parent = home.write(done := marker())
    home.once()
    home.write(done)
    home.once()
    parent.unlink()
    assert home.json("list") == []


def test_marker_that_straddles_two_reads_is_found(home):
    for cut in (1, 6, 11):
        data = line(marker()).replace(b"/command-name", b"/\\u0063ommand-name")  # one needle is left
        home.write(b" " * (READ_BYTES - data.index(b"command-name") - cut - 1) + b"\n", data)
    assert len(home.json("list")) == 3


def test_parent_that_arrives_after_its_fork_is_listed(home):
    parent = home.session()
    home.write(done := marker(sessionId=parent.stem))
    home.once()
    append(parent, done)
    home.once()
    assert home.cli("list", "--ids").stdout.split() == [parent.stem]


def test_edit_that_keeps_the_length_shows_after_the_daemon_has_looked(home):
    path = home.write(marker("hunter2"), reply("x" * 9000))
    home.once()
    path.write_bytes(path.read_bytes().replace(b"hunter2", b"XXXXXXX"))
    home.once()
    assert notes(home) == ["XXXXXXX"]


def ids(home, *arguments):
    return home.cli("list", "--ids", *arguments).stdout.split()


def test_state_and_tag_filters(home, sessions):
    assert notes(home, "--state", "reopened") == ["old"]
    assert notes(home, "--tag", "#X", "--tag", "other") == ["new #x"]
    assert notes(home, "--until", "7d") == ["old"]
    still_open = {sessions[name].stem for name in ("old", "unmarked", "branch", "fork")}
    assert set(ids(home, "--state", "unmarked", "--state", "reopened")) == still_open


def test_an_unmarked_session_is_dated_by_its_last_prompt_or_reply(home):
    spring = home.write(
        prompt(timestamp=ago(99 * 86400)), last := reply(timestamp=ago(90 * 86400)), title("T")
    )
    marked = home.write(marker(timestamp=ago(40 * 86400)), answer := reply())
    today = home.write(prompt(cwd="/x/shop/.claude/worktrees/fix", entrypoint="sdk-cli"))
    os.utime(today, (1000, 1000))
    assert ids(home, "--all") == [today.stem, marked.stem, spring.stem]
    assert ids(home, "--all", "--since", "60d", "--until", "1d") == [marked.stem]
    rows = home.json("list", "--all")
    assert [row["last_active_at"] for row in rows[1:]] == [answer["timestamp"], last["timestamp"]]
    assert [rows[0][key] for key in ("project", "workspace", "headless")] == ["fix", "shop", True]


def test_an_ending_is_read_only_if_it_is_needed(home):
    marked, _ = home.write(marker()), home.write(prompt(cwd="/elsewhere"))
    home.patch("from donewatch.catalog import listing; listing.last_active_at = None")
    assert ids(home) == ids(home, "--all", "--directory", "/home") == [marked.stem]


def test_only_a_terminal_shows_the_workspace_and_the_first_prompt(home):
    where = {"cwd": "/x/shop/.claude/worktrees/fix"}
    cleared = prompt("<command-name>/clear</command-name>", **where)
    home.write(
        cleared, prompt("META", isMeta=True), prompt("why\n\x1b[2J so?"), prompt("2nd"), marker(**where)
    )
    home.write(title("Titled"), prompt("hidden"), marker())
    home.write(marker("42", name="review"), reply(), prompt("2nd"))
    home.write(marker("only a marker"), reply())
    rows = plain(on_terminal(home, "list", "--all")).splitlines()
    assert {re.split(" shop +", row)[1].strip() for row in rows[1:]} == {
        *("why \\x1b[2J so?", "Titled", "/review 42", "only a marker")
    }
    assert "\tfix\t" in home.cli("list").stdout
    assert "why" not in home.cli("list").stdout + home.cli("list", "--json").stdout


@pytest.mark.parametrize("own_files", [[], ["data.jsonl"], ["data/train.jsonl"], ["projects/a/b.jsonl"]])
def test_a_projects_directory_lists_its_sessions(home, own_files):
    project = home.path / "work/shop"
    project.mkdir(parents=True)
    (home.path / "link").symlink_to(project)
    for name in own_files:
        append(project / name, {"messages": []})
    home.write(marker("here", cwd=str(project)))
    home.write(marker("worktree", cwd=f"{project}/.claude/worktrees/x"))
    home.write(prompt(cwd=str(project)), marker("left", cwd="/tmp"))
    home.write(copied := marker("next door", cwd=f"{project}-2"))
    home.write(prompt(cwd=str(project)), copied | {"sessionId": "another"})
    for given in ("work/shop", "link", "work/shop/."):
        assert sorted(notes(home, given)) == ["here", "left", "worktree"]
    assert len(ids(home, "--all", project)) == 4


def test_archived_takes_each_sessions_largest_copy(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    folder, name = home.path / "kept/projects", new_id()
    append(folder / f"-a/{name}.jsonl", marker("stub"))
    largest = append(
        folder / f"-b/{name}.1.jsonl", prompt(), marker("whole", sessionId=name, cwd=str(home.path))
    )
    append(folder / "-a/agent-1.jsonl", marker("subagent"))
    append(folder / f"-a/{new_id()}.jsonl", marker("another"))
    home.write(marker("live", cwd=str(home.path / "work")))
    assert sorted(notes(home, "--archived")) == ["another", "whole"]
    (home.path / "work").mkdir()
    append(largest, marker("in work", cwd=str(home.path / "work")))
    (row,) = home.json("list", "--archived", "work")
    assert (row["session_id"], row["transcript"]) == (name, str(largest))


def test_the_ledger_decides_even_if_the_cursors_are_out_of_date(home):
    home.once()
    parent = home.write(done := marker())
    home.once()
    fork = home.write(done)
    renamed = append(home.path / "my.copy.jsonl", done)
    parent.unlink()
    assert ids(home) == ids(home, "--command", "done", "--command", "park") == []
    assert ids(home, "--all") == [fork.stem]
    assert ids(home, renamed) == ["my.copy"]


@pytest.mark.parametrize("command", [["list"], ["search", "x"]])
def test_a_reading_thread_that_dies_fails_the_command(home, command):
    _, bad = home.write(marker("x")), home.write(marker("x"))
    home.patch(
        "from donewatch.disk import files; real = files.open_regular\n"
        f"files.open_regular = lambda path, *_: bytes(1 << 60) if path == {str(bad)!r} else real(path)"
    )
    done = home.cli(*command, code=1)
    assert done.stdout == ""
    assert f"reading {bad} failed, so the result would be incomplete: MemoryError" in done.stderr


def test_the_ledger_of_a_format_1_state_decides_too_and_is_not_changed(home):
    fixture = PROJECT / "tests/fixtures/format-1"
    shutil.copytree(fixture / "projects", home.root, dirs_exist_ok=True)
    for path in home.root.glob("*/*.jsonl"):
        if path.stem != "fork":
            path.unlink()
    assert ids(home) == ["fork"]
    home.state.mkdir()
    shutil.copy(fixture / "state.db", home.state)
    assert (ids(home), ids(home, "--state", "unmarked")) == ([], ["fork"])
    assert tree(home.state) == {"state.db": (fixture / "state.db").read_bytes()}


@pytest.mark.parametrize("command", [["list", "--all", "--json"], ["search", "login"]])
def test_a_pipe_loads_no_library_that_is_slow_to_import(home, command):
    home.write(prompt(), marker())
    home.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = set(re.findall(r"(?m)\| +(\w+)$", home.cli(*command).stderr))
    assert "click" in loaded
    assert loaded.isdisjoint({"rich", "markdown_it", "yaml", "psutil", "structlog", "watchdog", "jeepney"})


def test_a_directory_gives_none_of_another_that_shares_its_project_folder(home):
    shop, diary = (home.path / name for name in ("商店", "日記"))
    shop.mkdir()
    project = project_folder_name(str(shop))
    own, _, nameless, moved = (
        append(home.session(project), *(prompt(cwd=cwd) for cwd in directories))
        for directories in ([str(shop)], [str(diary)], [None], ["/elsewhere", str(shop)])
    )
    assert set(home.cli("list", "--all", "--ids", shop).stdout.split()) == {
        own.stem,
        nameless.stem,
        moved.stem,
    }
