"""Lays a conversation out as Markdown: a title, a heading for each turn, and a line for each tool call."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from donewatch.claude.entries import Message
from donewatch.common.iterators import flat_map
from donewatch.common.text import clean, first_words
from donewatch.kept.notes.markdown import blocks
from donewatch.kept.notes.markdown.inline import code_span
from donewatch.kept.notes.markdown.redaction import Redactor
from donewatch.sessions.event import SessionInfo

_LINE_LENGTH = 200
_SPEAKERS = {
    **dict.fromkeys(("prompt", "remark", "answer", "attachment", "command", "shell"), "You"),
    **dict.fromkeys(("reply", "tool"), "Claude"),
}
_BLANK_LINES = re.compile(r"(?:\s*[\r\n])?")


class Part(NamedTuple):
    """A heading or a message, as Markdown that is redacted and not yet escaped."""

    kind: Literal["title", "heading", "tool", "message"]
    text: str


def parts(
    info: SessionInfo, messages: Iterable[Message], redact: Redactor | None, label: str | None = None
) -> Iterator[Part]:
    """`info` and `label` must be redacted already."""
    speaker = None

    def parts_of(message: Message) -> list[Part]:
        nonlocal speaker
        text, name = (redact(clean(raw)) if redact else clean(raw) for raw in (message.text, message.name))
        kind: Literal["tool", "message"] = "tool" if message.kind == "tool" else "message"
        part = Part(kind, _markdown(message._replace(text=text, name=name)))
        previous_speaker = speaker
        speaker = _one_short_line(name) if message.kind == "peer" else _SPEAKERS.get(message.kind, speaker)
        # Without a heading before it, indented text would become part of the list that it follows.
        needs_heading = speaker != previous_speaker or part.text.startswith((" ", "\t"))
        return [Part("heading", f"## {speaker}"), part] if needs_heading else [part]

    yield Part("title", f"# {_one_short_line(label or info.title or info.workspace or info.session_id)}")
    yield from flat_map(parts_of, messages)


def as_markdown(part: Part, *, for_a_vault: bool = False) -> Iterator[str]:
    is_message = part.kind in ("tool", "message")
    return blocks.escape(part.text, lower_headings=is_message, for_a_vault=for_a_vault)


def render(document: Iterable[Part], draw: Callable[[Part], Iterable[str]] = as_markdown) -> Iterator[str]:
    """The text that follows the front matter, in pieces of a bounded size.

    `draw` gives a part's lines.
    """
    previous_kind = None

    def pieces_of(part: Part) -> Iterator[str]:
        nonlocal previous_kind
        if not previous_kind == part.kind == "tool":
            yield "\n"
        previous_kind = part.kind
        yield from draw(part)

    return flat_map(pieces_of, document)


def tool_line(message: Message) -> str:
    """The words of a tool call's line, or of a `!` command's, without Markdown."""
    return f"{_one_short_line(message.name)}: {_one_short_line(message.text)}".strip(": ")


def _markdown(message: Message) -> str:
    match message.kind:
        case "tool":
            main_input = _one_short_line(message.text)
            name = _one_short_line(message.name) + (" (refused)" if message.is_refused else "")
            return f"- {name}: {code_span(main_input)}" if main_input else f"- {name}"
        case "shell":
            return code_span(f"! {_one_short_line(message.text)}")
        case "attachment":
            return f"*({message.text})*"
        case "notice":
            return f"*{_one_short_line(message.text)}*"
        case "command":
            return f"{message.name} {message.text}".rstrip()
        case _:
            blank_lines = _BLANK_LINES.match(message.text)
            return message.text[blank_lines.end() if blank_lines else 0 :].rstrip()


def _one_short_line(text: str) -> str:
    return first_words(text, _LINE_LENGTH)
