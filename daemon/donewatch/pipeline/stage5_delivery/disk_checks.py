"""Asks the hooks whether their disks hold a session. A thread does it, as a share can hang."""

import threading
import time
from pathlib import Path

from donewatch.common.logs import log
from donewatch.hooks.base import Hook
from donewatch.kept.store.deliveries import Delivery
from donewatch.pipeline.stage5_delivery.verdicts import Pause, Wait

_QUICK_SECONDS = 1.0
"""A script's whole queue waits this long for an answer. After that, other sessions go first."""
_FRESH_SECONDS = 1.0
"""An older answer is not believed."""
_POLL_SECONDS = 0.25


class _Check:
    def __init__(
        self, delivery_id: int, transcript: Path, hooks: dict[str, Hook], state: Path, abort: threading.Event
    ) -> None:
        self.delivery_id, self.transcript = delivery_id, transcript
        self.began_at = time.monotonic()
        self.ended_at: float | None = None
        self._hooks, self._state, self._abort = hooks, state, abort
        self._fingerprints = {name: hook.fingerprint(transcript) for name, hook in hooks.items()}
        self._current: set[str] = set()
        threading.Thread(target=self._run, name="disk check", daemon=True).start()

    @property
    def is_over(self) -> bool:
        return self.ended_at is not None and time.monotonic() > self.ended_at + _FRESH_SECONDS

    def missing(self) -> list[str]:
        """The hooks that had no current copy, or whose copy the session has outgrown since."""
        return [
            name
            for name, hook in self._hooks.items()
            if name not in self._current or hook.fingerprint(self.transcript) != self._fingerprints[name]
        ]

    def _run(self) -> None:
        seconds: dict[str, float] = {}
        for name in self._hooks:
            began_at = time.monotonic()
            if self._has_current_copy(name):
                seconds[name] = time.monotonic() - began_at
        self._current = set(seconds)
        if len(seconds) > 1 and time.monotonic() > self.began_at + _QUICK_SECONDS:
            # One disk may have been unplugged while another was slow to answer, so the quickest comes last.
            slowest_first = sorted(seconds, key=seconds.__getitem__, reverse=True)
            self._current = set(filter(self._has_current_copy, slowest_first))
        self.ended_at = time.monotonic()

    def _has_current_copy(self, name: str) -> bool:
        try:
            return self._hooks[name].has_current_copy(self.transcript, self._state, self._abort)
        except (OSError, UnicodeEncodeError):
            return False  # The hook then tries to make the copy, and reports the cause.
        except Exception:
            log.exception("hook.crashed", hook=name)
            return False


class DiskChecks:
    """A script has one check at a time for each set of hooks, so a disk that hangs costs one thread."""

    def __init__(self, state: Path, abort: threading.Event) -> None:
        self._state, self._abort = state, abort
        self._checks: dict[tuple[str, ...], _Check] = {}

    @property
    def are_under_way(self) -> bool:
        return not all(check.is_over for check in self._checks.values())

    def missing_copies(
        self, script: Delivery, transcript: Path, hooks: dict[str, Hook]
    ) -> list[str] | Pause | Wait:
        """The names of the hooks that lack a current copy, or how long to wait before asking again."""
        key = (script.hook, *hooks)
        if (check := self._checks.get(key)) is None or check.is_over:
            check = self._checks[key] = _Check(script.id, transcript, hooks, self._state, self._abort)
        is_own = (check.delivery_id, check.transcript) == (script.id, transcript)
        reason, age = f"waits for the disk of hook {' or '.join(hooks)}", time.monotonic() - check.began_at
        if check.ended_at is not None:
            return self._checks.pop(key).missing() if is_own else Wait(reason, _POLL_SECONDS)
        if age < _QUICK_SECONDS:
            return Pause(max(age / 2, 0.002))
        return Wait(reason, _POLL_SECONDS if is_own else min(max(age, 5), 60))
