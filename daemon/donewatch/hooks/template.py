"""Templates with `{field}` names only. A value is put in once, as inert text."""

from string import Formatter

from donewatch.event import FIELDS, Event
from donewatch.text import one_line


def problem(template: str) -> str | None:
    try:
        parts = list(Formatter().parse(template))
    except ValueError:
        return "has a stray brace; write {{ or }} for a brace itself"
    for _, name, spec, conversion in parts:
        if name is not None and (name not in FIELDS or spec or conversion):
            written = name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
            return f"has {{{written}}}, but takes only these names in braces: {', '.join(FIELDS)}"
    return None


def render(template: str, event: Event) -> str:
    values = event.as_text()
    return template.format_map({name: one_line(values.get(name, "")) for name in FIELDS})
