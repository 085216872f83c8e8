"""Templates, which take only `{field}` names. Each value is put in once, as inert text."""

import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from string import Formatter

from donewatch.sessions.event import FIELDS, Event
from donewatch.text import one_line

NAMES = (*FIELDS, "date", "time")

_FIELD = re.compile(rf"\{{({'|'.join(NAMES)})\}}")
_VALUE_BYTES = 100
"""In a path, a value is cut at this length, since a file name may have only 255 bytes."""


def problem(template: str) -> str | None:
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return "has a stray brace; write {{ or }} for a brace itself"
    for _, name, spec, conversion in parts:
        if name is not None and (name not in NAMES or spec or conversion):
            written = name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
            return f"has {{{written}}}, but takes only these names in braces: {', '.join(NAMES)}"
    return None


def render(template: str, event: Event, escape: Callable[[str], str] = str) -> str:
    return template.format_map({name: escape(value) for name, value in _values(event).items()})


def render_path(template: str, event: Event) -> Path:
    """Fills in a path's fields. Braces around anything else stay, as a folder may have them in its name."""
    if not _FIELD.search(template):
        return Path(template)
    values = {name: _as_part_of_a_name(value) for name, value in _values(event).items()}
    return Path("/".join(_render_name(name, values) for name in template.split("/")))


def _render_name(template: str, values: dict[str, str]) -> str:
    name = _FIELD.sub(lambda match: values[match[1]], template)
    # A value must not turn the name into `..`, into nothing, or into a hidden file such as `.profile`.
    is_unsafe = name in ("", ".", "..") or (name.startswith(".") and not template.startswith("."))
    return f"_{name}" if is_unsafe and name != template else name


def _as_part_of_a_name(value: str) -> str:
    return re.sub(r"[/\\]", "-", value).encode()[:_VALUE_BYTES].decode(errors="ignore")


def _values(event: Event) -> dict[str, str]:
    moment = datetime.fromisoformat(event.done_at or event.last_active_at or event.detected_at).astimezone()
    values = event.as_text() | {"date": f"{moment:%Y-%m-%d}", "time": f"{moment:%H:%M}"}
    return {name: one_line(values.get(name, "")) for name in NAMES}
