"""Copies the sessions that are already there into the archive that `install` has just added."""

import shlex
from pathlib import Path

from donewatch.actions.replay import plan, send
from donewatch.actions.run_hooks import Answer
from donewatch.catalog.finder import Catalog
from donewatch.config import loading
from donewatch.config.settings import Config
from donewatch.disk import places
from donewatch.errors import UserError, explain
from donewatch.state.store import explained
from donewatch.terminal import table
from donewatch.terminal.output import say
from donewatch.text import count


def has_sessions(config: Config) -> bool:
    return bool(Catalog(config).ids("roots"))


def show_plan(*, takes_all: bool) -> None:
    """For `--dry-run`."""
    which = "every session that is there" if takes_all else "the sessions that you have marked"
    say("would copy", f"{which} to {places.tilde(places.default_archive())}", width=14)


def copy(before: Config, state: Path, config_path: Path | None) -> None:
    """`before` is the config from before the install. A failure is reported, and the install stands."""
    config = loading.load(before.file)
    name = next(name for name, hook in config.hooks.items() if hook.is_archive)
    option = f" --config {shlex.quote(str(config_path))}" if config_path else ""
    replay = f"donewatch replay --all --hook {name}{option}"
    if before.has_archive_hook:
        say("note", f"the archive hook was already there. To copy your earlier sessions, run: {replay}")
        return
    complaints: list[str] = []
    go_on = f"The install is complete. To go on copying, run: {replay}"
    try:
        with explained(state):
            with table.progress() as progress:
                planned = plan(config, state, (), 0, name, complaints.append, progress)
            with table.progress("Copying sessions") as progress:
                answers = send(config, state, planned, progress)
    except (UserError, OSError) as error:
        say("problem", f"your earlier sessions were not all copied: {explain(error)}")
        say("", go_on)
        return
    except KeyboardInterrupt:
        say("note", go_on)
        raise
    _show_result(answers, f"donewatch retry{option}")
    for complaint in complaints:
        say("note", complaint)
    if complaints:
        say("", f"To copy what was left out, run: {replay}")


def _show_result(answers: list[Answer], retry: str) -> None:
    """A new archive hook gets one delivery for each session."""
    if copied := sum(answer.delivery.state == "ok" for answer in answers):
        say("copied", f"{count(copied, 'session')} to {places.tilde(places.default_archive())}")
    if left := [answer.delivery for answer in answers if not answer.is_good]:
        reason = next((delivery.reason for delivery in left if delivery.reason), "the copying did not finish")
        say("problem", f"no copy yet of {count(len(left), 'session')}: {reason}")
        say(
            "",
            "The install is complete. The daemon goes on copying whenever it runs, and `donewatch status` "
            f"shows what is left. To try the failed copies again now, run: {retry}",
        )
