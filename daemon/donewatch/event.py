"""The event that hooks receive. Its fields are a public interface: add to them, never change one."""

import hashlib
from typing import Literal, get_args

import msgspec

from donewatch.text import json_line

Kind = Literal["done", "settled", "closed", "reopened"]
Trigger = Literal["live", "test", "replay"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class SessionInfo(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of a session and its marker. `list --json` prints these fields."""

    marker_id: str | None = None
    session_id: str
    transcript: str
    cwd: str | None = None
    project: str | None = None
    git_branch: str | None = None
    title: str | None = None
    command: str | None = None
    note: str = ""
    tags: tuple[str, ...] = ()
    done_at: str | None = None


class Event(SessionInfo, frozen=True, kw_only=True):
    schema: int = 1
    id: str
    event: Kind
    trigger: Trigger
    detected_at: str

    @classmethod
    def of(
        cls, about: SessionInfo, kind: Kind, at: str, trigger: Trigger = "live", batch: str = ""
    ) -> "Event":
        """A live event's id follows from its marker alone, so it survives even the loss of the state."""
        event_id = hashlib.sha256(f"{about.marker_id} {kind} {batch}".encode()).hexdigest()[:32]
        known = {name: getattr(about, name) for name in SessionInfo.__struct_fields__}
        return cls(id=event_id, event=kind, trigger=trigger, detected_at=at, **known)

    def fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in FIELDS}

    def as_json(self) -> str:
        return json_line(self.fields())

    def as_text(self) -> dict[str, str]:
        """The fields that have a value, as the environment and templates show them."""
        return {
            name: " ".join(value) if isinstance(value, tuple) else str(value)
            for name, value in self.fields().items()
            if value is not None
        }


FIELDS = ("schema", "id", "event", "trigger", *SessionInfo.__struct_fields__, "detected_at")
