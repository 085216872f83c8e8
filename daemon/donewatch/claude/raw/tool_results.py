"""The user's words in a record of tool results: a reason for refusing, answers, and words beside a result."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from donewatch.claude.entries import Message
from donewatch.claude.raw import fields, user_input, wrappers
from donewatch.claude.raw.fields import Record

_REFUSED = "The user doesn't want to proceed"
BEFORE_THE_REASON = "the user said:\n"
_AFTER_THE_REASON = "\n\nNote: The user's next"
# The client gives these reasons itself. The first may list what the user had answered so far.
CLIENTS_REASONS = ("The user wants to clarify", "The user has indicated")
_ANSWER_SO_FAR = re.compile(r"^ +(?:Answer|User notes): (.+)", re.MULTILINE)
_CLIENTS_WORDS_BESIDE = ("Tool loaded.",)


class _Output(msgspec.Struct):
    type: Literal["tool_result"]
    is_error: bool = False


class _Outputs(msgspec.Struct):
    content: Annotated[list[_Output], msgspec.Meta(min_length=1)]


class _Outcome(msgspec.Struct):
    answers: None = None


class _RecordOfOutput(msgspec.Struct, rename="camel"):
    """A record does not fit this shape if it has anything but results, or has feedback or answers."""

    message: _Outputs
    user_feedback: None = None
    tool_use_result: _Outcome | str | list[msgspec.Raw] | None = None


_RECORD_OF_OUTPUT = msgspec.json.Decoder(_RecordOfOutput)


def is_only_output(line: bytes) -> bool:
    """True only for a whole record of tool results in which the user has had no say.

    It passes over the output without making text of it, and so takes a fraction of the time of a parse.
    """
    if b'"tool_result"' not in line:  # This saves the time of a failed decoding.
        return False
    try:
        results = _RECORD_OF_OUTPUT.decode(line).message.content
    except (ValueError, RecursionError):
        return False
    return not any(result.is_error for result in results)


def results_in(blocks: list[Record]) -> list[Record]:
    return [block for block in blocks if block.get("type") == "tool_result"]


def refused_calls(results: list[Record]) -> list[str | None]:
    return [fields.short_text(result, "tool_use_id") for result in results if _is_refusal(result)]


def messages(record: Record, blocks: list[Record]) -> Iterator[Message]:
    results = results_in(blocks)
    refusals = list(filter(_is_refusal, results))
    feedback = fields.whole_text(record, "userFeedback")
    for reason in [feedback] if feedback and len(refusals) < 2 else map(_reason, refusals):
        own = _ANSWER_SO_FAR.findall(reason) if reason.startswith(CLIENTS_REASONS) else [reason]
        yield from (Message("remark", words) for words in own if words.strip())
    for answer in _answers(fields.nested(record, "toolUseResult")):
        yield Message("answer", answer, call_id=fields.short_text(results[0], "tool_use_id"))
    for text in fields.texts(blocks):
        if user_input.is_peer_message(text):
            yield from user_input.peer_messages(text)
        elif text.startswith(user_input.INTERRUPTED):
            yield user_input.INTERRUPTION
        elif not (user_input.is_the_clients(text) or text in _CLIENTS_WORDS_BESIDE):
            yield from (Message("remark", words) for words in [wrappers.removed(text)] if words.strip())


def text_of(result: Record) -> str:
    return fields.first_text(fields.blocks(result.get("content")))


def _is_refusal(result: Record) -> bool:
    """A tool's own output may quote a refusal. It is then no error, or begins with something else."""
    return result.get("is_error") is True and text_of(result).startswith(_REFUSED)


def _reason(refusal: Record) -> str:
    reason = text_of(refusal).partition(BEFORE_THE_REASON)[2]
    return wrappers.removed(
        reason.rpartition(_AFTER_THE_REASON)[0] if _AFTER_THE_REASON in reason else reason
    )


def _answers(outcome: Record) -> Iterator[str]:
    """Each answer, and then any note that the user has added to it."""
    for question, answer in fields.nested(outcome, "answers").items():
        picked = [
            each for each in (answer if isinstance(answer, list) else [answer]) if isinstance(each, str)
        ]
        note = fields.whole_text(fields.nested(fields.nested(outcome, "annotations"), question), "notes")
        yield from filter(str.strip, (", ".join(picked), note))
