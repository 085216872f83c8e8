import pytest

from tests.support.archive_bench import ArchiveBench


@pytest.fixture
def bench(tmp_path):
    return ArchiveBench(tmp_path)


@pytest.fixture
def _no_pauses(monkeypatch):
    """No client is exiting here, so nothing needs to wait for its last lines."""
    monkeypatch.setattr("donewatch.pipeline.stage4_lifecycle.observer.EXIT_SECONDS", 0)
    monkeypatch.setattr("donewatch.pipeline.stage5_delivery.deliverer.EXIT_SECONDS", -0.1)
    monkeypatch.setattr("donewatch.pipeline.turn.EXIT_SECONDS", -0.1)
    monkeypatch.setattr("donewatch.pipeline.stage5_delivery.outages.QUICK_FAILURES", float("inf"))
