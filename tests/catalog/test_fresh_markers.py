"""A comparison may meet a marker an instant before the daemon does."""

import itertools
from types import SimpleNamespace
from unittest import mock

import pytest

from donewatch.catalog import claims
from donewatch.catalog.coverage import Comparison
from donewatch.config import loading
from donewatch.state.store import Store
from tests.support.records import marker, prompt, reply


@pytest.mark.parametrize("does_the_daemon_read", [True, False])
def test_it_is_owed_either_way_and_the_history_is_loaded_only_if_need_be(home, does_the_daemon_read):
    home.config.write_text('[hooks.keep]\ntype = "archive"\npath = "kept"\n')
    home.once()
    path = home.write(prompt(), marker(), reply())
    written_at = path.stat().st_mtime
    clock = SimpleNamespace(
        time=lambda: written_at,
        monotonic=itertools.count().__next__,
        sleep=lambda _: does_the_daemon_read and home.once(),
    )
    with (
        mock.patch.object(claims, "time", clock),
        mock.patch.object(claims, "KnownFacts", wraps=claims.KnownFacts) as history,
        Store.reading(home.state) as store,
    ):
        comparison = Comparison(loading.load(home.config), home.state, store, in_the_daemon=True)
        (coverage,) = comparison.of([str(path)])
    assert (coverage.owed, history.called) == (["keep"], not does_the_daemon_read)
