"""Copies the sessions that are already there into the archive, so that `install` can say how it went."""

import shlex
from contextlib import closing
from functools import partial
from pathlib import Path

from donewatch.actions.run_hooks import Answer, run_and_wait
from donewatch.catalog.coverage import Comparison
from donewatch.catalog.finder import Catalog
from donewatch.config import loading
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import UserError, explain
from donewatch.events import emitting
from donewatch.state.store import Store, explained
from donewatch.terminal import table
from donewatch.terminal.output import say
from donewatch.text import count

_GOES_ON = "The install is complete. The daemon goes on copying whenever it runs"


def has_sessions(config: Config) -> bool:
    return bool(Catalog(config).ids("roots"))


def show_plan(config: Config, *, takes_all: bool) -> None:
    """For `--dry-run`."""
    for name, hook in config.archive_hooks.items():
        if hook.is_standing_order:
            say("would copy", f"what hook {name} takes to {places.tilde(hook.archive.folder)}", width=14)
    if not config.archive_hooks:
        which = "every session that is there" if takes_all else "the sessions that you have marked"
        say("would copy", f"{which} to {places.tilde(places.default_archive())}", width=14)


def copy(before: Config, state: Path, config_path: Path | None) -> None:
    """`before` is the config from before the install. A failure is reported, and the install stands."""
    config = loading.load(before.file)
    try:
        with explained(state), closing(Store.open(state)) as store:
            ids = _queue_updates(config, state, store)
            with table.progress("Copying sessions") as progress:
                answers = run_and_wait(config, state, store, ids, progress=progress)
            kept = {session_id for session_id, _ in store.copies.extents()}
    except (UserError, OSError) as error:
        say("problem", f"your earlier sessions were not all copied: {explain(error)}")
        say("", f"{_GOES_ON}.")
        return
    except KeyboardInterrupt:
        say("note", f"{_GOES_ON}.")
        raise
    # A daemon that has just been started copies at the same time, so its copies are counted too.
    copied = {answer.delivery.event.session_id for answer in answers if answer.delivery.state == "ok"}
    live = set(Catalog(config, partial(say, "note")).ids("roots"))
    if copied := copied if before.archive_hooks else copied | (kept & live):
        folders = " and ".join(places.tilde(hook.archive.folder) for hook in config.archive_hooks.values())
        say("copied", f"{count(len(copied), 'session')} to {folders}")
    _show_failures(answers, f" --config {shlex.quote(str(config_path))}" if config_path else "")


def _queue_updates(config: Config, state: Path, store: Store) -> list[int]:
    with table.progress() as progress:
        coverages = Comparison(config, state, store).of_all(progress)
    ids = []
    with store.transaction():
        for coverage in coverages:
            if coverage.info and (hooks := coverage.owed_among(config.archive_hooks)):
                ids += emitting.queue_update(store, coverage.info, coverage.origin, hooks)
    return ids


def _show_failures(answers: list[Answer], option: str) -> None:
    if left := [answer.delivery for answer in answers if not answer.is_good]:
        reason = next((delivery.reason for delivery in left if delivery.reason), "the copying did not finish")
        say("problem", f"no copy yet of {count(len(left), 'session')}: {reason}")
        say(
            "",
            f"{_GOES_ON}, and `donewatch status` shows what is left. To try the failed copies again now, "
            f"run: donewatch retry{option}",
        )
