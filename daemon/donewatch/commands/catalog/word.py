"""Picks the lines of a transcript that may hold a word, without parsing them.

A text holds a word if it does after both have been casefolded. In the file that text is JSON, where
any character may be written as an escape. So a line is picked if it shows the word in any letter
case, or has an escape that could be part of the word. Picking too many lines only costs time.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

import stringzilla

_ASCII = bytes(range(128))
_LOWER_CASE = bytes(range(256)).lower()
# JSON can write these as \", \\, \/, \n and so on. The last ones stand for bytes that are not UTF-8.
_NOT_WRITTEN_PLAINLY = re.compile('["\\\\/\0-\x1f\ud800-\udfff\ufffd]')
_ESCAPE = re.compile(rb"\\u([0-9a-f]{4})")
_FOLD_TO_ASCII = "\xdf\u0130\u0149\u017f\u01f0\u1e96\u1e97\u1e98\u1e99\u1e9a\u1e9e\u212a"
_FOLD_TO_ASCII += "\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06"
"""Every character outside ASCII whose casefolded form has an ASCII letter, as the sharp s has "ss"."""

Find = Callable[[int], int]
"""Takes an offset, and gives that of the next hit, or -1."""


class Word:
    def __init__(self, typed: str) -> None:
        self.folded = typed.casefold()
        self._piece = max(_NOT_WRITTEN_PLAINLY.split(self.folded), key=len)
        """The longest part of the word that needs no escape. The byte search looks for this."""
        self._needle = self._piece.encode()
        self._odd_letters = [c.encode() for c in _FOLD_TO_ASCII if _overlap(c.casefold(), self._piece)]
        self._is_part: dict[bytes, bool] = {}

    def is_in(self, text: str) -> bool:
        return self.folded in text.casefold()

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each place where `text` holds the word."""
        folded = text.casefold()

        def unfolded(offset: int) -> int:
            """How many characters of `text` fit into that many folded ones. Folding can add letters."""
            if len(folded) == len(text):
                return offset
            return bisect_right(range(len(text) + 1), offset, key=lambda n: len(text[:n].casefold())) - 1

        for match in re.finditer(re.escape(self.folded), folded):
            yield unfolded(match.start()), unfolded(match.end() - 1) + 1

    def lines(self, block: memoryview) -> Iterator[tuple[int, int]]:
        """The start and end of each line that may hold the word, in order.

        It turns the ASCII letters of `block` to lower case in place, as a copy would slow the search.
        """
        stringzilla.translate(block, _LOWER_CASE, True)
        ahead = {find: at for find in self._searches(block) if (at := find(0)) >= 0}
        while ahead:
            hit = min(ahead.values())
            start = stringzilla.rfind(block, b"\n", 0, hit) + 1 if hit else 0
            end = _end_of_line(block, hit)
            yield start, end
            if end + 1 >= len(block):
                return
            ahead = {find: at if at > end else find(end + 1) for find, at in ahead.items()}
            ahead = {find: at for find, at in ahead.items() if at >= 0}

    def _searches(self, lowered: memoryview) -> list[Find]:
        """A line is picked if one of these hits it. `lowered` has its ASCII letters in lower case."""

        def exactly(needle: bytes) -> Find:
            return lambda start: stringzilla.find(lowered, needle, start)

        def in_any_case(start: int) -> int:
            return int(stringzilla.utf8_uncased_search(lowered, self._needle, start))

        def as_an_escape(start: int) -> int:
            while (at := stringzilla.find(lowered, b"\\u", start)) >= 0:
                start = _end_of_line(lowered, at)
                if any(map(self._could_be_part, set(_ESCAPE.findall(lowered, at, start)))):
                    return int(at)
            return -1

        if not self._piece:
            return [lambda start: start]
        if not self._piece.isascii():
            is_ascii = stringzilla.find_first_not_of(lowered, _ASCII) < 0
            return [as_an_escape] if is_ascii else [as_an_escape, in_any_case]
        # `utf8_uncased_search` would do here too, but on some ASCII words ("fla") it is 100 times slower.
        # One pass for the odd letters' second bytes usually spares a pass for each of them.
        second_bytes = bytes(letter[1] for letter in self._odd_letters)
        is_odd = second_bytes and stringzilla.find_first_of(lowered, second_bytes) >= 0
        return [as_an_escape, *map(exactly, [self._needle, *(self._odd_letters if is_odd else [])])]

    def _could_be_part(self, digits: bytes) -> bool:
        """Whether the character of the escape with these four digits could be part of the word."""
        if digits not in self._is_part:
            character = chr(int(digits, 16))
            if "\ud800" <= character <= "\udfff":  # Half of a character above U+FFFF, such as an emoji.
                self._is_part[digits] = max(self._piece) > "\uffff"
            else:
                self._is_part[digits] = _overlap(character.casefold(), self._piece)
        return self._is_part[digits]


def _overlap(letters: str, piece: str) -> bool:
    """Whether a text could hold both so that they share a letter: one inside the other, or at an edge."""
    edges = range(1, len(letters))
    return (
        letters in piece
        or piece in letters
        or any(piece.endswith(letters[:n]) or piece.startswith(letters[n:]) for n in edges)
    )


def _end_of_line(block: memoryview, at: int) -> int:
    end: int = stringzilla.find(block, b"\n", at)
    return len(block) if end < 0 else end
