"""Finds the passwords that a command takes without naming them, as in `curl -u` or `mysql -p`."""

from collections.abc import Iterator
from typing import NamedTuple

from donewatch.redact import values
from donewatch.redact.patterns import Span, compiled


class Program(NamedTuple):
    keyword: str
    """The command's name holds it."""
    name: str
    flag: str
    """The pattern for all that stands between a space and the password."""


_USER = r"""["']?[^\s:"']{0,100}+:"""

_PROGRAMS = [
    Program("curl", r"curl(?:\.exe)?", rf"(?:-[a-zA-Z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =]){_USER}"),
    # Some services take a key as the user, with no password.
    Program("curl", r"curl", r"""(?:-u|--user) ["']?(?=[\w+/=-]{20,200}+:["'\s])"""),
    Program("mysql", r"mysql[a-z]{0,6}", r"-p(?!\d+:\d|rint)"),
    Program("mariadb", r"mariadb(?:-[a-z]{1,6})?", r"-p(?!\d+:\d)"),
    Program("mongo", r"mongo(?:sh|dump|restore|export|import)?", r"-p (?!\d+:\d)"),
    Program("redis-cli", r"redis-cli", r"-a "),
    Program("sqlcmd", r"sqlcmd", r"-P ?"),
    Program("sshpass", r"sshpass(?= -p)", r"(?<=sshpass )-p ?"),
    Program(" login", r"(?:docker|podman|registry|az|oc|cf) login", r"-p "),
    Program("ldap", r"ldap(?:search|add|modify|delete|whoami)", r"-w "),
    Program("smbclient", r"smbclient", r"-U [^\s%]{1,100}+%"),
    Program("zip ", r"(?:un)?zip", r"-P "),
    Program("openssl", r"openssl", r"(?:-k |pass:)"),
    Program("htpasswd", r"htpasswd", r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4}(?: [^\s|>]{1,200}+){1,2} (?![|>])"),
    Program("gh secret", r"gh secret set", r"(?:-b ?|--body[ =])"),
    Program("identified ", r"(?i:identified)(?= (?i:by|with) )", r"(?i:by) (?=['\"])"),
]

# A command goes on after a backslash, and ends with its line or where the next one begins.
_ARGUMENTS = r" (?s:.*?)(?=(?<!\\)(?<!\\\r)\n|`| && | \|\|? |\Z)"
_PASSWORD = r"""(?:'([^'\n]{1,200})'(?!\w)|"([^"\n]{1,200})"(?!\w)|(?!-)([^\s'"`]*[^\s'"`;:,)\\]))"""
# The password comes first when it is piped into the command.
_PIPED = (
    rf"echo (?:-n )?(?=[^\n|]{{1,200}}+\|[^\n|]{{0,200}}(?:--password-stdin|--with-token|sudo -S)){_PASSWORD}"
)
_STAND_INS = frozenset(["password", "pass", "passwd", "pwd", "token", "api_key", "api_token", "apikey"])


def find(text: str, lowered: str) -> Iterator[Span]:
    for keyword, name, flag in _PROGRAMS:
        if keyword in lowered:
            for command in compiled(rf"\b{name}{_ARGUMENTS}").finditer(text):
                yield from _passwords(rf"[ \t]{flag}{_PASSWORD}", text, *command.span())
    if "echo " in lowered:
        yield from _passwords(_PIPED, text, 0, len(text))


def _passwords(pattern: str, text: str, start: int, end: int) -> Iterator[Span]:
    for match in compiled(pattern).finditer(text, start, end):
        group = match.lastindex or 0
        if not values.is_placeholder(match[group]) and match[group].lower() not in _STAND_INS:
            yield match.span(group)
