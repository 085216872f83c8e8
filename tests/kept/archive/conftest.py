import pytest

from tests.support.archive_bench import ArchiveBench


@pytest.fixture
def bench(tmp_path):
    return ArchiveBench(tmp_path)
