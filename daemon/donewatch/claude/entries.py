"""Entries."""

from typing import NamedTuple


class Ending(NamedTuple):
    """What a transcript's last prompt or reply says."""

    last_active_at: float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    headless: bool | None = None
