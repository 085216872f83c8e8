"""The mutants of the search index, in the form that `mutants.py` describes."""

CACHE, MODEL, PRIVACY = (f"search/test_index{name}.py" for name in ("", "_model", "_privacy"))

OF_THE_INDEX = {
    "the index misses a ligature": (
        "search/database.py",
        ".casefold()",
        ".lower()",
        "search/test_search_model.py",
    ),
    "the index matches across two messages": (
        "search/contents.py",
        'SEPARATOR = "\\0"',
        'SEPARATOR = "o"',
        MODEL,
    ),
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
    "the index trusts a damaged piece": (
        "search/database.py",
        "not any(remainders.values())",
        "True",
        CACHE,
    ),
    "the index ignores other commands": ("search/index.py", "not db.has_changed()", "True", CACHE),
    "the index saves only at the end": ("search/index.py", "save()  # So", "pass  # So", CACHE),
    "the index keeps an excluded session": ("search/index.py", "if self._exclude:", "if False:", PRIVACY),
    "the index keeps traces of a session": (
        "search/database.py",
        'self._db.execute("VACUUM")',
        "pass",
        PRIVACY,
    ),
    "the index takes a session while it is forgotten": (
        "search/index.py",
        "if self._private.note_forgotten()",
        "if True",
        PRIVACY,
    ),
    "the index outlives forget": ("actions/forget.py", "cache.erase(session_ids)", "pass", PRIVACY),
}
