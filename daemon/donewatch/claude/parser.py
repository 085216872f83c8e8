"""Turns the lines of a transcript into entries, and says which lines are worth that.

Parsing is slow, so a reader names a selection, and a byte search picks the lines for it. A selection may
pick too many lines, but never too few. Add selections together with `+`.
"""

from donewatch.claude.entries import NOT_JSON, TOO_LONG, Entry, Unreadable
from donewatch.claude.lines import Line, Selection
from donewatch.claude.raw import records, tool_results
from donewatch.claude.raw.decoding import decode

# Other tools respace and re-escape transcripts, so a needle holds no space, slash or angle bracket.
COMMANDS: Selection = (b"command-name",)
TITLES: Selection = (b'-title"', b'"summary"')
PROMPTS: Selection = (b'"user"', b"queued_command", b"queue-operation")
REPLIES: Selection = (b'"assistant"',)
TURN_ENDS: Selection = (b"end_turn", b"turn_duration", b"preventContinuation")
PULL_REQUESTS: Selection = (b"pr-link",)
CONTINUATIONS: Selection = (b"continued-in",)
MESSAGES: Selection = PROMPTS + REPLIES + COMMANDS
EDITS: Selection = (b'Edit"', b'"Write"', b"want to proceed")
"""The calls that change a file, and their refusals."""
WITH_ID: Selection = (b'"uuid"',)
WITH_DIRECTORY: Selection = (b'"cwd"',)
WITH_HEADLESS: Selection = (b'"entrypoint"',)
WITH_PLAN: Selection = (b'"slug"',)
WITH_VERSION: Selection = (b'"version"',)


def entries_in(line: Line) -> list[Entry | Unreadable]:
    """Usually a line has one entry. A damaged one has the whole records at either end, if there are any."""
    if line.data is None:
        return [Unreadable(line.offset, TOO_LONG)]
    whole, is_damaged = decode(line.data)
    entries = [
        records.entry_of(record, line.offset) for record in whole if not tool_results.is_only_output(record)
    ]
    return [Unreadable(line.offset, NOT_JSON), *entries] if is_damaged else [*entries]
