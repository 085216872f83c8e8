"""Escapes one line of Markdown, so that no HTML or image is live in it. Code spans stay as they are.

A code span may hold HTML only if every viewer takes it for code. So a span must end on its own line,
every other backtick is escaped, and so is whatever could swallow a span's opening backtick.
"""

import re
from collections.abc import Callable

from donewatch.notes import vault
from donewatch.text import first_words, one_line

MAY_BE_LIVE = re.compile(r"<(?![-=<]? )|!\[|%%|&#?\w{1,32};")
"""Text with no match needs no escaping. Obsidian hides what follows `%%`."""

MOST_BACKTICKS = 64
"""Viewers disagree about longer runs, so those open neither a code span nor a fence."""

_PLAIN = r"""[^()`"'\\<]"""
_SIMPLE_LINK_TARGET = rf"""(?>{_PLAIN}+|(?<![ \t])'|\({_PLAIN}*\))*+(?:(?<= )"[^"`\\]*")?\)"""
_TOKEN = re.compile(
    r"(?P<backticks>`+)"
    r"|(?P<url>://|www\.)"
    r"|(?P<kept><https?://[^\s<>`\\|\[]+>|\\[\\`&\]])"
    rf"|\\<|\]\((?!{_SIMPLE_LINK_TARGET})|<(?![-=<]? )|!\[|%(?=%)|&(?=#?\w{{1,32}};)"
)
_ESCAPED = {"<": "&lt;", "\\<": "&lt;", "![": "!\\[", "](": "]\\(", "%": "&#37;", "&": "&amp;"}
_BACKTICKS = re.compile("`+")
_WORD = re.compile(r"[^ \t]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LITERAL = str.maketrans({"<": "&lt;", "&": "&amp;", "\\": "\\\\", "`": "\\`", "[": "\\["})
_LEFT_TO_ESCAPE = re.compile(r"%(?=%)|^%|^~(?=~~)|^=|^\$(?==)")
"""What could begin a comment, a fence or one of Dataview's queries, together with the text around it."""
_MOST_FOR_A_LINE = 2000
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
_ENCLOSED = re.compile(
    r"(`+)(?P<code>[^`\n]+)\1|(?<![\w*/])(\*\*|~~|[*_])(?P<stressed>[^\s*_][^*\n]*?)\3(?![\w*])"
)
_MARKS = re.compile(r"^[ \t]*(?:(?:#{1,6}|>+|[-*+])[ \t]+|```\w*$|[-=|: ]{3,}$)|(?<!\S)##+ ", re.MULTILINE)


def escape(line: str, *, in_table: bool, for_a_vault: bool = False) -> str:
    last_run = {len(run[0]): run.start() for run in _BACKTICKS.finditer(line)}
    pieces, done, url_end = [], 0, 0
    while token := _TOKEN.search(line, done):
        pieces.append(line[done : token.start()])
        text, done = token[0], token.end()
        if token.lastgroup == "backticks":
            # GitHub makes a link of a bare URL, with any backticks up to the next space.
            if token.start() >= url_end and len(text) <= MOST_BACKTICKS and last_run.get(len(text), 0) > done:
                done = next(run.end() for run in _BACKTICKS.finditer(line, done) if run[0] == text)
                span = text + (vault.without_query if for_a_vault else str)(line[token.end() : done])
                # A table is cut into cells before its code spans are found.
                text = _CELL_BORDER.sub(r"\\|", span) if in_table else span
            else:
                text = "\\`" * len(text)
        elif token.lastgroup == "url" and done > url_end and (word := _WORD.match(line, done)):
            url_end = word.end()
        pieces.append(_ESCAPED.get(text, text))
    return "".join(pieces) + line[done:]


def literal(text: str) -> str:
    """Leaves no code span or link. It looks at one character at a time, so a line may be cut anywhere."""
    return text.translate(_LITERAL)


def code_span(text: str) -> str:
    """A short line of text as code."""
    runs = set(_BACKTICKS.findall(text))
    backticks = "`"
    while backticks in runs:
        backticks += "`"
    return f"{backticks} {text} {backticks}" if runs else f"`{text}`"


def without_marks(markdown: str, redact: Callable[[str], str] = str) -> str:
    """The words of a text's beginning, without the commonest of Markdown's signs. Code stays as it is.

    It is redacted twice, since a sign may have stood inside a secret.
    """
    text = _MARKS.sub("", _LINK.sub(r"\1", redact(markdown)[:_MOST_FOR_A_LINE]))
    return redact(_ENCLOSED.sub(lambda found: found["code"] or found["stressed"].replace("`", ""), text))


def name_of_pull_request(address: str) -> str:
    number = re.search(r"/(\d{1,9})/?$", address)
    return f"#{number[1]}" if number else first_words(address, 80)


def link_to_pull_request(address: str) -> str:
    """An address that is no plain web address stays text."""
    if re.fullmatch(r"https?://[\w./:~-]+/\d{1,9}", address, re.ASCII):
        return f"[PR {name_of_pull_request(address).removeprefix('#')}]({address})"
    return inert_value(literal(one_line(address)))


def inert_value(value: str) -> str:
    """For a value in someone else's line. That may have backticks, so not even a code span protects it."""
    if MAY_BE_LIVE.search(value) or vault.may_hold_a_query(value) or "``" in value:
        value = literal(vault.without_templates(value))
    return _LEFT_TO_ESCAPE.sub(lambda match: f"&#{ord(match[0])};", value)
