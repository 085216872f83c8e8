import pytest

from tests.support.archive_bench import ArchiveBench


@pytest.fixture
def bench(tmp_path):
    return ArchiveBench(tmp_path)


@pytest.fixture
def _no_pauses(monkeypatch):
    """No client is exiting here, so nothing needs to wait for its last lines."""
    monkeypatch.setattr("donewatch.events.observer.EXIT_SECONDS", 0)
    monkeypatch.setattr("donewatch.delivery.outcomes.QUICK_FAILURES", float("inf"))
