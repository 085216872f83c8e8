"""What `status` and `history` say, as plain data. Their `--json` prints it as it is."""

from donewatch.common.text import iso_time
from donewatch.kept.store.deliveries import Delivery


def describe(delivery: Delivery) -> dict[str, object]:
    is_timed = delivery.state == "waiting" and delivery.due_at
    return {
        "hook": delivery.hook,
        "state": delivery.state,
        "reason": delivery.reason,
        "next_attempt_at": iso_time(delivery.due_at or 0) if is_timed else None,
    }
