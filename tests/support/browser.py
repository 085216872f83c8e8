"""The screen of `browse`, driven by Textual's pilot."""

import math
import time
from contextlib import asynccontextmanager, closing, nullcontext
from unittest import mock

from donewatch.browse.app import Browser
from donewatch.browse.session_list import SessionList
from donewatch.browse.sessions import SessionSource
from donewatch.catalog.listing import Filters
from donewatch.config import loading

FIRST_SHOWING_SECONDS = "donewatch.browse.sessions._FIRST_SHOWING_SECONDS"
NO_FILTERS = Filters(
    **dict.fromkeys(("commands", "states", "tags", "workspaces", "branches"), frozenset()),
    **dict.fromkeys(("in_directories", "since", "until", "limit")),
)


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """After each key, it waits for all that the key has started."""
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def settle(self):
        for _ in ("list", "passages", "preview"):
            await self.until(lambda: self.app.is_idle)
            await self.pilot.pause()

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.text()
            await self.pilot.pause()

    def text(self):
        return "\n".join(strip.text for strip in self._strips())

    def highlighted(self):
        marked = (
            piece for strip in self._strips()[1:] for piece in strip if piece.style and piece.style.reverse
        )
        return [piece.text for piece in marked]

    def titles(self):
        return [row.info.title or row.opening() for row in self.app.query_one(SessionList).results.rows]

    def _strips(self):
        return self.app.screen._compositor.render_strips()


@asynccontextmanager
async def opened(config_path, state, *words, size=(80, 24), waits=True):
    source = SessionSource(
        loading.load(config_path),
        state,
        NO_FILTERS,
        archived_only=False,
        with_tool_calls=False,
        newest_first=False,
    )
    # On a slow machine, an early list with only some sessions would decide which one is selected.
    with closing(source), mock.patch(FIRST_SHOWING_SECONDS, math.inf) if waits else nullcontext():
        async with Browser(source, " ".join(words)).run_test(size=size) as pilot:
            screen = Screen(pilot)
            if waits:
                await screen.settle()
            yield screen
