"""Lays a conversation out as Markdown: a title, a heading for each turn, and a line for each tool call."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from donewatch.event import SessionInfo
from donewatch.markdown import blocks
from donewatch.markdown.inline import code_span
from donewatch.markdown.messages import Message
from donewatch.markdown.redaction import Redactor
from donewatch.text import clean, shorten

_LINE_LENGTH = 200
_SPEAKERS = {
    **dict.fromkeys(("prompt", "attachment", "command", "shell"), "You"),
    **dict.fromkeys(("reply", "tool"), "Claude"),
}
_WORD = re.compile(r"\S+")
_BLANK_LINES = re.compile(r"(?:\s*[\r\n])?")


class Part(NamedTuple):
    """A heading or a message, as Markdown that is redacted and not yet escaped."""

    kind: Literal["heading", "tool", "message"]
    text: str


def parts(info: SessionInfo, messages: Iterable[Message], redact: Redactor | None) -> Iterator[Part]:
    """`info` must be redacted already."""
    yield Part("heading", f"# {_one_short_line(info.title or info.workspace or info.session_id)}")
    speaker = None
    for message in messages:
        text, name = (redact(clean(raw)) if redact else clean(raw) for raw in (message.text, message.name))
        markdown = _markdown(message._replace(text=text, name=name))
        new_speaker = _SPEAKERS.get(message.kind, speaker)
        # Without a heading before it, indented text would become part of the list that it follows.
        if new_speaker != speaker or markdown.startswith((" ", "\t")):
            yield Part("heading", f"## {new_speaker}")
        speaker = new_speaker
        yield Part("tool" if message.kind == "tool" else "message", markdown)


def render(document: Iterable[Part]) -> Iterator[str]:
    """The text that follows the front matter, in pieces of a bounded size."""
    previous = None
    for part in document:
        if not previous == part.kind == "tool":
            yield "\n"
        yield from blocks.escape(part.text)
        previous = part.kind


def _markdown(message: Message) -> str:
    match message.kind:
        case "tool":
            main_input = _one_short_line(message.text)
            name = _one_short_line(message.name)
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
    words = (word[0][: _LINE_LENGTH + 1] for word in itertools.islice(_WORD.finditer(text), _LINE_LENGTH))
    return shorten(" ".join(words), _LINE_LENGTH)
