"""The mutants of the catalog and of `restore`, in the form that `mutants.py` describes."""

STANDING, REPLACING = "catalog/test_standing.py", "actions/test_replacing.py"

OF_THE_CATALOG = {
    "the largest file stands": (
        "catalog/standing.py",
        "if None in map(known, files) and all(",
        "if any(",
        STANDING,
    ),
    "a marker counts as a prompt": (
        "catalog/standing.py",
        "Recency(self.prompted_at, max(self.marked_at, typed.time or 0))",
        "Recency(max(self.prompted_at, typed.time or 0), self.marked_at)",
        STANDING,
    ),
    "a conflict copy is no copy": (
        "claude/names.py",
        "is_transcript(name) or (has_transcript_suffix(name) and is_transcript(current_name(name)))",
        "is_current_or_numbered(name)",
        STANDING,
    ),
    "a live file is replaced before it is archived": (
        "actions/restore.py",
        "if not copying.begin_alike(old, copy, copying.size_of(old)):",
        "if False:",
        STANDING,
    ),
    "an open session is replaced": (
        "actions/restore.py",
        "if is_open(session_id, str(live), session):",
        "if False:",
        REPLACING,
    ),
    "a file that has just grown is replaced": (
        "archive/restoring.py",
        "files.stamp_of(target) == replaced_stamp",
        "True",
        REPLACING,
    ),
    "a replacement fires": (
        "actions/restore.py",
        "target, stamp, silence)",
        "target, stamp, lambda: None)",
        REPLACING,
    ),
    "a script is given an archived session": (
        "actions/replay.py",
        "self.note_takers if copies else self._hooks",
        "self._hooks",
        "catalog/test_archived_sessions.py",
    ),
}
