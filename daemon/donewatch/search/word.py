"""A word to search for. A text holds it if it does after both have been casefolded."""

import re
from bisect import bisect_right
from collections.abc import Iterator


class Word:
    def __init__(self, typed: str) -> None:
        self.folded = typed.casefold()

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
