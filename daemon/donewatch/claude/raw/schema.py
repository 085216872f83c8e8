"""The fields of a record that any rule reads. Decoding skips all others, such as thinking and usage.

The format changes, so every field may be missing. One of an odd type counts as missing: see `fitted`.
"""

import functools
import json
from datetime import UTC, datetime
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec

from donewatch.text import clean

LONGEST = 4096
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

Short = Annotated[str, msgspec.Meta(max_length=LONGEST, pattern=r"\A[^\x00]*\Z")]
"""A name, an id or a path: clean, and of a length that is safe to store."""

_Fields = TypeVar("_Fields", bound=msgspec.Struct)


class Block(msgspec.Struct, gc=False):
    """A piece of a message: a text, a file, a tool call or a tool's result."""

    type: str = ""
    text: str | None = None
    id: Short | None = None
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: Short | None = None
    is_error: bool = False
    content: msgspec.Raw = msgspec.Raw(b"null")
    """A tool's output. That is most of a transcript, so it is decoded only on demand."""


Content = str | list[Block] | None


class Body(msgspec.Struct, frozen=True, gc=False):
    content: Content = None
    stop_reason: str | None = None


class Author(msgspec.Struct, frozen=True, gc=False):
    kind: str = ""


class Attachment(msgspec.Struct, frozen=True, rename="camel", gc=False):
    type: str = ""
    command_mode: str | None = None
    prompt: Content = None
    origin: Author = Author()
    is_meta: Any = False


class Annotation(msgspec.Struct, gc=False):
    notes: str = ""


class ToolOutcome(msgspec.Struct, gc=False):
    answers: dict[str, Any] = {}
    annotations: dict[str, Annotation] = {}


class Record(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str = ""
    uuid: Short | None = None
    parent_uuid: Short | None = None
    timestamp: str = ""
    session_id: Short | None = None
    cwd: Short | None = None
    git_branch: Short | None = None
    version: Short = ""
    entrypoint: str = ""
    slug: Short | None = None
    forked_from: Any = None
    is_sidechain: Any = False
    is_meta: Any = False
    is_compact_summary: Any = False

    # Prompts, replies and results
    message: Body = Body()
    attachment: Attachment = Attachment()
    origin: Author = Author()
    turn_origin: str = ""
    prompt_id: Short | None = None
    is_api_error_message: Any = False
    tool_use_result: ToolOutcome | str | list[msgspec.Raw] | None = None
    user_feedback: str = ""
    feedback_typed: bool = False

    # The queue, and the client's bookkeeping
    content: Content = None
    operation: str = ""
    reason: str = ""
    prevent_continuation: bool = False
    custom_title: str = ""
    ai_title: str = ""
    summary: str = ""
    leaf_uuid: Short | None = None
    pr_url: Short = ""
    last_prompt: str = ""
    continued_in_session_id: Short | None = None

    # donewatch's own records
    id: Short | None = None
    command_name: Short | None = msgspec.field(default=None, name="command-name")
    note: str = ""
    done_at: str = ""


def fitted(values: dict[str, Any], kind: type[_Fields]) -> _Fields:
    """Makes a struct of any JSON object. Unlike `msgspec.convert`, it leaves out what has an odd type."""
    given = (field for field in _fields_of(kind) if field.encode_name in values)
    pairs = ((field.name, _fitted_value(values[field.encode_name], field.type)) for field in given)
    return kind(**{name: value for name, value in pairs if value is not None})


_fields_of = functools.cache(msgspec.structs.fields)


def _fitted_value(value: Any, kind: Any) -> Any:
    """None if the value does not fit."""
    outer, inner = get_origin(kind) or kind, get_args(kind)
    if outer in (Union, UnionType):
        return next((fit for option in inner if (fit := _fitted_value(value, option)) is not None), None)
    if kind is Any or kind is msgspec.Raw:
        return value if kind is Any else msgspec.Raw(json.dumps(value))
    if kind == Short:
        return clean(value[:LONGEST]) if isinstance(value, str) else None
    if issubclass(kind := outer, msgspec.Struct):
        return fitted(value, kind) if isinstance(value, dict) else None
    if not isinstance(value, kind):
        return None
    if isinstance(value, list):
        return [fit for item in value if (fit := _fitted_value(item, inner[0])) is not None]
    if isinstance(value, dict):
        return {key: fit for key, item in value.items() if (fit := _fitted_value(item, inner[1])) is not None}
    return value


def seconds(timestamp: str) -> float | None:
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    since_the_epoch = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return since_the_epoch if 0 <= since_the_epoch < _LAST_TIME else None


def blocks(content: Content) -> list[Block]:
    return [Block("text", content)] if isinstance(content, str) else content or []


def texts(content: list[Block]) -> list[str]:
    return [block.text for block in content if block.type == "text" and block.text is not None]


def first_text(content: list[Block]) -> str:
    return next(iter(texts(content)), "") if content else ""
