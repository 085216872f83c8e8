"""Finds the data of a Kubernetes Secret. All of it is secret, whatever its names are."""

from collections.abc import Iterator

from donewatch.redact import values
from donewatch.redact.patterns import Span, compiled

_KIND = r"kind: Secret\b"
# A manifest ends at a line of dashes, at a fence, or where the next one begins.
_MANIFEST = r"(?s).+?(?:\n---|\n```|(?=apiVersion:)|\Z)"
_DATA = (
    r"(?m)^(?P<indent>[ +-]{0,40}+)(?:stringData|data):[ \r]*+\n(?P<entries>(?:(?P=indent) .*+\n?){1,1000})"
)
_ENTRY = r"""(?m)^[ +-]++[\w.-]++: ++["']?(?P<value>[^\r\n]*[^\s"'])"""


def find(text: str) -> Iterator[Span]:
    if "kind: Secret" not in text:
        return
    for manifest in compiled(_MANIFEST).finditer(text):
        if compiled(_KIND).search(text, *manifest.span()):
            for data in compiled(_DATA).finditer(text, *manifest.span()):
                for entry in compiled(_ENTRY).finditer(text, *data.span("entries")):
                    if not values.is_placeholder(entry["value"]):
                        yield entry.span("value")
