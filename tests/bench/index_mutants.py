"""The mutants of the search index, in the form that `mutants.py` describes."""

CACHE, MODEL, PRIVACY = (f"search/test_index{name}.py" for name in ("", "_model", "_privacy"))

BOOKMARKS, RANKING = "search/test_bookmarks.py", "search/test_ranking.py"

OF_THE_INDEX = {
    "the index misses a ligature": ("search/word.py", ".casefold()", ".lower()", "search/test_search.py"),
    "the index misses a rewrite of the same size": ("disk/files.py", ", status.st_ctime_ns))", "))", MODEL),
    "the index is never used again": (
        "search/index.py",
        "progress, may_cache=True",
        "progress, may_cache=False",
        MODEL,
    ),
    "the index drops an unplugged archive": (
        "search/index.py",
        "folders.root_of(path) not in unplugged_roots",
        "True",
        CACHE,
    ),
    "the index ignores other commands": (
        "search/index.py",
        "if self._cache.was_changed_by_others:",
        "if False:",
        CACHE,
    ),
    "the index saves only at the end": ("search/index.py", "save()  # So", "pass  # So", CACHE),
    "the index goes on in a file that was edited": (
        "search/contents.py",
        " and _checksum(file, 0, self._offset) == self._checksum",
        "",
        BOOKMARKS,
    ),
    "the index keeps an excluded session": (
        "search/private.py",
        "if self._config.exclude:",
        "if False:",
        PRIVACY,
    ),
    "the index keeps traces of a session": (
        "search/database.py",
        'self._db.execute("VACUUM")',
        "pass",
        PRIVACY,
    ),
    "the index keeps the stems of a session": (
        "search/database.py",
        "INSERT INTO chunks (chunks) VALUES ('optimize')",
        "SELECT 1",
        PRIVACY,
    ),
    "the index takes a session while it is forgotten": (
        "search/index.py",
        "if self.private.note_forgotten()",
        "if True",
        PRIVACY,
    ),
    "the index outlives forget": ("actions/forget.py", "cache.erase(session_ids)", "pass", PRIVACY),
    "the index takes a query for an operator": ("search/tokens.py", ".replace('\"', '\"\"')", "", RANKING),
}
