"""The copies of one replay share a listing of the project folders."""

import pytest
from msgspec.structs import replace

from donewatch.claude import session_files
from tests.support.home import until
from tests.support.moments import before_each_call
from tests.support.records import append


@pytest.fixture(autouse=True)
def _listings_stay(monkeypatch):
    monkeypatch.setattr(session_files, "_LISTINGS", {})
    monkeypatch.setattr(session_files, "_LISTING_SECONDS", 600)


def replay(bench, asked_at="first", attempt=1):
    job = bench.job()
    event = replace(job.event, trigger="replay", detected_at=asked_at)
    assert bench.hook.run(job._replace(event=event, attempt=attempt)).verdict == "ok"


def test_twin_and_side_folder_in_other_projects_are_found(bench):
    bench.already_holds({"-older/s.jsonl": b"on"})
    append(bench.side_folder / "left", b"left")
    bench.move_to("-new", with_side_folder=False)
    replay(bench)
    assert bench.kept() == {"-new/s.jsonl": b"one\n", "-new/s/left": b"left"}


def test_twin_that_the_same_replay_has_made_is_found(bench):
    replay(bench)
    bench.move_to("-new")
    replay(bench)
    assert bench.kept() == {"-new/s.jsonl": b"one\n"}


@pytest.mark.parametrize("then", [{"attempt": 2}, {"asked_at": "later"}])
def test_what_the_listing_misses_holds_a_script_back_until_the_next_copy(bench, then):
    replay(bench)
    append(bench.folder / "projects/-other/s/late", b"late")
    assert not bench.is_current()
    replay(bench, **then)
    assert bench.is_current()


def test_cost_of_a_copy_does_not_grow_with_the_project_folders(bench):
    def cost(asked_at):
        replay(bench, asked_at)
        append(bench.transcript, b"more\n")
        calls = []
        with before_each_call(lambda: calls.append(1)):
            replay(bench, asked_at)
        return len(calls)

    few = cost("first")
    for number in range(20):
        append(bench.folder / f"projects/-p{number}/{number}.jsonl", b"")
        bench.already_holds({f"-p{number}/{number}.jsonl": b""})
    assert cost("later") == few


def test_listing_is_dropped_from_memory(bench, monkeypatch):
    monkeypatch.setattr(session_files, "_LISTING_SECONDS", 0)
    replay(bench)
    until(lambda: not session_files._LISTINGS)
