"""The loaded configuration, and the questions that it answers."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from donewatch.archive.layout import Archive
from donewatch.disk import places
from donewatch.hooks import keys
from donewatch.hooks.archive import ArchiveHook, used_archives
from donewatch.hooks.base import Hook
from donewatch.hooks.markdown import MarkdownHook
from donewatch.sessions.event import Event, SessionInfo

SWEEP_SECONDS = 30.0
"""The time between sweeps, if `sweep_seconds` is unset."""


class TopLevelKeys(msgspec.Struct, frozen=True, kw_only=True):
    """The keys at the top of the file."""

    roots: Annotated[keys.Folders, Meta(min_length=1)] = ()
    commands: keys.Commands = ("done",)
    exclude: keys.Patterns = ()
    ignore_before: Annotated[datetime | None, Meta(description="a time, such as 2026-12-25T17:00:00Z")] = None
    sweep_seconds: keys.OptionalSeconds = None
    settle_seconds: keys.SecondsOrZero = 2
    settle_timeout_seconds: keys.Seconds = 60
    hooks: Annotated[dict[str, Any], Meta(description="tables, each headed [hooks.NAME]")] = {}


class ConfigWarning(NamedTuple):
    """Something in a valid config that the user can hardly have meant."""

    hook: str
    problem: str
    fix: str
    log_name: str = "hook.unreachable"


class Config(TopLevelKeys, frozen=True, kw_only=True):
    hooks: dict[str, Hook] = {}
    file: Path
    exists: bool
    is_empty: bool
    has_replaced_roots: bool = False
    """The roots come from the command line, and not from the file."""

    @property
    def folder(self) -> Path:
        """Where shell hooks run."""
        return self.file.parent if self.exists and self.file.parent.is_dir() else Path.home()

    def hooks_for(self, event: Event) -> dict[str, Hook]:
        return {name: hook for name, hook in self.hooks.items() if hook.matches(event)}

    def copies_for(self, info: SessionInfo) -> dict[str, Hook]:
        """The hooks that keep a copy of this session, whatever their `on`."""
        return {
            name: hook for name, hook in self.hooks.items() if hook.keeps_copy and hook.takes_session(info)
        }

    def with_copies(self, hooks: dict[str, Hook], event: Event) -> dict[str, Hook]:
        """Adds the copying hooks that these hooks wait for on `closed`, even if their `on` lacks it."""
        has_script = any(hook.is_closed_script for hook in hooks.values())
        named = {name for hook in hooks.values() for name in hook.after or ()}
        copies = {name for name in self.copies_for(event) if has_script or name in named}
        return {name: hook for name, hook in self.hooks.items() if name in hooks or name in copies}

    @property
    def archive_hooks(self) -> dict[str, ArchiveHook]:
        return {name: hook for name, hook in self.hooks.items() if isinstance(hook, ArchiveHook)}

    @property
    def redaction_patterns(self) -> list[str]:
        """What the user keeps out of their notes is kept out of `show --redact` and `report` too."""
        hooks = (hook for hook in self.hooks.values() if isinstance(hook, MarkdownHook))
        return [pattern for hook in hooks for pattern in hook.further_patterns]

    def archives(self, state: Path) -> list[Archive]:
        """The hooks' archives, and then the former ones: the default one, and any that a hook has used."""
        named = [hook.archive for hook in self.archive_hooks.values()]
        by_real_path: dict[Path, Archive] = {}
        for archive in dict.fromkeys((*named, ArchiveHook().archive, *used_archives(state))):
            by_real_path.setdefault(places.real_path(archive.folder), archive)
        return list(by_real_path.values())

    def former_archives(self, state: Path) -> list[Archive]:
        """They are read, and `forget` clears them, but no hook writes to them."""
        named = {hook.archive for hook in self.archive_hooks.values()}
        return [archive for archive in self.archives(state) if archive not in named]

    def archives_that_must_have(self, info: SessionInfo) -> dict[str, ArchiveHook]:
        """The archive hooks that must have this session, with or without an event."""
        hooks = self.archive_hooks.items()
        return {name: hook for name, hook in hooks if hook.is_standing_order and hook.takes_session(info)}

    def warnings(self) -> list[ConfigWarning]:
        found = []
        archived = {state for hook in self.hooks.values() if hook.is_archive for state in hook.closed_states}
        for name, hook in self.hooks.items():
            for command in (written.removeprefix("/") for written in hook.commands):
                if command not in self.commands:
                    problem = f'Hook "{name}" filters on /{command}, but "{command}" is not in `commands`'
                    fix = f'Add "{command}" to `commands` at the top of the config.'
                    found.append(ConfigWarning(name, f"{problem}, so it never fires for it.", fix))
            if hook.states and "closed" not in hook.events and not hook.keeps_copy:
                problem = (
                    f'Hook "{name}" has `states`, which filters only `closed`, and does not take that event.'
                )
                found.append(ConfigWarning(name, problem, 'Add on = "closed" to it.'))
            if any(part.startswith("$") for part in (hook.writes_to() or Path()).parts):
                problem = f'Hook "{name}" writes to {hook.writes_to()}, as a `path` takes no variables.'
                found.append(ConfigWarning(name, problem, "Write ~ for your home folder.", "hook.odd_path"))
            for state in hook.closed_states if hook.is_closed_script and archived else ():
                if state not in archived:
                    problem = f'Hook "{name}" runs on {state} sessions, of which no archive makes a copy.'
                    found.append(
                        ConfigWarning(
                            name, problem, f'Add "{state}" to the archive\'s `states`.', "hook.no_copy"
                        )
                    )
        return found
