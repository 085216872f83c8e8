"""The queue of deliveries. A delivery is one event on its way to one hook.

Commands change deliveries while the daemon runs, so each update names the state that it expects to find.
"""

import sqlite3
import time
from collections.abc import Container, Mapping
from enum import IntEnum, StrEnum
from typing import Literal, NamedTuple

from donewatch.sessions.event import Event
from donewatch.state import events
from donewatch.state.database import Queries
from donewatch.state.events import Origin, StoredEvent

DeliveryState = Literal["waiting", "running", "ok", "skipped", "failed", "cancelled"]


class Due(IntEnum):
    """When a waiting delivery is to run. The values are stored, and a hook takes the lowest first."""

    NOW = 0
    AFTER_LIVE_EVENTS = 1
    """It is an update or part of a replay. Those come in thousands, and must not hold up a new marker."""
    AFTER_A_PAUSE = 2
    """`due_at` says when the pause ends."""
    PARKED = 3
    """It waits for another delivery of its session to end, and costs nothing until `unpark` is called."""


class Cause(StrEnum):
    """Who has postponed or ended a delivery, if it was not the hook's own result. The values are stored."""

    GUARD = "guard"
    DISCARDED = "discarded"
    """The user has given it up."""


ALERT = "(alert)"
"""The hook name under which donewatch queues its own notifications."""

# This is spelled exactly as in the schema, or SQLite would not use the partial index.
_UNFINISHED = "state IN ('waiting', 'running', 'failed')"
_IS_NO_TEST_OR_ALERT = "notice IS NULL AND trigger != 'test'"
_LAST_OF_A_HOOK = f"d.session_id = ? AND hook = ? AND {_IS_NO_TEST_OR_ALERT} ORDER BY event DESC, id DESC"
_COLUMNS = (
    "id, hook, type, state, attempts, failures, due, due_at, changed_at, cause, reason, notice, reported"
)
_IN_BULK = ("replay", "update")
_DUE_AT_ONCE = (
    f"(SELECT CASE WHEN trigger IN {_IN_BULK} THEN {Due.AFTER_LIVE_EVENTS} ELSE {Due.NOW} END"
    " FROM events WHERE number = event)"
)
_DUE_BY = f"(due, due_at) <= ({Due.AFTER_A_PAUSE}, ?)"
_IS_PAUSED = f"state = 'waiting' AND due = {Due.AFTER_A_PAUSE}"

_MOST_PAUSES_CHECKED = 100
"""A limit to the search for a live retry, as thousands of replayed ones may be due after an outage."""


class Delivery(NamedTuple):
    id: int
    hook: str
    type: str
    state: DeliveryState
    attempts: int
    failures: int
    due: Due
    due_at: float
    changed_at: float
    """When it last began, or was postponed or cancelled."""
    cause: Cause | None
    reason: str
    alert: str | None
    reported: bool
    event_number: int
    event: Event
    origin: Origin

    @property
    def deadline(self) -> float | None:
        """When its pause ends. None if it is parked, or due at once."""
        return self.due_at if self.due == Due.AFTER_A_PAUSE else None


class Deliveries(Queries):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.has_new_work = False
        """Set whenever this object makes a delivery due. The deliverer clears it, and looks at the queues."""

    def add(self, event_number: int, session_id: str, hook_types: Mapping[str, str]) -> list[int]:
        """Queues one delivery for each hook, and returns their ids."""
        return [self._add(event_number, session_id, name, kind, None) for name, kind in hook_types.items()]

    def add_alert(self, event_number: int, session_id: str, text: str) -> int:
        return self._add(event_number, session_id, ALERT, "notify", text)

    def get(self, delivery_id: int) -> Delivery:
        return self._select("id = ?", delivery_id)[0]

    def state_of(self, delivery_id: int) -> str | None:
        return self._value(str, "SELECT state FROM deliveries WHERE id = ?", delivery_id)

    def of_event(self, stored: StoredEvent) -> list[Delivery]:
        condition = "d.session_id = ? AND event = ? AND notice IS NULL ORDER BY id"
        return self._select(condition, stored.event.session_id, stored.number)

    def unfinished(self, session_id: str | None = None) -> list[Delivery]:
        """What waits, runs or has failed, apart from tests and donewatch's own alerts."""
        if session_id is None:
            return self._select(f"{_UNFINISHED} AND {_IS_NO_TEST_OR_ALERT} ORDER BY +id")
        return self._select(
            f"{_UNFINISHED} AND d.session_id = ? AND {_IS_NO_TEST_OR_ALERT} ORDER BY +id", session_id
        )

    def unfinished_closed(self, session_id: str, types: Container[str]) -> list[Delivery]:
        return [d for d in self.unfinished(session_id) if d.event.event == "closed" and d.type in types]

    def latest(self, hook: str, session_id: str, up_to_event: int) -> Delivery | None:
        """The hook's last delivery for a session. A mere update of its copy does not count."""
        return self._first(
            f"event <= ? AND trigger != 'update' AND {_LAST_OF_A_HOOK}", up_to_event, session_id, hook
        )

    def last_of_all(self, hook: str, session_id: str) -> Delivery | None:
        """Like `latest`, but an update counts too."""
        return self._first(_LAST_OF_A_HOOK, session_id, hook)

    def first_unfinished(self, hook: str, up_to: Delivery) -> Delivery | None:
        condition = f"{_UNFINISHED} AND d.session_id = ? AND hook = ? AND event <= ? AND trigger != 'update'"
        return self._first(f"{condition} ORDER BY event", up_to.event.session_id, hook, up_to.event_number)

    def next_due(self, hook: str, now: float) -> Delivery | None:
        first = self._first(
            f"state = 'waiting' AND hook = ? AND {_DUE_BY} ORDER BY due, due_at, id", hook, now
        )
        if first is None or first.event.trigger not in _IN_BULK:
            return first
        return self._live_after_a_pause(hook, now) or first

    def next_deadline(self, hook: str) -> float | None:
        return self._value(float, f"SELECT min(due_at) FROM deliveries WHERE {_IS_PAUSED} AND hook = ?", hook)

    def scheduled(self, hook: str) -> list[Delivery]:
        """The hook's waiting deliveries that are not parked, oldest first."""
        return self._select(f"state = 'waiting' AND hook = ? AND due < {Due.PARKED} ORDER BY +id", hook)

    def id_waiting_before(self, delivery: Delivery) -> int | None:
        """The delivery that is directly ahead of this one, on the same hook and for the same session."""
        query = f"SELECT id FROM deliveries INDEXED BY deliveries_open WHERE {_UNFINISHED}"
        query += (
            " AND state = 'waiting' AND session_id = ? AND hook = ? AND event < ? ORDER BY event DESC LIMIT 1"
        )
        return self._value(int, query, delivery.event.session_id, delivery.hook, delivery.event_number)

    def active_hooks(self, session_id: str, soon: float) -> set[str]:
        """The hooks that run for this session now, or are due to by `soon`."""
        query = f"SELECT hook FROM deliveries WHERE {_UNFINISHED} AND session_id = ?"
        query += f" AND (state = 'running' OR (state = 'waiting' AND {_DUE_BY}))"
        return {hook for (hook,) in self._db.execute(query, (session_id, soon))}

    def running(self) -> list[tuple[int, int, float]]:
        """The id, the number of attempts and the starting time of each delivery that is marked as running."""
        query = f"SELECT id, attempts, changed_at FROM deliveries WHERE {_UNFINISHED} AND state = 'running'"
        return self._db.execute(query).fetchall()

    def begin(self, delivery_id: int, now: float) -> bool:
        """Returns False if the delivery was discarded just now. It must not run then."""
        change = "state = 'running', attempts = attempts + 1, changed_at = ?"
        return self._update(delivery_id, "'waiting'", change, now)

    def take_back_attempt(self, delivery_id: int) -> None:
        """For an attempt that has ended before its hook was run."""
        self._update(delivery_id, "'running'", "attempts = attempts - 1")

    def count_failure(self, delivery_id: int) -> None:
        self._update(delivery_id, "'running'", "failures = failures + 1")

    def set_reported(self, delivery_id: int, reason: str) -> None:
        self._update(delivery_id, "'waiting', 'running'", "reported = 1, reason = ?", reason)

    def postpone(
        self, delivery_id: int, reason: str, now: float, seconds: float | None, cause: Cause | None = None
    ) -> None:
        """With no `seconds`, it is parked."""
        change = "state = 'waiting', reason = ?, cause = ?, changed_at = ?, due = ?, due_at = ?"
        due = (Due.PARKED, 0) if seconds is None else (Due.AFTER_A_PAUSE, now + seconds)
        self._update(delivery_id, "'waiting', 'running'", change, reason, cause, now, *due)

    def end(
        self, delivery_id: int, state: DeliveryState, reason: str = "", cause: Cause | None = None
    ) -> None:
        change = "state = ?, reason = ?, cause = ?"
        self._update(delivery_id, "'waiting', 'running'", change, state, reason, cause)

    def cancel(self, delivery_id: int, reason: str, cause: Cause | None = None) -> bool:
        """Gives up a delivery, unless it is running or has ended."""
        change = "state = 'cancelled', reason = ?, cause = ?, changed_at = ?"
        return self._update(delivery_id, "'waiting', 'failed'", change, reason, cause, time.time())

    def cancel_updates_before(self, later: Delivery) -> None:
        """A later copy takes their place, so it never waits for them."""
        for update in self.unfinished(later.event.session_id):
            is_earlier = update.hook == later.hook and update.event_number < later.event_number
            if is_earlier and update.event.trigger == "update":
                self.cancel(update.id, "a later copy takes its place")

    def end_as_whole(self, delivery_id: int) -> None:
        """For a copy that has failed, and has since been found whole on its disk."""
        self._update(
            delivery_id, "'waiting', 'failed'", "state = 'ok', reason = 'the copy is whole', cause = NULL"
        )

    def cancel_closed(self, session_id: str, types: Container[str], reason: str) -> bool:
        """Cancels the session's `closed` deliveries to hooks of these types. True if there was one."""
        return sum(self.cancel(d.id, reason) for d in self.unfinished_closed(session_id, types)) > 0

    def try_again(self, delivery_id: int, *, count_anew: bool) -> None:
        self._requeue(delivery_id, "'waiting', 'failed'", ", failures = 0" if count_anew else "")

    def requeue_interrupted(self, delivery_id: int) -> None:
        """Queues a delivery again that a stop or a crash has cut off. That does not count as a failure."""
        self._requeue(delivery_id, "'running'")

    def repeat(self, delivery_id: int, now: float, seconds: float) -> None:
        """Queues a delivery again that has ended."""
        if self._requeue(delivery_id, "'ok', 'skipped'", ", failures = 0, reported = 0") and seconds:
            self.postpone(delivery_id, "", now, seconds)

    def unpark(self, session_id: str | None = None) -> None:
        """Makes the first parked delivery of each hook and session due, so that the guard looks again."""
        only, values = ("AND session_id = ?", [session_id]) if session_id else ("", [])
        first_in_line = self._db.execute(
            f"SELECT id, due, min(event) FROM deliveries INDEXED BY deliveries_open WHERE {_UNFINISHED}"
            f" AND state = 'waiting' {only} GROUP BY session_id, hook",
            values,
        )
        for delivery_id, due, _ in first_in_line.fetchall():
            if due == Due.PARKED:
                self._make_due("id = ?", delivery_id)

    def recheck_guard_waits(self, session_id: str | None = None) -> None:
        """Makes the deliveries due that the guard has postponed. A retry keeps its pause."""
        only, values = ("AND session_id = ?", [session_id]) if session_id else ("", [])
        self._make_due(f"{_UNFINISHED} AND state = 'waiting' AND cause = ? {only}", Cause.GUARD, *values)

    def undo_future_deadlines(self, now: float) -> None:
        """Ends the pauses that seem to begin in the future, because the clock has been turned back."""
        self._make_due(f"{_IS_PAUSED} AND changed_at > ?", now)

    def _requeue(self, delivery_id: int, states: str, further_changes: str = "") -> bool:
        change = f"state = 'waiting', reason = '', cause = NULL{further_changes}"
        if was_changed := self._update(delivery_id, states, change):
            self._make_due("id = ?", delivery_id)
        return was_changed

    def _make_due(self, condition: str, *values: object) -> None:
        self._db.execute(f"UPDATE deliveries SET due = {_DUE_AT_ONCE}, due_at = 0 WHERE {condition}", values)
        self.has_new_work = True

    def _live_after_a_pause(self, hook: str, now: float) -> Delivery | None:
        """The first delivery whose pause has ended, and whose event is no replay or update."""
        row = self._db.execute(
            f"SELECT id FROM (SELECT id, event, due_at FROM deliveries WHERE {_IS_PAUSED} AND hook = ?"
            f" AND due_at <= ? ORDER BY due_at LIMIT {_MOST_PAUSES_CHECKED})"
            f" CROSS JOIN events ON number = event WHERE trigger NOT IN {_IN_BULK} ORDER BY due_at LIMIT 1",
            (hook, now),
        ).fetchone()
        return self.get(row[0]) if row else None

    def _first(self, condition: str, *values: object) -> Delivery | None:
        return next(iter(self._select(f"{condition} LIMIT 1", *values)), None)

    def _select(self, condition: str, *values: object) -> list[Delivery]:
        rows = self._db.execute(
            f"SELECT {_COLUMNS}, {events.COLUMNS} FROM deliveries d CROSS JOIN events ON number = event"
            f" WHERE {condition}",
            values,
        )
        own = _COLUMNS.count(",") + 1
        return [Delivery._make((*row[:own], *StoredEvent.from_row(*row[own:]))) for row in rows]

    def _update(self, delivery_id: int, states: str, change: str, *values: object) -> bool:
        statement = f"UPDATE deliveries SET {change} WHERE id = ? AND +state IN ({states})"
        return self._db.execute(statement, (*values, delivery_id)).rowcount > 0

    def _add(self, event: int, session_id: str, hook: str, kind: str, notice: str | None) -> int:
        statement = "INSERT INTO deliveries (event, session_id, hook, type, notice, due)"
        statement += f" SELECT event, ?2, ?3, ?4, ?5, {_DUE_AT_ONCE} FROM (SELECT ?1 AS event)"
        self.has_new_work = True
        return self._db.execute(statement, (event, session_id, hook, kind, notice)).lastrowid or 0
