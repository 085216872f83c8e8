"""The rule for which session a file belongs to, in a root and in an archive alike.

| name                                  | what it is                                      | session |
| <id>.jsonl                            | the transcript, or an archive's current copy    | <id>    |
| <id>.2.jsonl                          | an earlier copy, which an archive keeps         | <id>    |
| <id>.sync-conflict-1.jsonl            | a conflict copy of Syncthing's                  | <id>    |
| <id> (conflicted copy).jsonl          | a conflict copy of Dropbox's or Nextcloud's     | <id>    |
| <uuid> 2.jsonl, <uuid>-laptop.jsonl   | a conflict copy of any other program's          | <uuid>  |
| <id>.orphaned-1-ab.jsonl              | a transcript that the client has set aside      | <id>    |
| <id>.jsonl.superseded-1               | the same                                        | <id>    |
| <id>.jsonl.zst                        | a copy that cannot be read as it is             | <id>    |
| <id>                                  | the side folder, with tool output and subagents | <id>    |
| my.copy.jsonl                         | a file that the user has renamed                | my.copy |

An `agent-*.jsonl` is no transcript, and only its records tell whose it is: see `session_files.py`.
"""

import os
import re
from pathlib import Path

from donewatch.claude.project_names import UUID
from donewatch.text import clean

_SUFFIX = ".jsonl"
_CONFLICT = r" \([^)]*conflict"
_ID = rf"(?!agent-)(?>{UUID}|(?:[^. ]++|(?!{_CONFLICT}) )+)"
_TRANSCRIPT = re.compile(rf"{_ID}\.jsonl")
_CURRENT_OR_NUMBERED = re.compile(rf"{_ID}(?:\.\d+)?\.jsonl")
_ID_AT_THE_START = re.compile(
    rf"{UUID}|.*?(?=(?:\.\d+)?(?:\.jsonl|\.orphaned-|\.sync-conflict|{_CONFLICT})|\Z)", re.DOTALL
)


def session_id(path: str | os.PathLike[str]) -> str:
    """The session that a file or side folder belongs to. `path` may be a bare name."""
    return clean(id_as_spelled(path))


def id_as_spelled(path: str | os.PathLike[str]) -> str:
    """Like `session_id`, but bytes that are not UTF-8 are kept, so that a file can be named after it."""
    match = _ID_AT_THE_START.match(os.fspath(path).rpartition("/")[2])
    return match[0] if match else ""


def is_transcript(name: str) -> bool:
    """Whether a file of this name in a root is a session. No copy of one is."""
    return _TRANSCRIPT.fullmatch(name) is not None


def is_current_or_numbered(name: str) -> bool:
    """Whether an archive itself gives this name to a copy of a transcript."""
    return _CURRENT_OR_NUMBERED.fullmatch(name) is not None


def is_copy(name: str) -> bool:
    """Whether a file of this name holds a session's transcript: now, at an earlier time, or in a conflict."""
    return is_transcript(name) or (has_transcript_suffix(name) and is_transcript(current_name(name)))


def current_name(copy: str | os.PathLike[str]) -> str:
    """The name of the transcript that a file is a copy of."""
    return transcript_name(id_as_spelled(copy))


def has_transcript_suffix(name: str) -> bool:
    return name.endswith(_SUFFIX) or f"{_SUFFIX}.superseded-" in name


def transcript_name(session: str, number: int | None = None) -> str:
    """With a number, it is the name of an earlier copy."""
    return f"{session}{'' if number is None else f'.{number}'}{_SUFFIX}"


def side_folder(project: Path, session: str) -> Path:
    return project / session
