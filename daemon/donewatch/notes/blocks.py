"""Makes a message's Markdown safe to put in a document: no HTML or image is live, and no fence stays open.

Code must stay as it is, so this follows CommonMark's quotes, lists and fences to know which lines are code.
A Markdown library cannot do that job: it keeps a whole message in memory many times over, takes quadratic
time on some texts, and speaks for one viewer only. Where viewers disagree about a line, it is rewritten in a
form that they all read alike. Ordinary Markdown comes out as it went in, apart from its headings' levels.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from donewatch.notes import inline, vault
from donewatch.text import clean, inert

_PIECE_LENGTH = 1 << 16
_DEEPEST = 8
"""Viewers drop what is nested much deeper, so further markers count as text."""

_QUOTE = "> "
_PARAGRAPH = ("text", "more text")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
# Runs of lines that need no closer look, if they are outside any quote or list. Most lines are such.
_PLAIN_CODE = re.compile(r"(?:[ \t]{0,200}+(?![ \t`~])[^\r\n]{0,800}+\n){1,64}")
_PLAIN_TEXT = re.compile(r"(?:[^\W\d_][^\r\n<!%&`\]|]{0,1000}+\n){1,64}")
_QUOTE_MARKER = re.compile(r" {0,3}> ?")
_LIST_MARKER = re.compile(r" {0,3}(?:[-+*]|[0-9]{1,9}[.)]) {1,4}(?=[^ ])")
_RULE = re.compile(r" {0,3}(?:(?:\* *+){3}[* ]*|(?:- *+){3}[- ]*|(?:_ *+){3}[_ ]*)$")
_HEADING = re.compile(r" {0,3}#{1,6}(?: |$)")
_HEADING_MARKS = re.compile("#+")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++) *+")
_FENCE = re.compile(r" {0,3}(?P<fence>`{3,}+(?!.*`)|~{3,}+)")
_CLOSING_FENCE = re.compile(r"(?P<indent> *+)(?P<fence>`{3,}+|~{3,}+) *$")
_TABLE_RULE = re.compile(r"[ \t>]*+[|: \t]*+-[-|: \t]*+(?![^\r\n])")
# The place for a backslash in a line of text that a viewer would take for the start of a block.
# A link definition counts, because it is not shown, and it changes the links of other messages.
_BLOCK_START = re.compile(
    r" {0,3}(?:(?=>|[-+*](?:[ \t]|$)|~~~|`{3,}+[^`]*$|\[(?>[^\[\]\\]+|\\.)*+(?:\]:|\\?$))"
    r"|[0-9]{1,9}(?=[.)](?:[ \t]|$)))"
)


def escape(text: str, *, lower_headings: bool = False, for_a_vault: bool = False) -> Iterator[str]:
    """The message in pieces of a bounded size. Each line ends with a newline.

    With `lower_headings`, no heading in it has level 1 or 2, which the title and the speakers have.
    """
    pieces, length = [], 0
    text = vault.without_templates(clean(text)) if for_a_vault else clean(text)
    for piece in _Escaper(text, lower_headings, for_a_vault).pieces():
        pieces.append(piece)
        length += len(piece)
        if length >= _PIECE_LENGTH:
            yield without_controls("".join(pieces))
            pieces, length = [], 0
    yield without_controls("".join(pieces))


def without_controls(text: str) -> str:
    """Spells out every control character but the newline and the tab."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return "\t".join(map(inert, text.split("\t")))


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + _PIECE_LENGTH] for start in range(0, len(text), _PIECE_LENGTH))


class _Line(NamedTuple):
    """A line outside a fence, as CommonMark reads it."""

    kind: Literal["blank", "fence", "heading", "rule", "indented code", "text", "more text"]
    """A paragraph is a line of "text", and then lines of "more text"."""
    depth: int
    """How many of the open containers it continues."""
    markers: list[str]
    """Of the quotes and list items that it opens."""
    content: str
    """What follows the markers, with its tabs expanded."""


class _Escaper:
    def __init__(self, text: str, lower_headings: bool, for_a_vault: bool) -> None:
        self._text, self._lower_headings, self._for_a_vault = text, lower_headings, for_a_vault
        self._may_be_live = bool(
            inline.MAY_BE_LIVE.search(text) or (for_a_vault and vault.may_hold_a_query(text))
        )
        self._may_begin_a_query = False
        """The note is for a vault, and the open fence has had only blank lines so far."""
        self._containers: list[str] = []
        """The open quotes and list items, each as the prefix that continues it."""
        self._fence = ""
        self._in_table = False
        self._previous = _Line("blank", 0, [], "")

    def pieces(self) -> Iterator[str]:
        text, at = self._text, 0
        while at < len(text):
            plain = _PLAIN_CODE if self._fence else _PLAIN_TEXT
            if not (self._containers or self._may_begin_a_query) and (match := plain.match(text, at)):
                yield match[0]
                if not self._fence:
                    self._previous = _Line("text", 0, [], "")
            elif match := _LINE.match(text, at):
                yield from self._one_line(match[1], _TABLE_RULE.match(text, match.end()) is not None)
            at = match.end() if match else len(text)
        yield from self._close_fence()

    def _one_line(self, original: str, heads_a_table: bool) -> Iterator[str]:
        spaced = original.expandtabs(4)
        depth, column = self._continued_containers(spaced)
        if self._fence and depth == len(self._containers):
            yield from self._fenced_line(spaced[column:], _from_column(original, spaced, column))
            return
        yield from self._close_fence()
        line = self._classify(spaced, depth, column)
        is_later_row = line.kind == "more text" and (self._in_table or bool(_TABLE_RULE.match(line.content)))
        self._in_table = heads_a_table or is_later_row
        yield from self._unfenced_line(line, original, spaced)
        self._previous = line

    def _classify(self, spaced: str, depth: int, column: int) -> _Line:
        markers, column = _new_markers(spaced, column, _DEEPEST - depth)
        content = spaced[column:]
        if not content.strip(" "):
            return _Line("blank", depth, markers, "")
        if _fence_of(content):
            return _Line("fence", depth, markers, content)
        if _HEADING.match(content):
            return _Line("heading", depth, markers, content)
        if _RULE.match(content):
            return _Line("rule", depth, markers, content)
        if self._previous.kind in _PARAGRAPH and not markers:
            # CommonMark lets such a line leave out its prefix. It gets that back here.
            return _Line("more text", len(self._containers), markers, content)
        return _Line("indented code" if content.startswith("    ") else "text", depth, markers, content)

    def _unfenced_line(self, line: _Line, original: str, spaced: str) -> Iterator[str]:
        prefix = "".join(self._containers[: line.depth])
        if self._needs_blank_line_before(line):
            yield prefix.rstrip() + "\n"
        self._containers[line.depth :] = (m if m == _QUOTE else " " * len(m) for m in line.markers)
        prefix += "".join(line.markers)
        yield prefix if line.content else prefix.rstrip()
        if line.kind == "fence":
            yield from _slices(self._open_fence(line.content))
        elif line.kind != "blank":
            # The prefix may have moved the line's tab stops, so its indentation is given in spaces.
            words = line.content.lstrip(" ")
            indent = " " * (len(line.content) - len(words))
            text = indent + _from_column(original, spaced, len(spaced) - len(words)) if prefix else original
            text = self._without_heading_or_query(line, text)
            yield from _slices(text) if line.kind in ("indented code", "rule") else self._text_line(text)
        yield "\n"

    def _open_fence(self, content: str) -> str:
        self._fence, self._may_begin_a_query = _fence_of(content), self._for_a_vault
        indent, _, info = content.partition(self._fence)
        # With a bar, the line could head a table.
        return (
            indent
            + self._fence
            + (vault.fence_language(info) if self._for_a_vault else info.replace("|", " "))
        )

    def _without_heading_or_query(self, line: _Line, text: str) -> str:
        if line.kind == "indented code" and self._for_a_vault:
            continues_code = self._previous.kind == line.kind and not vault.is_blank(self._previous.content)
            is_same_block = continues_code and not line.markers and line.depth == self._previous.depth
            return text if is_same_block else vault.without_query(text)
        if line.kind == "heading" and self._lower_headings:
            return _HEADING_MARKS.sub(lambda marks: "#" * min(len(marks[0]) + 2, 6), text, count=1)
        if line.kind == "more text" and self._lower_headings and _UNDERLINE.fullmatch(line.content):
            return "\\" + text.lstrip(" \t")
        return text

    def _needs_blank_line_before(self, line: _Line) -> bool:
        """Whether viewers would read the line differently, each by what it makes of the line before."""
        previous = self._previous
        if line.markers:
            # Only a list that counts from 1 may interrupt a paragraph, but any list may end a table.
            interrupts = previous.kind in _PARAGRAPH and line.depth == len(self._containers)
            return interrupts and line.markers[0].strip(" .)") not in ("1", "-", "+", "*", ">")
        if line.kind == "rule" and self._lower_headings and _UNDERLINE.fullmatch(line.content):
            return previous.kind in _PARAGRAPH  # Dashes would turn that into a heading.
        if line.kind == "indented code":
            return previous.kind not in ("blank", "indented code") or line.depth < len(self._containers)
        # Some viewers look for a table's first row before they look for a list item.
        after_item = bool(previous.markers) and previous.markers[-1] != _QUOTE
        return after_item and "|" in previous.content and _TABLE_RULE.match(line.content) is not None

    def _continued_containers(self, spaced: str) -> tuple[int, int]:
        """How many of the open containers the line continues, and the column after their prefixes."""
        column = 0
        for depth, container in enumerate(self._containers):
            if container == _QUOTE:
                if not (marker := _QUOTE_MARKER.match(spaced, column)):
                    return depth, column
                column = marker.end()
            elif spaced[column : column + len(container)].strip(" "):
                return depth, column
            else:
                column += len(container)
        return len(self._containers), column

    def _fenced_line(self, spaced: str, original: str) -> Iterator[str]:
        closing = _CLOSING_FENCE.match(spaced)
        if closing and len(closing["indent"]) < 4 and closing["fence"].startswith(self._fence):
            self._fence = ""
        prefix = "".join(self._containers)
        yield prefix if spaced else prefix.rstrip()
        text = spaced if closing else original
        if self._may_begin_a_query and not vault.is_blank(text):
            text, self._may_begin_a_query = vault.without_query(text), False
        yield from _slices(text)
        yield "\n"

    def _close_fence(self) -> Iterator[str]:
        if self._fence:
            yield "".join(self._containers) + self._fence + "\n"
            self._fence, self._may_begin_a_query = "", False

    def _text_line(self, text: str) -> Iterator[str]:
        if len(text) > _PIECE_LENGTH:
            pieces: Iterator[str] = map(inline.literal, _slices(text))
        elif self._may_be_live:
            pieces = iter([inline.escape(text, in_table=self._in_table, for_a_vault=self._for_a_vault)])
        else:
            pieces = iter([text])
        first = next(pieces)
        start = _BLOCK_START.match(first)
        yield f"{start[0]}\\{first[start.end() :]}" if start else first
        yield from pieces


def _new_markers(spaced: str, column: int, most: int) -> tuple[list[str], int]:
    """The markers that open quotes and list items at `column`, and the column after them."""
    markers: list[str] = []
    while len(markers) < most:
        if marker := _QUOTE_MARKER.match(spaced, column):
            markers.append(_QUOTE)
        elif (marker := _LIST_MARKER.match(spaced, column)) and not _RULE.match(spaced, column):
            markers.append(marker[0])
        else:
            break
        column = marker.end()
    return markers, column


def _fence_of(content: str) -> str:
    opening = _FENCE.match(content)
    return opening["fence"] if opening and len(opening["fence"]) <= inline.MOST_BACKTICKS else ""


def _from_column(line: str, spaced: str, column: int) -> str:
    """The rest of a line. It keeps its tabs, unless a tab comes before `column`."""
    return spaced[column:] if "\t" in line[:column] else line[column:]
