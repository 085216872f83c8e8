"""The user's words in a record of tool results: a reason for refusing, answers, and words beside a result."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from donewatch.claude.entries import Message
from donewatch.claude.raw import schema, user_input, wrappers
from donewatch.claude.raw.schema import Annotation, Block, Body, Record, ToolOutcome

_REFUSED = "The user doesn't want to proceed"
BEFORE_THE_REASON = "the user said:\n"
_AFTER_THE_REASON = "\n\nNote: The user's next"
# The client gives these reasons itself. The first may list what the user had answered so far.
CLIENTS_REASONS = ("The user wants to clarify", "The user has indicated")
_ANSWER_SO_FAR = re.compile(r"^ +(?:Answer|User notes): (.+)", re.MULTILINE)
_CLIENTS_WORDS_BESIDE = ("Tool loaded.",)


def is_only_output(record: Record) -> bool:
    """True for a record of tool results in which the user has had no say."""
    content = record.message.content
    if not (content and isinstance(content, list)) or record.user_feedback or _outcome_of(record).answers:
        return False
    return all(block.type == "tool_result" and not block.is_error for block in content)


def results_in(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.type == "tool_result"]


def refused_calls(results: list[Block]) -> list[str | None]:
    return [result.tool_use_id for result in results if _is_refusal(result)]


def messages(record: Record, blocks: list[Block]) -> Iterator[Message]:
    results = results_in(blocks)
    refusals = list(filter(_is_refusal, results))
    feedback = record.user_feedback
    for reason in [feedback] if feedback and len(refusals) < 2 else map(_reason, refusals):
        own = _ANSWER_SO_FAR.findall(reason) if reason.startswith(CLIENTS_REASONS) else [reason]
        yield from (Message("remark", words) for words in own if words.strip())
    for answer in _answers(_outcome_of(record)):
        yield Message("answer", answer, call_id=results[0].tool_use_id)
    for text in schema.texts(blocks):
        if user_input.is_peer_message(text):
            yield from user_input.peer_messages(text)
        elif text.startswith(user_input.INTERRUPTED):
            yield user_input.INTERRUPTION
        elif not (user_input.is_the_clients(text) or text in _CLIENTS_WORDS_BESIDE):
            yield from (Message("remark", words) for words in [wrappers.removed(text)] if words.strip())


def text_of(result: Block) -> str:
    with suppress(RecursionError):
        output = json.loads(bytes(result.content).decode(errors="replace"))
        return schema.first_text(schema.blocks(schema.fitted({"content": output}, Body).content))
    return ""


def _is_refusal(result: Block) -> bool:
    """A tool's own output may quote a refusal. It is then no error, or begins with something else."""
    return result.is_error and text_of(result).startswith(_REFUSED)


def _reason(refusal: Block) -> str:
    reason = text_of(refusal).partition(BEFORE_THE_REASON)[2]
    return wrappers.removed(
        reason.rpartition(_AFTER_THE_REASON)[0] if _AFTER_THE_REASON in reason else reason
    )


def _outcome_of(record: Record) -> ToolOutcome:
    return record.tool_use_result if isinstance(record.tool_use_result, ToolOutcome) else ToolOutcome()


def _answers(outcome: ToolOutcome) -> Iterator[str]:
    """Each answer, and then any note that the user has added to it."""
    for question, answer in outcome.answers.items():
        picked = [
            each for each in (answer if isinstance(answer, list) else [answer]) if isinstance(each, str)
        ]
        note = outcome.annotations.get(question, Annotation()).notes
        yield from filter(str.strip, (", ".join(picked), note))
