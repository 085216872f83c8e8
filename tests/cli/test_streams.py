"""Every command, when its output has nowhere to go."""

import os
import subprocess

import pytest

from tests.support.records import marker

COMMAND_LINES = ["status", "doctor", "list", "list --json", "search x", "history", "run --once", "--help"]


def run(home, line, redirection="", **streams):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *home.command, *line.split()]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, env=home.env, text=True, timeout=120, **streams)


@pytest.fixture
def broken_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("line", COMMAND_LINES)
def test_closed_streams_change_no_exit_code_and_a_broken_pipe_is_quiet(home, line, broken_pipe):
    home.write(marker("x"))
    usual = run(home, line).returncode
    closed = run(home, line, ">&-")
    assert (closed.returncode, "Traceback" in closed.stderr) == (usual, False)
    assert run(home, line, "<&- >&- 2>&-").returncode == usual
    broken = run(home, line, stdout=broken_pipe)
    assert broken.returncode in (usual, 1)
    assert "Error" not in broken.stderr


def test_a_warning_that_cannot_be_written_costs_no_row(home, broken_pipe):
    path = home.write(b"command-name?\n", marker())
    for done in (run(home, "list --ids", "2>&-"), run(home, "list --ids", stderr=broken_pipe)):
        assert (done.returncode, done.stdout) == (0, f"{path.stem}\n")


def test_an_error_that_cannot_be_written_keeps_its_exit_code(home, broken_pipe):
    home.config.write_text("nonsense")
    assert run(home, "list", stderr=broken_pipe).returncode == 78


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["list", "--help"])
def test_a_full_disk_is_an_error(home, line):
    home.write(marker())
    done = run(home, line, ">/dev/full")
    assert (done.returncode, done.stderr) == (1, "donewatch: No space left on device\n")
