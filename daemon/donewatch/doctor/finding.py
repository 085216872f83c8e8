"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    check: str
    text: str
    fix: str = ""


def ok(check: str, text: str) -> Finding:
    return Finding("ok", check, text)


def note(check: str, text: str, fix: str = "") -> Finding:
    return Finding("note", check, text, fix)


def problem(check: str, text: str, fix: str) -> Finding:
    return Finding("problem", check, text, fix)
