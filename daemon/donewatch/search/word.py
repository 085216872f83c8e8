"""The rule for when a text holds a word: it does if it does after both have been folded."""

import functools
import re
import unicodedata
from bisect import bisect_right

from donewatch.text import clean

_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ACCENTS = range(0x300, 0x370)
_VOWEL_MARKS = [point for point in range(0x590, 0x700) if unicodedata.category(chr(point)) == "Mn"]
"""Those of Hebrew and Arabic, which are mostly left out in writing."""
_EMOJI_STYLES = (0xFE0E, 0xFE0F)
# Unicode does not take these apart. They are curly quotes, and letters with a stroke or without their dot.
_LOOK_ALIKES = str.maketrans("\u2018\u2019\u201a\u201c\u201d\u201e\xf8\u0142\u0111\u0131", "'''\"\"\"oldi")
_PLAIN_FORMS = _LOOK_ALIKES | dict.fromkeys((*_ACCENTS, *_VOWEL_MARKS, *_EMOJI_STYLES))


def fold(text: str) -> str:
    """The text without what a searcher does not mean: case, accents, width and the shape of quotes."""
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: _fold_run(run[0]), text)).lower()


@functools.lru_cache(1024)
def _fold_run(run: str) -> str:
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", run).casefold())
    # Put together again, so that a Korean syllable or a voiced kana does not match its first half.
    return unicodedata.normalize("NFC", apart.translate(_PLAIN_FORMS))


def fold_typed(word: str) -> str:
    """Like `fold`, but a lone accent is kept, since every text would hold what is left of it."""
    folded = fold(clean(word))
    return folded if folded.strip() else clean(word)


def unfolded_span(text: str, start: int, end: int) -> tuple[int, int]:
    """The stretch of `text` that became this stretch of the folded text. Folding adds and drops letters."""
    if text.isascii():
        return start, end

    def position(folded_position: int) -> int:
        return bisect_right(range(len(text) + 1), folded_position, key=lambda n: len(fold(text[:n]))) - 1

    return position(start), max(position(end), position(end - 1) + 1)
