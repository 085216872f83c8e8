"""A delivery as plain data, for `status` and `history`. Their `--json` prints it as it is."""

from donewatch.common.text import iso_time
from donewatch.kept.store.deliveries import Delivery


def describe(delivery: Delivery) -> dict[str, object]:
    deadline = delivery.deadline if delivery.state == "waiting" else None
    return {
        "hook": delivery.hook,
        "state": delivery.state,
        "reason": delivery.reason,
        "next_attempt_at": iso_time(deadline) if deadline else None,
    }
