"""Which records end the model's turn, or begin one without a prompt."""

from donewatch.claude.entries import TurnChange
from donewatch.claude.raw import fields, user_input
from donewatch.claude.raw.decode import Record


def change(record: Record, user_text: str) -> TurnChange | None:
    """`user_text` is a text that the client has put in the user's name, if the record has one."""
    if record.get("isSidechain"):
        return None
    if record.get("type") == "assistant":
        return "ended" if fields.nested(record, "message").get("stop_reason") == "end_turn" else None
    is_timing = record.get("type") == "system" and record.get("subtype") == "turn_duration"
    if is_timing or is_stopped_by_hook(record, user_text):
        return "ended"
    if user_text.startswith(user_input.STARTS_A_TURN):
        return "resumed"
    return "interrupted" if user_text.startswith(user_input.INTERRUPTED) else None


def is_stopped_by_hook(record: Record, user_text: str) -> bool:
    """Whether the record says that one of the client's own hooks has ended the turn."""
    if record.get("type") == "system":
        return record.get("preventContinuation") is True
    return user_text.startswith(user_input.STOPPED_BY_HOOK)
