"""Tells a real secret from a placeholder, a variable, a type or other code that follows a secret's name."""

import enum

from donewatch.redact.names import KEYWORD, Kind, Name, words
from donewatch.redact.patterns import compiled


class Place(enum.Enum):
    """Where a value stands. This decides what a plain word such as `postgres` is."""

    STRING = enum.auto()
    """It has quotes around it, so it is no code."""
    DATA = enum.auto()
    """It has no quotes, but the syntax needs none, as in `.env` or after a flag."""
    LINE = enum.auto()
    """It ends a line that may be YAML or INI, or else code."""
    CODE = enum.auto()
    """A plain word is a variable here, or part of a sentence."""
    PROSE = enum.auto()
    """Only a space links it to the name, so it must look random."""


# Only so much of a value is judged, which keeps the time linear.
JUDGED = 100
_SHORTEST = 3
_SHORTEST_TOKEN = 6
_SHORTEST_SCRAMBLED = 12
_SHORTEST_RANDOM = 16

# Values that say something about a secret, or that are the name of a type or of a common variable.
_WORDS = """
    true false yes off null nil none undefined empty blank unset set missing required optional default auto
    enabled disabled hidden masked encrypted hashed unknown invalid valid wrong incorrect correct error failed
    expired present provided generated random sensitive same the and not see await new string str text bytes
    bool boolean int integer number float any object char varchar unicode value val data input arg args
    result self this name line item other prompt env stdin file basic bearer include omit write read
    n/a tbd todo fixme
"""
_NO_VALUES = frozenset(_WORDS.split())

_PLACEHOLDERS = [
    # A variable of a shell or a template, or a field of a format string.
    r"\$[({]|\$(?:env:\w+|\d|[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*)(?:$|[-./:\[])|%\w+%$|@\w+@$|__\w+__$",
    r"\{[{%]|<%|#\{|%[({]|%[sdrvq](?!\w)|\{[\w.]*+(?:[\[(!:].*)?\}|\{[\w.!]*$|\\[(\d]",
    # A gap for the reader to fill.
    r"<[\w |:./'-]*+>|<[A-Za-z_-]+$|\[[A-Za-z_ -]+\]?$|\([a-z ]+\)?$",
    r"(?i:(?:.*[\W_])?(?:your|placeholder|redacted|(?:change|replace)[_ -]?(?:me|this|with)(?!\d)))",
    r"(?i:.*[_ -]here$)",
    # A secret that is masked already.
    r".*?(?:\*{3}|\.{3}|…|•{3}|[xX]{5})|[xX_-]+$|[\W_]+$",
    # The place where a secret is kept.
    r"[a-z][a-z+]{1,20}://|arn:|projects/|ENC[\[(]|(?:env|file|vault|secret):|id=[\w-]+$",
    r"(?:~|\.\.?)/|[A-Z]:\\|/(?:[a-z][a-z\d_.-]++|Users)(?:/|$)",
    r"[\w./-]+\.(?:txt|json|pem|key|env|ya?ml|py|[jt]sx?|html|md)$",
    # The name of a variable or of an algorithm.
    r"[A-Z]+\d?(?:_[A-Z]+\d?)+$",
    r"(?i:(?:base|sha|utf|argon|(?:cram-)?md|aes|[her]s|rsa|oauth|pbkdf|u?int)-?\d{1,3}(?:id)?(?:$|[-_]))",
    # A small number, a time, a version, a date, a colour, or an address on a blockchain.
    r"-?\d{1,3}$|\d+ms$|[~^<>=v]*+\d++(?:\.\d++)+(?:[.-][\w.]{1,10})?$|\d{4}-\d\d-\d\d",
    r"#[0-9a-fA-F]{6}$|0x[0-9a-fA-F]{40}$",
    # A piece of a grammar or of a regular expression.
    r"1\*(?:<|[a-z]+$)|\^?\(\?|\^?\[[^\]]*\][+*{]",
]
_PLACEHOLDER = "|".join(_PLACEHOLDERS)

# An identifier is made of words. That is how `getpass(` differs from the password `xK9(q`.
_IDENTIFIER = r"(?>(?:(?:[A-Za-z][a-z]++|[A-Z]{2,}+|[_$])\d*+|[A-Za-z]\d*+(?=[._]|[A-Z]?[a-z]{3}))+)"
_DOT = r"(?:[?!]?\.|::|->)"
_SIGILS = r"[(\[{&*!@+-]{0,2}"
_ARGUMENT = r"""$|["'`\\()\[\]{*&:$/-]|\d+\b|[A-Za-z_][\w.]*+(?:$|[,()\[\]<>=:])"""
# This is a call, an index or a generic type.
_CALL = rf"{_SIGILS}{_IDENTIFIER}(?:{_DOT}[A-Za-z_]\w*+)*!?[(\[<](?:{_ARGUMENT})"
_ATTRIBUTE = rf"{_SIGILS}{_IDENTIFIER}(?:{_DOT}[A-Za-z_$]\w*+)+(?<!\d\d)(?:[!?]?$|[|&+:?,;)])"
_SOURCE = r"\W*(?:process|os|import|self|this|env|var|local|args|settings|config|secrets)\."
# This is a list, a pointer, a lifetime, a symbol, a YAML tag, a flag, or a type.
_OTHER_CODE = (
    r"""[(\[{](?:$|["'(\[{])|[(\[{&*!@:?'-]{1,2}[A-Za-z_-]+\??$|[A-Za-z_]+[?|,][A-Za-z_|,]*$|:\w+:"""
    r"|\[u8$|String!$|Uint\d+Array$|(?:V\d|OAuth\d)(?:[A-Z][a-z]+)+$"
)
# Up to three consonants stand before a vowel. Pairs such as `sc` and `ch` count as one, as in `transcript`.
_SYLLABLES = r"(?:(?>(?:s[cpt]|[cpst]h|[^aeiouy]){0,3})[aeiouy]{1,3}+)+[^aeiouy]{0,4}"


def is_secret(name: Name, value: str, place: Place) -> bool:
    value = value[:JUDGED]
    if is_placeholder(value):
        return False
    is_random = _is_random(value)
    # A token with dots in it may happen to read as code.
    if _is_code(value, place) and not (is_random and _has_digit(value)):
        return False
    if is_random or (place in (Place.STRING, Place.DATA) and _is_generated_password(value)):
        return True
    if name.kind is Kind.KEY or place is Place.PROSE or words(value) == words(name.text):
        return False
    if " " in value:
        return name.kind is Kind.PASSWORD and not _is_sentence(value)
    if name.kind is Kind.TOKEN and not _may_be_a_word(name, value, place):
        return len(value) >= _SHORTEST_TOKEN and _has_digit(value) and not _is_variable(value, place)
    if compiled(r"[_/.:-]").sub("", value).isalpha():
        return _is_weak_password(name, value, place)
    return not _is_variable(value, place)


def is_placeholder(value: str) -> bool:
    if len(value) < _SHORTEST or value.lower() in _NO_VALUES:
        return True
    return bool(compiled(_PLACEHOLDER).match(value[:JUDGED]))


def _is_random(value: str) -> bool:
    """Whether it is long, and cannot be read as words."""
    if len(value) < _SHORTEST_SCRAMBLED or not compiled(r"[\w+/.~:|%-]++=*").fullmatch(value):
        return False
    if compiled(r"[0-9a-fA-F-]+").fullmatch(value):
        return len(value) >= _SHORTEST_RANDOM
    # A name has short parts between its separators, however odd they are.
    if not compiled(rf"[^_.:-]{{{_SHORTEST_SCRAMBLED}}}").search(value):
        return False
    return _is_scrambled(value) or (len(value) >= _SHORTEST_RANDOM and _is_unspeakable(value))


def _is_scrambled(value: str) -> bool:
    """Whether it changes between capitals, small letters and digits more often than a name does."""
    pieces = words(value)
    return sum(map(len, pieces)) < 2.7 * len(pieces)


def _is_unspeakable(value: str) -> bool:
    """An abbreviation before a word, as in `parseHTTPHeader`, counts neither way."""
    pieces = words(compiled(r"[A-Z]{2,5}(?=[A-Z][a-z]{3})").sub("", value))
    spoken = [piece for piece in pieces if len(piece) > 2 and compiled(_SYLLABLES).fullmatch(piece)]
    return sum(map(len, spoken)) < 0.7 * sum(map(len, pieces))


def _is_generated_password(value: str) -> bool:
    """Whether it is random, with the punctuation that a password manager adds."""
    has_every_class = compiled(r"(?=.*[A-Z])(?=.*[a-z])(?=.*[!@#%&])[!-~]{16,}").fullmatch(value)
    return bool(has_every_class) and _is_scrambled(value)


def _is_code(value: str, place: Place) -> bool:
    if place is Place.STRING or value.isalpha():
        return False
    if place is Place.DATA:
        return any(compiled(pattern).match(value) for pattern in (_CALL, _SOURCE, _OTHER_CODE))
    return any(compiled(pattern).match(value) for pattern in (_CALL, _ATTRIBUTE, _OTHER_CODE))


def _may_be_a_word(name: Name, value: str, place: Place) -> bool:
    """Whether a token's name is plainly a setting, as in `ADMIN_TOKEN=letmein` or `;Pwd=letmein;`."""
    is_setting = (name.text.isupper() and "_" in name.text) or name.text.lower() in ("pwd", "pass")
    return place is Place.DATA and is_setting and not value.isupper()


def _is_weak_password(name: Name, value: str, place: Place) -> bool:
    """Judges a value that has only letters, such as `postgres` or `correct-horse`."""
    if place is Place.CODE:
        return False
    if place is Place.DATA or (place is Place.STRING and name.text.isupper() and value.islower()):
        return not set(words(name.text)) <= set(words(value))
    if place is Place.STRING:
        return not set(words(name.text)) & set(words(value)[1:]) and value != "Password"
    # This is where a type or a variable stands in code, and they are seldom one word in lower case.
    if name.text.isupper():
        return value[0].islower() or bool(compiled(r"(?:[A-Z][a-z]+){3,}").fullmatch(value))
    return value.islower() and "_" not in value and value not in ("pwd", "pass", "password", "key", "token")


def _is_variable(value: str, place: Place) -> bool:
    """Whether it is an identifier such as `password2` or `oauth2_scheme`, where code could stand."""
    return (
        place is Place.CODE
        and value.isidentifier()
        and not compiled(r"\d{3}").search(value)
        and ("_" in value or bool(compiled(KEYWORD).search(value.lower())))
    )


def _is_sentence(value: str) -> bool:
    """Whether it is a label or a message, and not a passphrase."""
    has_punctuation = compiled(r"^\s|[\s.:?]$|[,(]").search(value)
    has_telling_word = compiled(r"(?i)password|secret|key|\b(?:is|must|not|required|invalid)\b").search(value)
    return bool(value.split(" ")[0].istitle() or has_punctuation or has_telling_word)


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))
