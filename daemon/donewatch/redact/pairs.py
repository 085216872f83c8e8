"""Finds the value that follows a secret's name, in configuration, code, commands and their output."""

import re
from collections.abc import Iterable, Iterator

from donewatch.redact import values
from donewatch.redact.names import Kind, Name
from donewatch.redact.patterns import MARGIN, NEXT_LINE, QUOTE, Span, compiled
from donewatch.redact.values import Place

_GAP = r"[ \t]{0,80}+"
_COLOUR = r"(?:\x1b\[[\d;]{0,12}m){0,3}"
_HINT = r" \[[^\]\n]{0,40}\]| \([\w ]{1,30}\)| for [^\s:]{1,60}(?: \S{1,60}(?=: ))?"
# What may close a name: a quote, a bracket, Markdown's emphasis, or a prompt's hint such as ` [None]`.
_CLOSE = rf"(?>(?:{QUOTE})?\]?\*{{0,2}}{_COLOUR})(?:{_HINT})?"
_TYPE = r"(?::[ \t]?[&A-Za-z][\w.\[\]<>|?' ]{0,40}| string)"
_NEXT_FIELD = rf",?(?:{NEXT_LINE}|{_GAP})"

# The ways to link a name to its value. The first one that matches counts.
_LINKS = {
    # A field `value` follows, as in a Kubernetes manifest, an XML property or a Terraform variable.
    "field": rf"(?:{QUOTE}|</\w{{1,20}}>)?(?: \{{)?{_NEXT_FIELD}"
    rf"(?:(?:{QUOTE})?(?i:type|description|sensitive)(?:{QUOTE})?{_GAP}[:=]"
    rf"[^\n,]{{0,100}}+{_NEXT_FIELD}){{0,3}}"
    rf"(?:(?:{QUOTE})?(?:(?:Parameter)?[Vv]alue|default(?= +=))(?:{QUOTE})?{_GAP}[:=]{_GAP}"
    r"|<(?:value|string)>)",
    "element": rf"(?:{QUOTE}| \w{{1,20}}=\"[^\"]{{0,100}}\")?>(?:{NEXT_LINE})?(?:<!\[CDATA\[)?"
    r"(?=[^<\s]{1,2000}+\s{0,80}<[/])",
    "block": rf": [|>][+-]?{NEXT_LINE}",
    "fallback": r":[-=](?=[^\s}]{1,200}+\})",
    # These take only a value in quotes: a typed assignment, a comparison, a default, or a setter.
    "string": rf"(?:{_TYPE} = |{_CLOSE}\)?{_GAP}(?:[!=]==?|\|\||\?\?|or){_GAP}|\()(?=[bru@]?{QUOTE})",
    "argument": rf"{QUOTE}, ?(?:default=)?(?={QUOTE})",
    "sign": rf"{_CLOSE}{_GAP}(?:=>|[:?]=|=(?!=)|:(?!:)|→)(?:\*\*(?= ))?{_COLOUR}{_GAP}{_COLOUR}",
    "cell": rf"{_CLOSE}{_GAP}[|│┃]{_GAP}(?=[^\s|│┃]{{1,2000}}+{_GAP}(?:[|│┃\r\n]|$))",
    "verb": rf"`? (?:(?:is|was):? |to (?={QUOTE}))",
    "space": r"[ \t]{1,80}+",
}
_LINK = "|".join(f"(?P<{link}>{pattern})" for link, pattern in _LINKS.items())

_OPENING = rf"(?:[bruf@]|SecretStr\()?(?P<quote>\"{{3}}|{QUOTE})"
_QUOTED = rf"""{_OPENING}(?P<value>(?>(?:[^\n\\"'`]++|(?!(?P=quote))\\?.){{0,200}}))(?P=quote)"""
# A value without quotes ends at a space, or where the next field or the surrounding string begins.
_END_OF_BARE = (
    r"""[^!-~¡-ɏЀ-ӿ•…]|\\{0,7}["'`](?!\w)|\\[nr]|</|<br|\]\]>|,\w{2,30}[:=]|;[A-Za-z][\w ]{1,30}="""
)
_NEXT_PARAMETER = r"&[A-Za-z_][\w.-]{0,30}="
# Google shows an app password in four groups of letters.
_APP_PASSWORD = r"[a-z]{4}(?: [a-z]{4}){3}(?=[\r\n]|$)"
# A long value in YAML goes on for as long as each line is one long word.
_MORE_OF_BLOCK = rf"(?:{NEXT_LINE}[\w+/=-]{{8,}}+(?=[\r\n]|$)){{0,200}}"
_OPENS_LINE = rf"(?:\A|\n|\\n){MARGIN}\Z"
_ENDS_LINE = r"[ \t]{0,80}+(?:[\r\n]|\\[rn]|$)|[ \t]{1,80}+#"
_ENDS_ARGUMENT = r"""[\r\n"'`]|$| [-\\|&>]"""


def find(text: str, names: Iterable[Name]) -> Iterator[Span]:
    done = 0
    for name in names:
        link = compiled(_LINK).match(text, name.end) if name.end > done else None
        if link and (span := _secret_after(text, name, link)):
            done = span[1]
            yield span


def _secret_after(text: str, name: Name, link: re.Match[str]) -> Span | None:
    start = link.end()
    if quoted := compiled(_QUOTED).match(text, start):
        start, end = quoted.span("value")
        place = _place_of_string(text, name, link, quoted)
        return (start, end) if _is_secret(text, name, (start, end), place) else None
    if link[0] == "=" and name.text.isupper() and (groups := compiled(_APP_PASSWORD).match(text, start)):
        return groups.span()

    if unclosed := compiled(rf"{QUOTE}(?=\w)").match(text, start):
        start = unclosed.end()
    # The rest of a long value is read only once it is known to be a secret.
    end = _end_of_bare(text, name, start, start + values.JUDGED)
    place = Place.PROSE if unclosed else _place_of_bare(text, name, link, end)
    if not _is_secret(text, name, (start, end), place):
        return None
    end = _end_of_bare(text, name, start, len(text))
    if link.lastgroup == "block" and (more := compiled(_MORE_OF_BLOCK).match(text, end)):
        end = more.end()
    return start, end


def _is_secret(text: str, name: Name, span: Span, place: Place | None) -> bool:
    value = text[slice(*span)]
    return place is not None and values.is_secret(name, value, place) and not _is_plain_id(text, name, value)


def _end_of_bare(text: str, name: Name, start: int, limit: int) -> int:
    # In a query, `&` begins the next parameter. In `.env`, it belongs to the password.
    may_be_query = not name.text.isupper() or text.endswith(("?", "&"), 0, name.start)
    pattern = f"{_END_OF_BARE}|{_NEXT_PARAMETER}" if may_be_query else _END_OF_BARE
    stop = compiled(pattern).search(text, start, limit)
    value = text[start : stop.start() if stop else limit]
    # Punctuation at the end belongs to the surroundings, unless it says that the value was cut short.
    return start + len(value if value.endswith("...") else value.rstrip(".,:;)]}"))


def _place_of_string(text: str, name: Name, link: re.Match[str], quoted: re.Match[str]) -> Place | None:
    """None means that the string is not this name's value."""
    if compiled(r"\w").match(text, quoted.end()):
        return None  # The first quote closed a string, as in `input("Password: ")`, and this opens another.
    if link.lastgroup == "argument":
        if not text.endswith("(", 0, name.start - 1):
            return None  # These are two items of a list.
        return Place.STRING if name.text.isupper() else Place.CODE
    if link.lastgroup in ("space", "verb") and name.kind is not Kind.PASSWORD and not _is_flag(name):
        return Place.PROSE
    if link.lastgroup in ("space", "verb", "cell") and not _is_flag(name) and not _is_directive(name):
        is_sql = name.text == "PASSWORD" and quoted["quote"] == "'"
        return Place.STRING if is_sql else Place.CODE
    if link[0] == "(" and not compiled(r"(?:.*\.)?(?:set|with)").match(name.text):
        return Place.PROSE
    # In Markdown, backticks also stand around the names of things.
    return Place.CODE if quoted["quote"] == "`" and not text.endswith("**", 0, name.start) else Place.STRING


def _place_of_bare(text: str, name: Name, link: re.Match[str], end: int) -> Place | None:
    """None means that what follows is no value."""
    if end == link.end():
        return None
    before = text[max(0, name.start - 80) : name.start]
    match link.lastgroup:
        case "field" if link[0].endswith(" = "):
            return None  # This assigns to a variable `value`, and the line before only ends in a name.
        case "field" | "element" | "block" | "fallback":
            return Place.DATA
        case "sign":
            return _place_after_sign(text, name, link, before, end)
        case "space" if _is_flag(name):
            # In a help text or a sentence, a word such as `PASSWORD` or `option` follows the flag.
            is_last = compiled(_ENDS_ARGUMENT).match(text, end) and not text[link.end() : end].isupper()
            return Place.DATA if is_last and link[0] == " " else Place.CODE
        case "cell" if link[0] == "|" and not text.startswith("|", end):
            return None  # These are two branches of a regular expression.
        case "space" if compiled(r"(?:\bENV|\blogin \S+|\bset) \Z").search(before) or _is_directive(name):
            return Place.CODE if name.text.islower() and not _is_directive(name) else Place.DATA
        case "space" if link[0] == " " or not compiled(_OPENS_LINE).search(before):
            return Place.PROSE
        case "verb" if name.kind is not Kind.PASSWORD:
            return Place.PROSE
    return Place.CODE


def _place_after_sign(text: str, name: Name, link: re.Match[str], before: str, end: int) -> Place | None:
    sign = compiled(_COLOUR).sub("", link[0]) if "\x1b" in link[0] else link[0]
    if name.text == "PASS" and sign != "=":
        return None  # This is the result of a test.
    if sign == ":" and not compiled(_OPENS_LINE).search(before):
        return Place.PROSE  # This is a part of a path or of an ARN.
    if sign == "=" and not text.startswith((",", ")"), end):
        is_field = before.endswith(("?", "&", ";")) or text.startswith(("&", ";"), end)
        if is_field or _is_setting(name) or _is_flag(name) or before.endswith("="):
            return Place.DATA
    if compiled(_ENDS_LINE).match(text, end) and compiled(_OPENS_LINE).search(before):
        # Code indents its assignments, and INI does not.
        is_code = "=" in sign and (before.endswith(("  ", "\t")) or _is_attribute(name))
        return Place.CODE if is_code else Place.LINE
    return Place.CODE


def _is_setting(name: Name) -> bool:
    """Whether it is spelled like `DB_PASSWORD` or `db.password`, which no keyword argument is."""
    return name.text.isupper() or ("." in name.text and not _is_attribute(name))


def _is_attribute(name: Name) -> bool:
    return name.text.startswith(("self.", "this."))


def _is_flag(name: Name) -> bool:
    """A password that is joined to `-p` may look like a flag, and is none."""
    return bool(compiled(r"--|-(?!p[^aw])[A-Za-z._-]+$").match(name.text))


def _is_directive(name: Name) -> bool:
    return name.text in ("requirepass", "masterauth")


def _is_plain_id(text: str, name: Name, value: str) -> bool:
    """Whether it is a hash, a UUID or a path under a name as vague as `key`, outside the query of a URL."""
    return (
        name.text.lower() in ("key", "session", "sessionid")
        and bool(compiled(r"[0-9a-f-]+$|[^./:]*[./:]|[^-]*-[^-]*-").match(value))
        and not text.endswith(("?", "&"), 0, name.start)
    )
