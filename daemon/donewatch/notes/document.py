"""Lays a session out as Markdown: YAML front matter, a title, a heading for each turn, and the messages."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec

from donewatch.claude.entries import Entry, Message, Title, flat_map
from donewatch.notes import blocks, vault
from donewatch.notes.inline import code_span, link_to_pull_request
from donewatch.redact.redactor import Redactor
from donewatch.sessions import describe
from donewatch.sessions.event import SessionInfo
from donewatch.text import at_most, clean, first_words, json_line

_LINE_LENGTH = 200
_MOST_EDITED = 20
_ANSWER_LENGTH = 300
_BLANK_LINES = re.compile(r"(?:\s*[\r\n])?")

# YAML refuses the first three. A viewer that knows no front matter would find HTML or an image in the rest.
_UNSAFE = re.compile(r"[\ufeff\ufffe\uffff<]|(?<=!)\[")
# The ids are left alone whatever the user's patterns match, because a note is found again by them.
_REDACTED_FIELDS = ("transcript", "cwd", "project", "workspace", "git_branch", "command")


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
        if message.kind == "peer":
            speaker = _one_short_line(name)
        elif message.kind not in ("notice", "quiet mark", "new note"):
            speaker = "You" if message.is_the_users else "Claude"
        # Without a heading before it, indented text would become part of the list that it follows.
        needs_heading = speaker != previous_speaker or part.text.startswith((" ", "\t"))
        return [Part("heading", f"## {speaker}"), part] if needs_heading else [part]

    yield Part("title", f"# {_one_short_line(label or info.title or info.workspace or info.session_id)}")
    yield from flat_map(parts_of, messages)


def overview(
    info: SessionInfo, edited: Sequence[str], pull_requests: Sequence[str], answer: str
) -> list[Part]:
    """What a note begins with. `answer` is Claude's last, in plain words. All must be redacted already."""
    state = f"**{info.state.capitalize()}**" + (f": {' '.join(info.note.split())}" if info.note else "")
    paths = [path.removeprefix(f"{info.cwd}/") for path in edited]
    paths.sort(key=lambda path: path.startswith("/"))  # The project's own files come first.
    files = at_most(_MOST_EDITED, paths, lambda path: code_span(_one_short_line(path)))
    command = code_span(_one_short_line(f"donewatch resume {shlex.quote(info.session_id)}"))
    lines = {
        "Last answer": first_words(answer, _ANSWER_LENGTH),
        "Pull requests": ", ".join(map(link_to_pull_request, pull_requests)),
        "Edited": ", ".join(files),
        "Resume": command,
    }
    return [
        Part("message", line)
        for line in (state, *(f"{label}: {text}" for label, text in lines.items() if text))
    ]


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
    """The words of a tool call's line, without Markdown."""
    return f"{_one_short_line(message.name)}: {_one_short_line(message.text)}".strip(": ")


def _markdown(message: Message) -> str:
    match message.kind:
        case "tool":
            main_input = _one_short_line(message.text)
            name = _one_short_line(message.name) + (" (refused)" if message.is_refused else "")
            return f"- {name}: {code_span(main_input)}" if main_input else f"- {name}"
        case "shell":
            return _as_code(f"! {message.text.strip()}")
        case "aside":
            return f"*(to a subagent)*\n\n{_markdown(message._replace(kind='prompt'))}"
        case "attachment":
            return f"*({message.text})*"
        case "notice":
            return f"*{_one_short_line(message.text)}*"
        case "quiet mark":
            return f"*Marked quietly: {' '.join([message.name, *message.text.split()])}*"
        case "new note":
            return f"*New note: {' '.join(message.text.split()) or '(none)'}*"
        case "command":
            return message.typed_text
        case _:
            blank_lines = _BLANK_LINES.match(message.text)
            return message.text[blank_lines.end() if blank_lines else 0 :].rstrip()


def _as_code(text: str) -> str:
    if text == _one_short_line(text):
        return code_span(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _one_short_line(text: str) -> str:
    return first_words(text, _LINE_LENGTH)


def front_matter(info: SessionInfo, further_lines: str = "") -> str:
    """Each value is written as JSON, which is also YAML, and never turns a title into a number or a date."""
    lines = "".join(f"{name}: {json_line(value)}\n" for name, value in info.fields().items())
    lines = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    return f"---\n{lines}{further_lines}---\n"


def fields_for_a_vault(info: SessionInfo) -> SessionInfo:
    texts = {name: getattr(info, name) for name in (*_REDACTED_FIELDS, "title", "note")}
    return msgspec.structs.replace(
        info,
        **{name: vault.harmless_value(text) for name, text in texts.items() if text},
        tags=tuple(dict.fromkeys(map(vault.acceptable_tag, info.tags))),
    )


def redacted_fields(info: SessionInfo, entries: Iterable[Entry], redact: Redactor) -> SessionInfo:
    """The title and the note were shortened when they were read, perhaps in the middle of a secret.

    So they are looked up again whole, redacted, and only then shortened. The `entries` must include all
    titles and commands.
    """
    title, notes = (
        info.title or "",
        {cut: cut for cut in (info.note, *(marker.note for marker in info.earlier if not marker.is_copy))},
    )
    for entry in entries:
        if isinstance(entry, Title) and info.title and describe.cut_title(entry.text) == info.title:
            title = clean(entry.text)
        for message in entry.messages:
            if (
                message.kind in ("command", "quiet mark", "new note")
                and (cut := describe.cut_note(message.text)) in notes
            ):
                notes[cut] = clean(message.text)
    redacted = [describe.cut_note(redact(whole)) for whole in notes.values()]
    return msgspec.structs.replace(
        info,
        **{name: redact(value) for name in _REDACTED_FIELDS if (value := getattr(info, name))},
        title=describe.cut_title(redact(title)),
        note=redacted[0],
        tags=next(filter(None, map(describe.tags, redacted)), ()),
        earlier=(),
        new_note=None,
    )
