"""Why a marker does not fire. The values are stored and printed, so they never change."""

from enum import StrEnum


class SkipReason(StrEnum):
    # `age.py` gives these two.
    PRE_EXISTING = "pre-existing"
    IGNORED = "before ignore_before"
    # `ownership.py` gives these three.
    FORK = "fork"
    COPY = "copy"
    ALREADY_SEEN = "already seen"
    # `exclusion.py` decides this one.
    EXCLUDED = "excluded"
    # `mark --quiet` has asked for this.
    QUIET = "quiet"
    # The commands of these names have met the marker before the daemon did.
    RESTORED = "restored"
    FORGOTTEN = "forgotten"
