"""Puts candidates to one hook, a batch at a time, and brings back its answers."""

import time
from pathlib import Path

from donewatch.delivery.workers import Workers
from donewatch.events.timers import NEVER
from donewatch.hooks.base import CopyStatus, Hook, Question
from donewatch.state.copies import Copies
from donewatch.updates.candidates import Candidate
from donewatch.updates.errands import Errand

BATCH = 100
_PROBE_SECONDS = 20.0
"""How often to look whether a folder that could not be reached is back."""


class Survey:
    def __init__(self, name: str, hook: Hook, copies: Copies, state: Path, workers: Workers) -> None:
        self.name, self.hook = name, hook
        self.waiting: dict[str, Candidate] = {}
        self.has_come_back = False
        """Set when its folder answers again. The caller clears it."""
        self._copies, self._state, self._workers = copies, state, workers
        self._asked: list[tuple[Candidate, Question]] = []
        self._errand: Errand[list[CopyStatus]] | None = None
        self._hung: Errand[list[CopyStatus]] | None = None
        self._probe_at = NEVER

    @property
    def is_busy(self) -> bool:
        return bool(self.waiting or self._errand)

    @property
    def next_due(self) -> float:
        return self._errand.over_at if self._errand else 0 if self.waiting else self._probe_at

    def ask(self) -> None:
        """Sends what waits on its way, unless an earlier batch is still out."""
        if self._errand or not (self.waiting or self._probe_at <= time.monotonic()):
            return
        self._asked = [(candidate, self._question(candidate)) for candidate in self.waiting.values()]
        self.waiting, questions = {}, [question for _, question in self._asked]
        if self._hung and not self._hung.has_ended and self._hung.is_over:
            self._errand = self._hung  # A disk that hangs costs only one thread.
        else:
            self._errand = Errand(
                lambda abort: list(self.hook.compare(questions, self._state, abort)), self._workers
            )
            self._hung = None

    def answers(self) -> list[tuple[Candidate, CopyStatus | None]]:
        """The batch, once it is back. There is no answer if the hook's folder could not be reached."""
        if not (errand := self._errand) or not (errand is self._hung or errand.is_over):
            return []
        asked, answers = self._asked, None if errand is self._hung else errand.result
        self._asked, self._errand, self._hung = [], None, None if errand.has_ended else errand
        self.has_come_back |= answers is not None and self._probe_at != NEVER
        self._probe_at = time.monotonic() + _PROBE_SECONDS if answers is None else NEVER
        if answers is None:
            return [(candidate, None) for candidate, _ in asked]
        for (candidate, question), answer in zip(asked, answers, strict=True):
            if question.known is not None and answer.read_pairs not in (None, question.known):
                self._copies.save_compared(candidate.info.session_id, self.name, answer.read_pairs or {})
            if answer.extent:
                self._copies.note(candidate.info.session_id, answer.extent)
        return [(candidate, answer) for (candidate, _), answer in zip(asked, answers, strict=True)]

    def _question(self, candidate: Candidate) -> Question:
        """What is held is removed on the strength of the answer, so every byte of it is compared."""
        known = None if candidate.is_held else self._copies.compared(candidate.info.session_id, self.name)
        return Question(Path(candidate.path), candidate.hooks[self.name], candidate.plan, known)
