"""What a file event or a sweep reports: this transcript is worth reading."""

import os
from enum import IntEnum
from typing import NamedTuple


class Urgency(IntEnum):
    LIVE = 0
    """It is being written right now."""
    CATCHING_UP = 1
    NEVER_READ = 2
    """It has never been read to its end, as after the first start."""


class Change(NamedTuple):
    path: str
    urgency: Urgency
    size: int = 0
    changed_at: float = 0

    @classmethod
    def announced(cls, path: str) -> "Change":
        """The change that a file event stands for."""
        try:
            status = os.stat(path)
        except OSError:
            return cls(path, Urgency.LIVE)
        return cls(path, Urgency.LIVE, status.st_size, status.st_ctime)
