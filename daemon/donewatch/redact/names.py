"""Knows which names are those of secrets, such as `DB_PASSWORD`, `apiKey` or `Secret Access Key`."""

import enum
import functools
import string
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.redact.patterns import compiled


class Kind(enum.Enum):
    """The less sure a name is, the more its value must look like a secret."""

    PASSWORD = enum.auto()
    """People choose it, so it may be a plain word."""
    TOKEN = enum.auto()
    """A parser has tokens too, so a plain word is none."""
    KEY = enum.auto()
    """Most keys are no secret, so only a random one is."""


class Name(NamedTuple):
    text: str
    kind: Kind
    start: int = 0
    end: int = 0


# Every name of a secret holds one of these.
KEYWORD = r"(?:p(?:ass|w|sk|at\b|epper)|s(?:ecret|alt|ig(?:nature)?\b|ess)|token|key|auth|cred|mnemonic)"

# These patterns see a name as words in lower case, with a space before each.
_KINDS = {
    Kind.PASSWORD: r"(?:pass ?(?:word|wd|phrase|code)|secret|(?:secret|api) ?key| psk| mnemonic|masterauth)$"
    r"|(?:db|sql|redis|mongo|pg|mq|smtp|mail|ftp|ssh|auth|admin|root|user|require|store) ?(?:pass|pwd?)$",
    Kind.TOKEN: r"(?:token| pass| pwd?| auth| credentials?| creds| pepper"
    r"|(?:access|account|app|auth|client|encryption|license|master|private|shared|signing) ?key)$",
    Kind.KEY: r"(?:key| pat| salt| sig| amz signature| session|sessid|sessionid)$"
    r"| (?:password|secret|token|api ?key) ",
}
_NO_SECRET = (
    # The name tells something about a secret.
    r" (?:ids?|names?|file|path|dir|ur[il]|arn|ref|type|hash|digest|sha\d*|fingerprint|address|version|regex"
    r"|pattern|chars|prefix|header|field|label|env|var)$"
    # The name belongs to something that is public, or that only leads to a secret.
    r"| (?:pub|public|publishable|site|cache|idempotency|partition|object|gpg|host|ssh|s3|row|sort) ?key$"
    r"| (?:page|next|continuation|sync|cancellation|publickey|public key) token$"
    r"| (?:existing|pull|tls) secret$| (?:proxy|fastcgi|uwsgi|grpc) pass$|^ (?:has|is|no) "
)
# What may follow a name without changing its meaning, as in `API_KEY_2` or `SECRET_KEY_BASE`.
_ENDING = (
    r"(?: (?:\d+|v|b|base|hex|raw|plain|value|string|data|old|new|again|confirm|confirmation|primary"
    r"|secondary|dev|local|test|staging|live|prod|production)){1,4}$"
)
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_LONGEST = 60
# The end of a spelled-out `\n` or of a terminal's colour code is no part of the name that follows it.
_ESCAPE = r"\\[nt]|[\[;]\d{1,2}m"
# In a label such as `API key:`, the words before the last belong to the name.
_LABEL = r"(?:api|secret|access|private|license|master|encryption|signing|public|site|cache|host|gpg|page) $"


def find(text: str, lowered: str) -> Iterator[Name]:
    for match in compiled(rf"{KEYWORD}[\w-]{{0,{_LONGEST}}}+").finditer(lowered):
        start, end = match.span()
        before = lowered[max(0, start - _LONGEST) : start]
        start -= len(before) - len(before.rstrip(_NAME_CHARACTERS))
        if start and (escape := compiled(_ESCAPE).match(lowered, start - 1, match.start())):
            start = escape.end()
        if match[0] in ("key", "token") and (
            label := compiled(_LABEL).search(lowered, max(0, start - 11), start)
        ):
            start = label.start()
        if kind := kind_of(name := text[start:end]):
            yield Name(name, kind, start, end)


@functools.lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    spelled = compiled(_ENDING).sub("", "".join(f" {word}" for word in words(name)))
    if compiled(_NO_SECRET).search(spelled):
        return None
    return next((kind for kind, pattern in _KINDS.items() if compiled(pattern).search(spelled)), None)


def words(name: str) -> list[str]:
    return [word.lower() for word in compiled(_WORD).findall(name)]
