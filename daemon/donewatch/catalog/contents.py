"""What the transcripts of one session say between them: which stands for it, and whether it may be copied."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from donewatch.archive import forgotten
from donewatch.archive.comparing import SessionSources
from donewatch.catalog import outlines, standing
from donewatch.config.settings import Config
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Session
from donewatch.state.store import Store


def forgettings(config: Config, state: Path, store: Store) -> dict[str, Forgetting]:
    """What the state and the archives know between them."""
    return forgotten.added_to(store.ledger.all_forgettings(), config.archives(state))


class SessionContents:
    """It reads a transcript only when a question needs it, and then once."""

    def __init__(
        self,
        config: Config,
        sources: SessionSources,
        known: Callable[[Path], Session | None] = lambda _: None,
    ) -> None:
        """`known` gives what the daemon has read of a file, and saves reading it again."""
        self._config, self._sources, self._known = config, sources, known
        self._sessions: dict[Path, Session] | None = None
        self.has_unreadable_file = False

    def forgetting(self, session_id: str, in_the_state: Forgetting) -> Forgetting:
        """Any archive may say that the session is forgotten, and a later prompt in any file lifts that."""
        forgetting = in_the_state
        for archive in self._sources.archived:
            with suppress(OSError):  # The state knows what that archive said when it could last be read.
                forgetting = forgetting.merged(Forgetting(forgotten.time_of(archive, session_id)))
        if not forgetting.is_in_force():
            return forgetting
        typed_at = max((session.typed_at for session in self._read().values()), default=0)
        return forgetting if forgetting.is_in_force(typed_at) else forgetting._replace(lifted_at=typed_at)

    def is_excluded(self) -> bool:
        """A session is excluded if any of its files is."""
        exclude = self._config.exclude
        return bool(exclude and self._read()) and is_excluded(exclude, *self._read().values())

    def standing(self) -> tuple[Path, Session] | None:
        """None if no transcript can be read."""
        sessions = self._read()
        found = {
            str(each.transcript): each.status for each in self._sources.all() if each.transcript in sessions
        }
        copies = found.keys() - {str(each.transcript) for each in self._sources.live}
        for path in map(Path, standing.in_order(found, copies, self._config.commands)):
            return path, sessions[path]
        return None

    def _read(self) -> dict[Path, Session]:
        """What each transcript says. One that is only the beginning of another adds nothing."""
        if self._sessions is None:
            self._sessions = {}
            for path, *_ in sorted(self._sources.all(), key=lambda source: -source.status.st_size):
                if not any(standing.seems_a_prefix_of(path, longer) for longer in self._sessions):
                    try:
                        known = self._known(path)
                        self._sessions[path] = known or outlines.read_session(path, self._config.commands)
                    except OSError:  # That must not keep the other files from being copied.
                        self.has_unreadable_file = True
        return self._sessions
