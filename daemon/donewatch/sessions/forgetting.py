"""The rule for whether a session is forgotten: the later of `forget` and of what lifts it counts."""

from typing import NamedTuple

REASON = "the session was forgotten"


class Forgetting(NamedTuple):
    """The state and each archive may know another `at`. The latest counts."""

    at: float = 0
    """When `forget` was run, or 0 if it never was."""
    lifted_at: float = 0
    """When this machine saw a new prompt or marker after that, or a replay that named the session."""

    def merged(self, other: "Forgetting") -> "Forgetting":
        return Forgetting(max(self.at, other.at), max(self.lifted_at, other.lifted_at))

    def is_in_force(self, typed_at: float = 0) -> bool:
        """`typed_at` is the latest date of the session's prompts and markers."""
        return self.at > self.lifted_at and self.at >= typed_at
