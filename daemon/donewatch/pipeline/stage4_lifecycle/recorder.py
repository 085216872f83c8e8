"""Records a reading's facts in the ledger, and the events that follow from them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from donewatch.common.logs import Warnings
from donewatch.config import Config
from donewatch.kept.store import Store, ignore_before
from donewatch.pipeline.stage2_reading.baselines import Baselines
from donewatch.pipeline.stage2_reading.reader import Reading
from donewatch.pipeline.stage4_lifecycle.emitter import Emitter
from donewatch.pipeline.stage4_lifecycle.markers import Markers
from donewatch.pipeline.stage4_lifecycle.visits import Visits
from donewatch.sessions.session import Marked, OtherCommand, Prompted, Reopened, Session, Unreadable


class Recorder:
    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        baselines: Baselines,
        warnings: Warnings,
        wake: Callable[[Iterable[str] | None], None],
    ) -> None:
        """`wake` is told which hooks have got a delivery."""
        self._config = config
        self._ledger = store.ledger
        self._state, self._first_watch = state, baselines.first_watch
        self._warnings = warnings
        emitter = Emitter(store, wake)
        self.markers = Markers(config, store, emitter, self._is_ignored)
        self.visits = Visits(config, store, emitter, baselines)

    def record(self, reading: Reading) -> bool:
        """Returns True if the session has had a new marker or prompt, and is now owed a `closed`."""
        is_owed = False
        for fact in reading.facts:
            match fact:
                case Marked():
                    is_owed |= self.markers.record(reading, fact)
                case Reopened():
                    self.markers.reopen(reading, fact)
                case Prompted():
                    is_owed |= self.visits.record(reading, fact)
                case OtherCommand(command):
                    # If this command is added to `commands` later, its old uses must not fire.
                    self._ledger.silence(command.id, reading.session_id)
                case Unreadable(offset, reason):
                    self._warnings.once("line.skipped", reading.path, offset=offset, reason=reason)
        return is_owed

    def is_private(self, session_id: str, session: Session) -> bool:
        """Whether the session's title, note and paths must be kept out of the store."""
        if session.marker and not session.reopened:
            is_excluded = self._config.excludes(session.marker.cwd, session.began_in)
        else:
            is_excluded = self._config.excludes_visit(session)
        return is_excluded or self._ledger.is_forgotten(session_id)

    def _is_ignored(self, typed_at: float) -> bool:
        """A configured `ignore_before` wins. The time that `install` keeps is never after the first watch."""
        if self._config.ignore_before:
            return typed_at < self._config.ignore_before.timestamp()
        return typed_at < self._first_watch and typed_at < (ignore_before.recall(self._state) or 0)
