"""What a file event or a sweep reports: this transcript is worth reading."""

import os
from enum import IntEnum
from typing import NamedTuple

from donewatch.common import files


class Urgency(IntEnum):
    LIVE = 0
    """The file is being written right now."""
    CATCHING_UP = 1
    BACKLOG = 2
    """The file has never been read to its end, as after the first start or the copying of a backup."""


class Change(NamedTuple):
    path: str
    urgency: Urgency
    size: int = 0
    changed_at: float = 0
    """Its ctime, or 0 if it is gone."""

    @classmethod
    def of(cls, path: str, urgency: Urgency) -> "Change":
        try:
            status = os.stat(path)
        except OSError:
            return cls(path, max(urgency, Urgency.CATCHING_UP))
        # A backup that is being copied in sends file events too, and must not delay a live marker.
        return cls(
            path, Urgency.BACKLOG if files.is_backdated(status) else urgency, status.st_size, status.st_ctime
        )
