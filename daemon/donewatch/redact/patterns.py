"""What the finders share."""

import functools
import re

Span = tuple[int, int]

# A quote may be escaped, as in JSON that stands in JSON.
QUOTE = r"""\\{0,7}["'`]"""
# What a line may begin with in a numbered listing, grep's output, a diff, a quotation, a comment or a list.
MARGIN = r"(?:[ \t]*+(?:[\w./-]++[:-])?\d++[\t:→|│ -])?[ \t>+*#-]*+"
# The end of a line, real or spelled out, and the margin of the next one.
NEXT_LINE = rf"[ \t]*+(?:\r?\n|(?:\\r)?\\n){MARGIN}"


@functools.cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def word(start: str) -> str:
    """A pattern for `start` where a word begins, so that `task-1` holds no `sk-`.

    A word also begins after a spelled-out `\\n`, a URL's `%3D` or a terminal's colour code.
    The checks follow `start`, because `re` finds a pattern that begins with plain letters many times faster.
    """
    before = (r"(?<![A-Za-z0-9]{})", r"(?<=\\[nrt]{})", r"(?<=%[0-9A-F]{{2}}{})", r"(?<=[\[;\d]\dm{})")
    return f"{start}(?:{'|'.join(check.format(start) for check in before)})"
