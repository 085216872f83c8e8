"""Finds the sessions whose prompts, replies, title or notes hold every one of some words."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from donewatch.claude import names, reading
from donewatch.claude.entries import TOO_LONG, Message, Title
from donewatch.claude.reading import Advance
from donewatch.commands.catalog import finder, scan, threads
from donewatch.commands.catalog.finder import Complain, Found
from donewatch.commands.catalog.threads import Progress
from donewatch.commands.catalog.word import Word
from donewatch.config import Config
from donewatch.kept.notes import content
from donewatch.sessions import conversation

_CONTEXT_BEFORE = 30
_CONTEXT_AFTER = 120


class Match(NamedTuple):
    is_live: bool
    context: str
    """One of the words with the text around it, on one line."""


def search(
    config: Config, words: Sequence[Word], complain: Complain, progress: Progress, *, archived_only: bool
) -> dict[str, Match]:
    """The words may be in different messages of a session, and in different copies of it.

    Each match is under the path that stands for its session: the live one, else the best archived copy.
    """
    # A long word is likely to be rare, and a session that lacks one word is not read for the others.
    longest_first = sorted(words, key=lambda word: len(word.folded), reverse=True)
    live: Found = {} if archived_only else finder.live(config, complain)
    archived = finder.archived(config, complain)
    copies = {session_id: finder.newest_first(group) for session_id, group in finder.by_session(live).items()}
    for session_id, group in finder.by_session(archived).items():
        copies.setdefault(session_id, []).extend(finder.best_first(group))
    found = live | archived
    sizes = {paths[0]: sum(found[path].st_size for path in paths) for paths in copies.values()}

    def read(first: str, advance: Advance) -> str | None:
        paths = copies[names.session_id(first)]
        return _SessionSearch(paths, advance, complain).context(longest_first)

    contexts = threads.read_each(sizes, read, complain, progress)
    matches = {}
    for first, context in contexts.items():
        path = next((path for path in copies[names.session_id(first)] if os.access(path, os.R_OK)), first)
        matches[path] = Match(path in live, context)
    return matches


class _SessionSearch(NamedTuple):
    paths: list[str]
    advance: Advance
    complain: Complain

    def context(self, words: list[Word]) -> str | None:
        """The context of the first word, or None if the session lacks any of them."""
        contexts = []
        while words:
            if (text := self._text_with(words[0])) is None:
                return None
            contexts.append(_around(words[0], text))
            words = [word for word in words if not word.is_in(text)]
        return contexts[0]

    def _text_with(self, word: Word) -> str | None:
        for path in self.paths:
            try:
                if text := self._text_in_file(path, word):
                    return text
            except FileNotFoundError:
                continue  # It was moved or deleted since the listing.
            except OSError as error:
                self.complain(f"{path}: {error.strerror or error}")
        return None

    def _text_in_file(self, path: str, word: Word) -> str | None:
        """The first message that holds the word, else the title if that does."""
        may_be_in_title = needs_conversation = False
        for line in reading.search(path, word.lines, self.advance):
            if line.data is None:
                self.complain(f"{path}: a line that may match is {TOO_LONG}, and was skipped")
            for entry in reading.entries_of([line]):
                may_be_in_title |= isinstance(entry, Title)
                if conversation.depends_on_other_records(entry):
                    needs_conversation = True
                elif text := _first_with(word, entry.messages):
                    return text
        if needs_conversation:
            with reading.opened(path) as file:
                if text := _first_with(word, content.messages(file)):
                    return text
        # A later record can replace a title, so only the whole file tells which one counts.
        title = may_be_in_title and scan.read_outline(path, ()).title
        return title if title and word.is_in(title) else None


def _first_with(word: Word, messages: Iterable[Message]) -> str | None:
    return next((m.text for m in messages if m.is_searched and word.is_in(m.text)), None)


def _around(word: Word, text: str) -> str:
    start, end = next(word.spans(text))
    first, last = max(0, start - _CONTEXT_BEFORE), end + _CONTEXT_AFTER
    before, after = text[first:start], text[end:last]
    if first:  # Begin at a whole word, in scripts that have spaces.
        before = "…" + before.split(" ", 1)[-1]
    return " ".join(f"{before}{text[start:end]}{after}{'…' if last < len(text) else ''}".split())
