"""The mutants of the standing order, in the form that `mutants.py` describes."""

MODEL, ORDER = "delivery/test_two_machines.py", "delivery/test_standing_order.py"
HOLDING = "delivery/test_holding.py"

OF_THE_UPDATES = {
    "an update misses a change": (
        "daemon/looks.py",
        "self.compare_after(reading.path, seconds)",
        "pass",
        MODEL,
    ),
    "no update follows a start": (
        "delivery/standing_order.py",
        "_Round(transcripts, known)",
        "_Round([], known)",
        MODEL,
    ),
    "an update believes any copy": (
        "archive/comparing.py",
        "if is_alike and not must_read:",
        "if not must_read:",
        MODEL,
    ),
    "an update overlooks numbered copies": (
        "archive/comparing.py",
        "if each.transcript.parent == project)",
        "if each.transcript == project / file.name)",
        ORDER,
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
        "delivery/test_forgetting.py",
    ),
    "no prompt lifts a forget for an update": (
        "sessions/forgetting.py",
        " and self.at >= typed_at",
        "",
        MODEL,
    ),
    "an update is made every time for an open session": (
        "delivery/standing_order.py",
        "if request.open_for and",
        "if False and",
        ORDER,
    ),
    "nothing is held before a script": (
        "delivery/attempt.py",
        "if holds_first:",
        "if False:",
        MODEL,
    ),
    "nothing is held after a script": (
        "delivery/attempt.py",
        "if not is_safe:",
        "if False:",
        HOLDING,
    ),
    "what is held goes before an archive has it": (
        "catalog/coverage.py",
        "all(map(has_it, takers.values()))",
        "True",
        MODEL,
    ),
    "what is held goes before the last archive has it": (
        "catalog/coverage.py",
        "all(map(has_it, takers.values()))",
        "any(map(has_it, takers.values()))",
        HOLDING,
    ),
    "what is held goes though no archive takes it": (
        "catalog/coverage.py",
        "comparing.live_has_the_held(sources)",
        "True",
        HOLDING,
    ),
    "what is held bypasses a scrubbing script": (
        "config/chains.py",
        "return has_script_ahead or",
        "return False and",
        HOLDING,
    ),
    "one archive is not filled from another": (
        "archive/comparing.py",
        "for source in session.all():",
        "for source in (*session.live, *session.held):",
        ORDER,
    ),
    "a whole copy ends no failure": (
        "delivery/outcomes.py",
        "self._deliveries.end_as_whole(delivery.id)",
        "pass",
        ORDER,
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
