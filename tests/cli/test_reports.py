"""`status`, `history`, and what all commands share."""

import re
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from donewatch import __version__
from donewatch.cli.main import COMMANDS, cli
from tests.support.home import shell_hook, tree, until
from tests.support.records import marker, title
from tests.support.terminal import on_terminal

BAD = shell_hook("bad", r"printf 'no route \033[2J\n'; exit 3")


@pytest.fixture
def eventful(home):
    home.configure(hooks=BAD + shell_hook("later", "false", retries=9))
    home.write(marker("from before"))
    home.start()
    until(lambda: home.logged("marker.skipped"))
    path = home.write(title("A title"), marker("a long \x1b[2J note " * 9))
    until(lambda: home.logged("hook.failed") and home.logged("hook.retry") and home.logged("hook.ok"))
    return path


def test_status_exit_codes_and_that_it_writes_nothing(home):
    assert "stopped" in home.cli("status", code=3).stdout
    assert not home.state.exists()
    home.start()
    report = home.status()
    assert (report["running"], report["pid"], report["hooks"]) == (True, home.daemon.pid, ["seen"])
    assert (report["roots"], report["version"]) == ([str(home.root)], __version__)
    home.cli("status", code=0)
    home.kill()
    home.config.write_text("nonsense = 1")
    assert "nonsense is not a known key" in home.cli("status", code=3).stdout


def test_status_shows_what_waits_and_what_failed(home, eventful):
    report = home.status()
    assert [(d["hook"], d["reason"]) for d in report["failed"]] == [("bad", "exit 3")]
    assert [d["hook"] for d in report["waiting"]] == ["later"]
    assert report["last_event"]["session_id"] == eventful.stem
    assert f"bad on done of {eventful.stem[:8]} (shop): exit 3" in home.cli("status", code=1).stdout


def test_history_gives_reasons_and_each_attempts_output(home, eventful):
    skipped, fired = home.json("history")
    assert (skipped["event"], skipped["reason"], skipped["note"]) == (
        "skipped",
        "pre-existing",
        "from before",
    )
    (attempt,) = fired["deliveries"][1]["attempts"]
    assert (attempt["result"], attempt["detail"], attempt["output"]) == (
        "failed",
        "exit 3",
        "no route \x1b[2J\n",
    )
    assert attempt["seconds"] > 0
    for arguments in (["--failed"], [eventful.stem[:6]]):
        assert [entry["id"] for entry in home.json("history", *arguments)] == [fired["id"]]
    assert "| no route \\x1b[2J" in home.cli("history").stdout
    assert eventful.stem in home.cli("history", "zzz", code=1).stderr


def test_old_output_is_pruned_but_not_a_failures_and_never_the_ledger(home):
    home.configure(hooks=BAD + shell_hook("good", "echo fine"))
    home.once()
    path = home.write(marker("x"))
    home.once(code=1)
    with closing(sqlite3.connect(home.state / "state.db")) as db, db:
        db.execute("UPDATE attempts SET started_at = started_at - 31 * 86400")
    home.start()
    until(lambda: "fine" not in home.cli("history").stdout)
    assert "no route" in home.cli("history").stdout
    home.write(path.read_bytes())
    home.expect("x")


@pytest.mark.parametrize("command", ["status", "history", "doctor"])
def test_fits_80_columns_and_honours_no_color(home, eventful, command):
    assert re.search("\x1b\\[3[123]m", on_terminal(home, command))
    rows = on_terminal(home, command, NO_COLOR="1").splitlines()
    assert len(rows) > 3
    assert all(len(row) <= 80 and row.isprintable() for row in rows)
    assert "\x1b" not in home.cli(command, code=None).stdout


def test_version_and_each_commands_help(home):
    assert home.cli("--version").stdout == f"donewatch {__version__}\n"
    for command in COMMANDS:
        text = CliRunner().invoke(cli, [command, "--help"]).stdout
        assert "Example" in text
        assert "--config" in text


def test_shell_completion_knows_commands_and_hooks(home):
    home.env |= {"_DONEWATCH_COMPLETE": "bash_complete", "COMP_WORDS": "donewatch hi", "COMP_CWORD": "1"}
    assert home.cli().stdout == "plain,history\n"
    home.env |= {"COMP_WORDS": "donewatch test s", "COMP_CWORD": "2"}
    assert home.cli().stdout == "plain,seen\n"


def test_demo_shows_all_four_events_and_touches_nothing(home):
    before = tree(home.path)
    said = home.cli("demo").stdout
    assert re.findall(r"shell +(\w+) in shop", said) == ["done", "settled", "closed", "reopened"]
    assert re.findall(r"shell +(\w+) in blog", said) == ["done", "settled", "closed"]
    announced = re.findall(r"log +Archived (.*)", said)
    assert announced == ["shop (done)", "shop (reopened)", "blog (unmarked)", "blog (done)"]
    assert re.search(r"wrote vault/.* Fix the login redirect 3821dc0d.md", said)
    searched, shown = said.split("donewatch search")[1].split("donewatch show")
    assert re.findall(r"\| \w{8}  (.*)", searched) == ["done  blog", "reopened  shop"]
    assert "One more thing" in shown
    assert tree(home.path) == before


def test_a_skipped_marker_has_the_fields_of_list_whatever_came_before_it(home):
    home.write(marker("first #billing"), marker())
    home.once()
    (row,) = home.json("list")
    skipped = home.json("history")
    assert [each["note"] for each in skipped] == ["first #billing", ""]
    assert skipped[1].keys() == {*row, "event", "reason", "detected_at"}
