"""The mutants of the search index, in the form that `mutants.py` describes."""

INDEX = "commands/catalog/index/"
CACHE, MODEL, PRIVACY = (f"commands/catalog/test_index{name}.py" for name in ("", "_model", "_privacy"))

OF_THE_INDEX = {
    "the index misses a ligature": (
        INDEX + "database.py",
        ".casefold()",
        ".lower()",
        "commands/catalog/test_search_model.py",
    ),
    "the index matches across two messages": (
        INDEX + "contents.py",
        'SEPARATOR = "\\0"',
        'SEPARATOR = "o"',
        MODEL,
    ),
    "the index misses a rewrite of the same size": ("common/files.py", ", status.st_ctime_ns))", "))", MODEL),
    "the index is never used again": (
        INDEX + "__init__.py",
        "progress, may_cache=True",
        "progress, may_cache=False",
        MODEL,
    ),
    "the index drops an unplugged archive": (
        INDEX + "__init__.py",
        "folders.root_of(path) not in unplugged_roots",
        "True",
        CACHE,
    ),
    "the index trusts a damaged piece": (
        INDEX + "database.py",
        "not any(remainders.values())",
        "True",
        CACHE,
    ),
    "the index ignores other commands": (INDEX + "__init__.py", "not db.has_changed()", "True", CACHE),
    "the index saves only at the end": (INDEX + "__init__.py", "save()  # So", "pass  # So", CACHE),
    "the index keeps an excluded session": (INDEX + "privacy.py", "if self._exclude:", "if False:", PRIVACY),
    "the index keeps traces of a session": (
        INDEX + "database.py",
        'self._db.execute("VACUUM")',
        "pass",
        PRIVACY,
    ),
    "the index takes a session while it is forgotten": (
        INDEX + "__init__.py",
        "if self._private.note_forgotten()",
        "if True",
        PRIVACY,
    ),
    "the index outlives forget": ("commands/forget.py", "cache.erase(session_id)", "pass", PRIVACY),
}
