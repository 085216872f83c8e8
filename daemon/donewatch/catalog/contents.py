"""What the transcripts of one session say between them: which stands for it, and whether it may be copied."""

from collections.abc import Callable, Collection, Container
from contextlib import suppress
from pathlib import Path

from donewatch.archive import forgotten
from donewatch.archive.comparing import SessionSources
from donewatch.catalog import outlines, standing
from donewatch.claude import reading
from donewatch.claude.remainders import Joined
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
        self._sessions: dict[str, Session] | None = None
        self._unreadable: set[str] = set()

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

    def standing(self) -> tuple[str, Session] | None:
        """The path of the file that stands for the session, and what it says. None if none can be read."""
        sessions, commands = self._read(), self._config.commands
        if (source := standing_among(self._sources, commands, leaving_out=self._unreadable)) is None:
            return None
        with suppress(OSError):
            known = None if source.heads else sessions.get(source.path) or self._known(Path(source.path))
            return source.path, known or outlines.read_session(source, commands)
        self._unreadable.add(source.path)
        return None

    @property
    def has_unreadable_file(self) -> bool:
        return bool(self._unreadable)

    def _read(self) -> dict[str, Session]:
        """What each transcript says. One that is only the beginning of another that was read adds nothing."""
        if self._sessions is None:
            self._sessions = {}
            for source in sorted(self._sources.all(), key=lambda source: -source.status.st_size):
                path = str(source.transcript)
                if not any(reading.seems_a_prefix_of(path, longer) for longer in self._sessions):
                    try:
                        known = self._known(source.transcript)
                        self._sessions[path] = known or outlines.read_session(path, self._config.commands)
                    except OSError:  # That must not keep the other files from being copied.
                        self._unreadable.add(path)
        return self._sessions


def standing_among(
    sources: SessionSources, commands: Collection[str], leaving_out: Container[str] = ()
) -> Joined | None:
    found = {
        str(each.transcript): each.status for each in sources.all() if str(each.transcript) not in leaving_out
    }
    copies = found.keys() - {str(each.transcript) for each in sources.live}
    return standing.choose(found, copies, commands).file if found else None
