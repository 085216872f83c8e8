"""Turns the lines of a transcript into entries, and says which lines are worth that.

Parsing is slow, so a reader names a selection, and a byte search picks the lines for it. A selection may
pick too many lines, but never too few. Add selections together with `+`.
"""

from functools import partial

import stringzilla

from donewatch.claude.entries import NOT_JSON, TOO_LONG, Entry, Unreadable
from donewatch.claude.lines import Line, Selection
from donewatch.claude.raw import records
from donewatch.claude.raw.fields import decode

# Other tools respace and re-escape transcripts, so a needle holds no space, slash or angle bracket.
COMMANDS: Selection = (b"command-name",)
TITLES: Selection = (b'-title"',)
PROMPTS: Selection = (b'"user"', b"queued_command", b"queue-operation")
REPLIES: Selection = (b'"assistant"',)
TURN_ENDS: Selection = (b"end_turn", b"turn_duration", b"preventContinuation")
CONTINUATIONS: Selection = (b"continued-in",)
MESSAGES: Selection = PROMPTS + REPLIES + COMMANDS
WITH_ID: Selection = (b'"uuid"',)
WITH_DIRECTORY: Selection = (b'"cwd"',)
WITH_HEADLESS: Selection = (b'"entrypoint"',)
WITH_PLAN: Selection = (b'"slug"',)
WITH_VERSION: Selection = (b'"version"',)

# These mark the records that have no `role`.
_OTHER_RECORDS = (
    *COMMANDS,
    *TITLES,
    *CONTINUATIONS,
    b"queued_command",
    b"queue-operation",
    b"turn_duration",
    b"preventContinuation",
)
# These mark the tool results that may hold a refusal, or words of the user's.
_OTHER_RECORDS_OR_WORDS = (*_OTHER_RECORDS, b'"text":', b'"answers"', b"want to proceed", b'"userFeedback"')


def entries_in(line: Line, *, with_tool_results: bool = True) -> list[Entry | Unreadable]:
    """Usually a line has one entry. A damaged one has the whole records at either end, if there are any.

    Only the conversation needs tool results, and then only those in which the user has had a say.
    """
    if line.data is None:
        return [Unreadable(line.offset, TOO_LONG)]
    if _is_only_tool_output(line.data, _OTHER_RECORDS_OR_WORDS if with_tool_results else _OTHER_RECORDS):
        return []
    whole, is_damaged = decode(line.data)
    entries = [records.entry_of(record, line.offset) for record in whole]
    return [Unreadable(line.offset, NOT_JSON), *entries] if is_damaged else [*entries]


def _is_only_tool_output(line: bytes, signs_of_more: Selection) -> bool:
    """Tool output is most of a transcript, and tells nothing, so it is passed over unparsed.

    A line with a second `role` may be torn output with a prompt glued on, and must be parsed.
    """
    return (
        stringzilla.find(line, b'"type":"tool_result"') >= 0
        and stringzilla.count(line, b'"role"') == 1
        and not any(map(partial(stringzilla.contains, line), signs_of_more))
    )
