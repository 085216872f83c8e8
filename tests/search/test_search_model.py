"""The way in which words match, against a naive parse of every line."""

import json
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from donewatch.claude import reading
from donewatch.claude.raw.decoding import decode
from donewatch.claude.raw.records import entry_of
from donewatch.config import loading
from donewatch.search.word import fold, fold_typed, unfolded_span
from donewatch.text import clean
from tests.support.library import opened_library, sessions_with
from tests.support.records import append, prompt, reply, tool_result

pytestmark = pytest.mark.slow

# Few letters, so that words are often found: some that fold oddly, and some that JSON escapes.
LETTERS = 'asSkfi u0"\\/\n<\xdf\u1e9e\u017f\u212a\ufb01\u0130\u1e9a\u03a3\u03c3\u03c2\u0416\u0436\xc9\xe9'
LETTERS += "\u65e5\U0001f389\U00010400\U00010428\ud83d\ufffd"
TEXTS = st.text(st.sampled_from(LETTERS), min_size=1, max_size=8)
RECORDS = {
    "prompt": prompt,
    "reply": reply,
    "tool output": tool_result,
    "meta": lambda text: prompt(text, isMeta=True),
    "bookkeeping": lambda text: {"type": "last-prompt", "lastPrompt": text},
}


def escaped(character, digits):
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{digits(unit)}" for unit in units)


SPELLINGS = (
    lambda c: json.dumps(c, ensure_ascii=c == "\ud83d")[1:-1],
    lambda c: json.dumps(c)[1:-1].replace("/", "\\/"),
    lambda c: escaped(c, str.lower),
    lambda c: escaped(c, str.upper),
)


@st.composite
def transcripts(draw):
    """The bytes of a file, and the texts in it. Each character is spelled in a way of its own."""
    texts, data = draw(st.lists(TEXTS, min_size=1, max_size=4)), b""
    for text in texts:
        ways = st.sampled_from(SPELLINGS[: draw(st.sampled_from([1, 1, 4]))])
        spelled = "".join(draw(ways)(character) for character in text)
        record = RECORDS[draw(st.sampled_from(sorted(RECORDS)))]("TEXT") | {"cwd": None, "gitBranch": None}
        before = draw(st.sampled_from([b"", b"", b"\n", b"\xe2\n", b'{"text":"torn\xf0\x9f']))
        data += before + json.dumps(record).replace("TEXT", spelled).encode() + b"\n"
    return data[: draw(st.sampled_from([None, -1]))], texts


def naive(data, words):
    records = [record for line in data.split(b"\n") for record in decode(line)[0]]
    texts = [fold(clean(m.text)) for record in records for m in entry_of(record, 0).messages if m.is_searched]
    return all(any(fold_typed(typed) in text for text in texts) for typed in words)


@settings(max_examples=400)
@given(transcripts(), st.sampled_from([64, 700, 1 << 16]), st.data())
def test_search_agrees_with_a_naive_parse(transcript, chunk, choices):
    data, texts = transcript
    words = []
    for _ in range(choices.draw(st.integers(1, 2))):
        text = choices.draw(st.sampled_from([str.upper, str.casefold, str]))(
            choices.draw(st.sampled_from(texts))
        )
        start = choices.draw(st.integers(0, len(text) - 1))
        words.append(text[start : start + choices.draw(st.integers(1, 4))])
    assume(all(word.strip() for word in words))  # The command refuses an empty word.
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(reading, "READ_BYTES", chunk):
        path = append(Path(folder, "projects/-p/x.jsonl"), data)
        loaded = loading.load(Path(folder, "none.toml"), roots=[path.parents[1]])
        with opened_library(loaded, Path(folder, "state"), pytest.fail) as library:
            found = sessions_with(library, *words)
    assert bool(found) == naive(data, words)


@given(TEXTS, TEXTS, TEXTS)
def test_a_span_is_the_least_text_that_holds_the_word(before, middle, after):
    text, word = before + middle + after, fold(middle)
    at = fold(text).index(word)
    start, end = unfolded_span(text, at, at + len(word))
    assert word in fold(text[start:end])
    assert word not in fold(text[start : end - 1])
