"""A session that has gone on in the background, under a new id."""

import shutil

import pytest

from tests.support.records import append, marker, prompt, reply


@pytest.fixture
def moved(home):
    """The old transcript, the path of its successor's, and the job's folder."""
    home.configure("settle_seconds = 0", on="closed")
    append(home.path / "bin/claude", b'#!/bin/sh\necho "$@"\n').chmod(0o700)
    home.env["PATH"] = f"{home.path}/bin:{home.env['PATH']}"
    home.once()
    successor = home.session()
    path = home.write(
        prompt(), marker(), reply(), {"type": "continued-in", "continuedInSessionId": successor.stem}
    )
    job = append(home.claude / "jobs/1234/state.json", {"movedFromSessionId": path.stem})
    return path, successor, job.parent


def test_it_is_open_while_its_job_needs_it(home, moved):
    path, _, job = moved
    home.once()
    assert (home.events(), "job in the background" in home.status()["open"][0]["reason"]) == ([], True)
    assert (
        "in the background. Open it with `claude attach 1234`" in home.cli("resume", path.stem, code=1).stderr
    )
    shutil.rmtree(job)
    home.once()
    assert (home.kinds(), home.cli("resume", path.stem).stdout) == (["closed"], f"--resume {path.stem}\n")


def test_it_is_open_while_its_successor_is_and_resume_opens_that(home, moved):
    path, successor, _ = moved
    with home.client_holding(append(successor, prompt())):
        home.once()
        assert home.events() == []
        assert "`claude attach 1234`" in home.cli("resume", path.stem, code=1).stderr
    home.once()
    assert (home.kinds(), home.cli("resume", path.stem).stdout) == (
        ["closed"],
        f"--resume {successor.stem}\n",
    )
    append(path, prompt("back in the old one"))
    assert home.cli("resume", path.stem).stdout == f"--resume {path.stem}\n"


def test_search_gives_the_successor_in_its_place_unless_only_the_old_one_matches(home, moved):
    path, successor, _ = moved
    append(successor, prompt("fix the login form"))

    def found(word):
        return set(home.cli("search", word, "--ids").stdout.split())

    assert (found("login"), found("redirect")) == ({successor.stem}, {path.stem})
    append(path, prompt("back in the old one"))
    assert found("login") == {successor.stem, path.stem}
