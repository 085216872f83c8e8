"""Finds credentials and cookies in HTTP headers. One such as `x-api-key` is a pair like any other."""

from collections.abc import Iterator

from donewatch.redact import values
from donewatch.redact.names import Kind, Name
from donewatch.redact.patterns import QUOTE, Span, compiled
from donewatch.redact.values import Place

# The patterns see the text in lower case.
_LINK = rf"(?:{QUOTE})?\]?[ \t]{{0,20}}+(?:=>|[:=,]|(?= ?{QUOTE}))[ \t]{{0,20}}+(?:{QUOTE})?"
# What follows may show that it is a call, a template or a mask.
_CREDENTIALS = r"(?P<value>[\w+/~.:|%!@#-]++=*+)(?P<code>[(\[{$*…])?"
_AUTHORIZATION = rf"authorization{_LINK}(?:(?P<scheme>[a-z-]{{3,20}}) )?{_CREDENTIALS}"
_BEARER = rf"(?P<scheme>bearer) {_CREDENTIALS}"
_COOKIES = rf"""cookie{_LINK}(?P<cookies>[\w.-]{{1,80}}=(?:[^\n"'`\\]++|(?<==)"[^\s";]++"){{0,100}})"""
_COOKIE = r"""(?<![^\s;"'`:=,])(?!path=|domain=|expires=|max-age=)[\w.-]++="?(?P<value>[^\s;"]++)"""
_TOKEN = Name("token", Kind.TOKEN)


def find(text: str, lowered: str) -> Iterator[Span]:
    for keyword, pattern in (("authorization", _AUTHORIZATION), ("bearer ", _BEARER)):
        if keyword in lowered:
            for match in compiled(pattern).finditer(lowered):
                start, end = match.span("value")
                value = text[start:end].rstrip(".:!")
                if not match["code"] and _are_credentials(value, match["scheme"]):
                    yield start, start + len(value)
    if "cookie" in lowered:
        for header in compiled(_COOKIES).finditer(lowered):
            for cookie in compiled(_COOKIE).finditer(lowered, *header.span("cookies")):
                start, end = cookie.span("value")
                if values.is_secret(_TOKEN, text[start:end], Place.DATA):
                    yield start, end


def _are_credentials(value: str, scheme: str | None) -> bool:
    if (
        scheme == "basic"
        and len(value) % 4 == 0
        and compiled(r"[A-Za-z]+[a-z][A-Z][\w+/]*=*").fullmatch(value)
    ):
        return True  # A short user and password may give base64 without any digit.
    return values.is_secret(_TOKEN, value, Place.DATA if scheme in ("basic", "bearer") else Place.CODE)
