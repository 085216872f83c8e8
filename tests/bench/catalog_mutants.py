"""The mutants of the catalog and of `restore`, in the form that `mutants.py` describes."""

STANDING, REPLACING = "catalog/test_standing.py", "actions/test_replacing.py"

OF_THE_CATALOG = {
    "the largest file stands": ("catalog/standing.py", "if len(best) > 1:", "if False:", STANDING),
    "a marker counts as a prompt": (
        "sessions/activity.py",
        "Recency(self.prompted_at, max(self.marked_at, typed.time or 0))",
        "Recency(max(self.prompted_at, typed.time or 0), self.marked_at)",
        STANDING,
    ),
    "a live file gives way to another branch": (
        "sessions/activity.py",
        "own.issubset(theirs) and ",
        "",
        STANDING,
    ),
    "a turn is shown once for each file": ("notes/merging.py", " and seen.add(identity)", "", STANDING),
    "any copy is taken for a remainder's beginning": (
        "claude/remainders.py",
        " and last[1].uuid == record.parent_uuid",
        "",
        "archive/test_remainders.py",
    ),
    "a plan that no archive has is replaced": (
        "archive/restoring.py",
        "return any(copying.begin_alike(",
        "return True or any(copying.begin_alike(",
        "archive/test_plans.py",
    ),
    "a conflict copy is no copy": (
        "claude/names.py",
        "is_transcript(name) or (has_transcript_suffix(name) and is_transcript(current_name(name)))",
        "is_current_or_numbered(name)",
        STANDING,
    ),
    "a live file is replaced before it is archived": (
        "actions/restore.py",
        "if live != copy and not copying.begin_alike(old, copy, copying.size_of(old)):",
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
        "files.stamp_of(target) != replaced_stamp or (",
        "(",
        REPLACING,
    ),
    "a replacement fires": (
        "actions/restore.py",
        "silence = partial(silence_restored,",
        "silence = partial(lambda *_: None,",
        REPLACING,
    ),
    "a script is given an archived session": (
        "actions/replay.py",
        "self.note_takers if copies else self._hooks",
        "self._hooks",
        "catalog/test_archived_sessions.py",
    ),
}
