"""The types of config keys. Each description ends the sentence "it must be ..." in an error."""

from typing import Annotated, NewType

from msgspec import Meta

from donewatch.sessions.event import KINDS, STATES, Kind, SessionState

Template = NewType("Template", str)
"""Text with names in braces. They are checked against the event's fields when the config loads."""
Place = NewType("Place", str)
"""A path. It is made absolute when the config loads."""
Pattern = NewType("Pattern", str)
"""Like a `Place`, except that a Windows path stays as it is written."""

_WITHOUT_NUL = Meta(pattern="^[^\0]+$")
_MOST_SECONDS = 1e8

Text = Annotated[str, _WITHOUT_NUL]
PlaceText = Annotated[Place, _WITHOUT_NUL]
Name = Annotated[str, Meta(pattern=r"^/?[^\s<>/\0]+\Z")]

Events = Annotated[
    Kind | Annotated[tuple[Kind, ...], Meta(min_length=1)],
    Meta(description=f"one of {', '.join(f'{kind!r}' for kind in KINDS)}, or a list of them"),
]
Folders = Annotated[tuple[PlaceText, ...], Meta(description='a list of folders, such as ["~/work"]')]
Patterns = Annotated[
    tuple[Annotated[Pattern, _WITHOUT_NUL], ...], Meta(description='a list of folders, such as ["~/work"]')
]
States = Annotated[
    Annotated[tuple[SessionState, ...], Meta(min_length=1)] | None,
    Meta(description=f"a list of one or more of {', '.join(f'{state!r}' for state in STATES)}"),
]
HookNames = Annotated[tuple[Text, ...] | None, Meta(description='a list of hook names, such as ["archive"]')]
Flag = Annotated[bool, Meta(description="true or false")]
Commands = Annotated[
    tuple[Name, ...], Meta(min_length=1, description='a list of command names, such as ["done", "park"]')
]
Tags = Annotated[tuple[Text, ...], Meta(description='a list of tags, such as ["billing"]')]
Retries = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]
Seconds = Annotated[
    float, Meta(gt=0, le=_MOST_SECONDS, description="a number of seconds above 0, such as 30")
]
OptionalSeconds = Annotated[
    Annotated[float, Meta(gt=0, le=_MOST_SECONDS)] | None,
    Meta(description="a number of seconds above 0, such as 30"),
]
SecondsOrZero = Annotated[
    float, Meta(ge=0, le=_MOST_SECONDS, description="a number of seconds, such as 2 or 0.5")
]
OptionalPath = Annotated[PlaceText | None, Meta(description='a path in quotes, such as "~/done"')]
OptionalTemplate = Annotated[Template | None, Meta(description='a template, such as "{project}: {note}"')]
