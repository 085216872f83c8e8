"""Checks that sessions are copied before Claude Code's clean-up deletes them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from donewatch.catalog import outlines
from donewatch.catalog.finder import Catalog
from donewatch.claude import names, settings
from donewatch.config.settings import Config
from donewatch.doctor import client
from donewatch.doctor.finding import Finding, note, ok
from donewatch.errors import UserError
from donewatch.sessions.exclusion import is_excluded
from donewatch.state.store import Store, explained
from donewatch.text import count


def sessions_are_kept(config: Config, state: Path) -> Iterator[Finding]:
    archives = {name: hook for name, hook in config.hooks.items() if hook.is_archive}
    takes_all = next((name for name, hook in archives.items() if "unmarked" in hook.closed_states), None)
    if not archives:
        after = f"{client.days_until_clean_up(config)} days ({settings.CLEAN_UP_KEY})"
        fix = "`donewatch install --archive` keeps done sessions, and --archive-all all."
        yield note("archive", f"Claude Code deletes transcripts after {after}; no hook archives them", fix)
    elif takes_all and (missing := _without_a_copy(config, state)):
        text = f"no archive has a copy of {count(len(missing), 'session')}, which may be old or open"
        yield note("archive", text, f"`donewatch replay --all --hook {takes_all}` copies the old ones.")
    else:
        yield ok("archive", "a hook keeps copies of sessions")


def _without_a_copy(config: Config, state: Path) -> set[str]:
    """The live sessions that no archive has. Excluded and forgotten ones are meant to have no copy."""
    catalog = Catalog(config)
    accounted_for = set(catalog.ids("archives"))
    with suppress(UserError), explained(state), Store.reading(state) as store:  # Another check reports this.
        accounted_for |= store.ledger.all_forgotten()
    missing = set()
    for path in catalog.paths("roots"):
        with suppress(OSError):
            if names.session_id(path) not in accounted_for and not (
                config.exclude and is_excluded(config.exclude, outlines.read_session(path, config.commands))
            ):
                missing.add(names.session_id(path))
    return missing
