"""Prepares text for SQLite's FTS5, which cuts it into tokens at spaces and punctuation, and stems them."""

import functools
import re
import sqlite3
import threading
from collections.abc import Iterable
from itertools import filterfalse

from donewatch.search.word import fold

TOKENIZER = "porter unicode61 remove_diacritics 0"

# Thai, Lao, Burmese, Khmer, Chinese, Japanese, Korean and emoji have no space around each word.
# A pattern with these takes milliseconds to compile, so plain ASCII does without.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U0001f000-\U0001faff\U00020000-\U0003ffff"
)
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
"""A capital that begins a further word inside a name."""
_LONGEST_STEMMED = 64
"""FTS5 takes no ending off a longer word."""
_BOUNDARY = "\x1f"
"""It ends a token as a space does. Nobody types it, so no phrase matches across it by accident."""

_stemmer_lock = threading.Lock()


def for_the_index(texts: Iterable[str]) -> str:
    """The folded texts, followed by the parts of their names in camelCase, so that both can be found."""
    text = _BOUNDARY.join(texts)
    names = " ".join(filter(_HUMP.search, filterfalse(str.islower, text.split())))
    return spelled(f"{fold(text)}{_BOUNDARY}{with_humps_apart(names).replace(' ', _BOUNDARY)}")


def spelled(folded: str) -> str:
    """The text as it stands in the index. Each letter of a script without spaces is a token there."""
    if folded.isascii():
        return folded
    return re.sub(
        f"[{_UNSPACED}]+", lambda run: f"{_BOUNDARY}{(2 * _BOUNDARY).join(run[0])}{_BOUNDARY}", folded
    )


def phrase(folded: str) -> str:
    """The text as FTS5 must be asked for it. Between these quotes nothing is an operator."""
    return '"{}"'.format(spelled(folded).replace('"', '""'))


def with_humps_apart(word: str) -> str:
    """`parseHTTPHeader` gives `parse http header`."""
    return fold(_HUMP.sub(lambda capital: f" {capital[0]}", word))


def parts(word: str) -> list[str]:
    """The words in `camelCase` or `snake_case`. In a script without spaces, each pair of letters."""
    if word.isascii():
        return re.findall("[a-z0-9]+", with_humps_apart(word))
    found = re.findall(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)", with_humps_apart(word))
    return [pair or part for pair, part in found]


@functools.lru_cache(4096)
def stem(word: str) -> str:
    """What FTS5 makes of one folded word. It has no function for that, so the word is briefly indexed."""
    if len(word) > _LONGEST_STEMMED:
        return word
    with _stemmer_lock:
        db = _stemmer()
        db.execute("INSERT INTO words VALUES (?)", (word,))
        stems = [term for (term,) in db.execute("SELECT term FROM stems")]
        db.rollback()
    return stems[0] if len(stems) == 1 else word


@functools.cache
def _stemmer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, tokenize = '{TOKENIZER}')")
    db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, row)")
    return db
