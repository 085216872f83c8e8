"""Helps to search in this process, and to look at the index's cache."""

import sys
from contextlib import closing, contextmanager

from donewatch.errors import ignore
from donewatch.search import contents, query
from donewatch.search.library import Library
from tests.support.home import tree, until


@contextmanager
def opened_library(config, state, complain=ignore, *, archived_only=False, with_tool_calls=False):
    library = Library(config, state, complain, archived_only=archived_only, with_tool_calls=with_tool_calls)
    with closing(library):
        library.update(lambda _done, _total: None)
        yield library


def sessions_with(library, *words):
    return set(library.ranker().rank(query.plain(words)).scores)


def contexts(library, *words):
    """The rows that hold the words, newest first, each with its line of context."""
    scores, highlighter, _ = library.ranker().rank(query.plain(words))
    return [(row, library.passage(row, highlighter)) for row in library.rows(scores, frozenset())]


def cache_of(home):
    return home.path / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "donewatch"


def cached_bytes(home):
    """Every byte in the cache folder, in lower case."""
    return b"".join(tree(cache_of(home)).values()).lower()


def until_steady(home):
    """Returns once every transcript is old enough to be kept in the cache."""
    statuses = [path.stat() for path in home.path.rglob("*.jsonl")]
    until(lambda: all(map(contents._is_steady, statuses)))
