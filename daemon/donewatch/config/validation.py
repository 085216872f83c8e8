"""Converts a TOML table to a struct, with errors that give the key and what would be right."""

import difflib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from donewatch.disk.places import absolute
from donewatch.hooks import keys, template
from donewatch.text import is_windows_path, shorten

S = TypeVar("S", bound=msgspec.Struct)


class InvalidError(Exception):
    """A mistake in the config. Its message begins with the key."""


def convert(table: dict[str, Any], kind: type[S], folder: Path, prefix: str = "") -> S:
    """Relative paths start at `folder`."""
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    for key in table:
        if key not in fields:
            raise InvalidError(
                f"{prefix}{key} is not a known key.{suggestion(key, fields)} {listing(fields)}"
            )
    values = {}
    for key, field in fields.items():
        parts = list(_parts(field.type))
        right = next((p.description for p in parts if getattr(p, "description", None)), "of another type")
        if key not in table:
            if field.required:
                raise InvalidError(f"{prefix}{key} is missing. It must be {right}.")
            continue
        try:
            value = msgspec.convert(table[key], field.type)
        except msgspec.ValidationError:
            raise InvalidError(f"{prefix}{key} is {shown(table[key])}, but must be {right}.") from None
        if keys.Template in parts and (problem := template.problem(value)):
            raise InvalidError(f"{prefix}{key} {problem}.")
        if keys.Pattern in parts:
            value = tuple(text if is_windows_path(text) else str(absolute(text, folder)) for text in value)
        if keys.Place in parts:
            is_list = isinstance(value, tuple)
            value = (
                tuple(str(absolute(p, folder)) for p in value) if is_list else str(absolute(value, folder))
            )
        values[field.name] = value
    try:
        return kind(**values)
    except ValueError as error:  # A hook type checks what depends on several keys, and names the key first.
        raise InvalidError(f"{prefix}{error}") from None


def shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 60)


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, list(known), 1))


def listing(known: Iterable[str]) -> str:
    return f"The keys here are: {', '.join(sorted(known))}."


def _parts(annotation: object) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)
