"""The mutants of the standing order, in the form that `mutants.py` describes."""

MODEL, ORDER = "updates/test_model.py", "updates/test_standing_order.py"

OF_THE_UPDATES = {
    "an update misses a change": (
        "daemon/pipeline.py",
        "self.updates.note_change(reading.path)",
        "pass",
        MODEL,
    ),
    "no update follows a start": ("updates/scheduler.py", "self._candidates.all_paths()", "()", MODEL),
    "an update believes any copy": (
        "archive/comparing.py",
        "if is_alike and known",
        "if known",
        "updates/test_model.py",
    ),
    "an update overlooks numbered copies": (
        "archive/comparing.py",
        "yield from self._other_copies(target.parent).get(target.name, ())",
        "yield from ()",
        "updates/test_standing_order.py",
    ),
    "updates pile up numbered copies": (
        "archive/writer.py",
        "if displaced and outgrown and",
        "if False and",
        MODEL,
    ),
    "an update takes an excluded session": ("sessions/exclusion.py", "if not exclude:", "if True:", MODEL),
    "an update undoes another machine's forget": (
        "actions/forget.py",
        "forgotten.write(archive, session_id, at)",
        "pass",
        "updates/test_forgetting.py",
    ),
    "no prompt lifts a forget for an update": (
        "sessions/forgetting.py",
        " and self.at >= typed_at",
        "",
        MODEL,
    ),
    "an update is made every time for an open session": (
        "updates/scheduler.py",
        "if candidate.open_for and",
        "if False and",
        ORDER,
    ),
    "a script takes what an update needs": (
        "delivery/deliverer.py",
        "self._safeguard.open(event, self._config.commands)",
        "pass",
        "delivery/test_safeguard.py",
    ),
    "a session in the background closes": (
        "events/clients.py",
        "(session_id, named_by_marker, session.successor)",
        "(session_id, named_by_marker)",
        "events/test_background.py",
    ),
    "nothing in the background holds a session open": (
        "sessions/transcript.py",
        "if isinstance(entry, Continued):",
        "if False:",
        "e2e/test_real_sessions_are_kept.py",
    ),
}
