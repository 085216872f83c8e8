"""Records a reading's facts in the ledger, and the events that follow from them."""

from functools import partial
from pathlib import Path

from donewatch.claude.entries import Unreadable
from donewatch.config.settings import Config
from donewatch.events.markers import Markers
from donewatch.events.visits import Visits
from donewatch.logs import Warnings
from donewatch.sessions.age import AgeRule
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.session import Marked, OtherCommand, Prompted, Reopened, Session
from donewatch.state import ignore_before
from donewatch.state.store import Store
from donewatch.watch.baselines import Baselines
from donewatch.watch.forks import Owners
from donewatch.watch.reader import Reading


class Recorder:
    def __init__(
        self,
        config: Config,
        store: Store,
        state: Path,
        baselines: Baselines,
        owners: Owners,
        warnings: Warnings,
    ) -> None:
        self._config = config
        self._ledger = store.ledger
        self.owners = owners
        self._warnings = warnings
        configured = config.ignore_before.timestamp() if config.ignore_before else None
        age = AgeRule(configured, baselines.first_watch, partial(ignore_before.recall, state))
        self.markers = Markers(config, store, owners, age)
        self.visits = Visits(config, store, baselines, age)

    def record(self, reading: Reading) -> bool:
        """Returns True if the session has had a new marker or prompt, and is now owed a `closed`."""
        is_owed = False
        self._ledger.lift_forgetting(reading.session_id, reading.session.typed_at)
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
        """Whether the session's cursor must be stored without its title, note and paths."""
        return is_excluded(self._config.exclude, session) or self._ledger.is_forgotten(session_id)
