"""The event that hooks receive. Its fields are a public interface: add to them, never change one."""

import hashlib
from typing import Literal, get_args

import msgspec

from donewatch.text import json_line

Kind = Literal["done", "settled", "closed", "reopened", "failed"]
SessionState = Literal["done", "reopened", "unmarked"]
Trigger = Literal["live", "test", "replay", "update"]
"""No script gets an `update`. It only has a copy made or brought up to date."""
KINDS: tuple[Kind, ...] = get_args(Kind)
STATES: tuple[SessionState, ...] = get_args(SessionState)


class EarlierMarker(msgspec.Struct, frozen=True):
    """A marker whose note or tags the session still has, since no later marker has had any."""

    id: str
    note: str
    time: float | None = None
    is_copy: bool = False
    """A fork has copied it from its original, so it does not count."""


class SessionInfo(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of a session and its marker. `list --json` prints its `fields`."""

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
    state: SessionState = "done"
    workspace: str | None = None
    headless: bool = False
    last_active_at: str | None = None
    earlier: tuple[EarlierMarker, ...] = ()
    new_note: str | None = None
    """These two are the marker's, and are never shown: see `describe.as_kept`."""

    def fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _SHOWN_FIELDS}


_SHOWN_FIELDS = tuple(name for name in SessionInfo.__struct_fields__ if name not in ("earlier", "new_note"))


class Event(SessionInfo, frozen=True, kw_only=True):
    schema: int = 1
    id: str
    event: Kind
    trigger: Trigger
    detected_at: str
    hook: str | None = None
    """The hook that has failed. Only a `failed` event has this and `error`."""
    error: str | None = None

    @classmethod
    def of(cls, info: SessionInfo, kind: Kind, at: str, trigger: Trigger = "live", key: str = "") -> "Event":
        """`key` tells apart the events of one kind that share a marker, or have none.

        The id depends on nothing that is stored, so it is the same even after the state was lost.
        """
        event_id = hashlib.sha256(f"{info.marker_id} {kind} {key}".encode()).hexdigest()[:32]
        known = {name: getattr(info, name) for name in SessionInfo.__struct_fields__}
        return cls(id=event_id, event=kind, trigger=trigger, detected_at=at, **known)

    @property
    def occasion(self) -> str:
        """What messages call it. An update is no event in the session's life."""
        return "update" if self.trigger == "update" else self.event

    def fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in (FIELDS if self.event == "failed" else _COMMON_FIELDS)}

    def as_json(self) -> str:
        return json_line(self.fields())

    def as_text(self) -> dict[str, str]:
        """The fields that have a value, as the environment and templates show them."""
        return {name: _as_text(value) for name, value in self.fields().items() if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return " ".join(value) if isinstance(value, tuple) else str(value)


_COMMON_FIELDS = ("schema", "id", "event", "trigger", *_SHOWN_FIELDS, "detected_at")
FIELDS = (*_COMMON_FIELDS, "hook", "error")
