"""Puts archived sessions back where Claude Code can resume them, and brings stale live files up to date."""

import os
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from donewatch.actions.root_choice import RootChoice
from donewatch.actions.silencing import silence_beginning, silence_restored
from donewatch.archive import held, layout, restoring, writer
from donewatch.catalog import claims, contents, finder, outlines, standing
from donewatch.catalog.finder import SessionFiles
from donewatch.claude import config_folder_files, folders, names, reading, remainders
from donewatch.claude.project_names import project_folder_name
from donewatch.claude.remainders import Joined
from donewatch.claude.roots import Root, Roots
from donewatch.claude.session_files import Listing
from donewatch.config.settings import Config
from donewatch.disk import copying, files
from donewatch.disk.places import tilde
from donewatch.errors import UserError, explain, ignore
from donewatch.events.clients import OpenChecker
from donewatch.sessions.exclusion import is_excluded
from donewatch.sessions.forgetting import Forgetting
from donewatch.sessions.session import Fact, Session
from donewatch.sessions.transcript import session_of
from donewatch.state import lock
from donewatch.state.store import Store
from donewatch.watch.baselines import Baselines

_FRESHER_NANOSECONDS = 10_000_000


class LiveFile(NamedTuple):
    path: Path
    root: Root
    notes: list[str]
    """What to tell the user."""


def in_order_of_activity(sessions: list[SessionFiles]) -> list[SessionFiles]:
    """Oldest first. In a project that has no live session, `claude --continue` then opens the latest."""
    return sorted(
        sessions,
        key=lambda found: max((reading.last_active_at(c) or 0 for c in found.copies[:1]), default=0),
    )


class Restorer:
    """It serves one command, however many sessions that restores."""

    def __init__(self, config: Config, state: Path) -> None:
        self._config, self._state = config, state
        self._roots = Roots(config.roots)
        self._choice = RootChoice(config, state, self._roots)
        self.is_open = self._open_checker(config.roots).is_open
        self._newest: dict[Path, Path | None] = {}
        """The session that `claude --continue` opened in each project folder, before the first restore."""
        self._with_owners: set[str] = set()

    def restore(self, found: SessionFiles, into: Root | None = None) -> LiveFile:
        """Restores the named copy, or else the standing one. Only the former replaces another branch."""
        copy = _copy_to_restore(found)
        root = into or self._choice.root_for(found)
        same_name = self._files_named(root, names.current_name(copy))
        if not same_name:
            return self._put_back(
                found, Joined(str(copy)) if found.named else self._standing(found.copies), root, None
            )
        on_disk = finder.statuses(map(str, filter(Path.is_file, same_name)), ignore)
        if not on_disk:
            raise UserError(f"{same_name[0]} already exists, and is no file, so nothing was restored.")
        live = Path(standing.choose(on_disk, (), self._config.commands).file.path)
        if found.named and not _are_alike(live, copy):
            return self._put_back(found, Joined(str(copy)), root, live)
        if not found.named and (newer := self._newer_than(live, found.copies)):
            return self._put_back(found, newer, root, live)
        advice = (
            self._other_branch(live, [copy] if found.named else found.copies)
            or "It holds all that the copy does."
        )
        raise UserError(f"{live} already exists, so nothing was restored. {advice}")

    def bring_up_to_date(self, found: SessionFiles, *, may_replace: bool = True) -> LiveFile:
        """The live file of a session that has one. If that is behind, it is first replaced."""
        named_live = [path for path in found.live if found.named and copying.is_same(path, found.named)]
        live = [*named_live, *found.live][0]
        root, copies = (
            self._choice.root_of(live),
            [found.named] if found.named and not named_live else found.copies,
        )
        if (newer := self._newer_than(live, copies)) is None:
            advice = self._other_branch(live, copies)
            return LiveFile(live, root, [f"the live transcript is used. {advice}"] if advice else [])
        # A remainder has the latest turns itself, so it can serve as it is while a client writes to it.
        if not may_replace or (newer.path == str(live) and self.is_open(found.session_id)):
            return LiveFile(
                live, root, ["the live transcript lacks some turns, but stays as it is while it is open"]
            )
        restored = self._put_back(found, newer, root, live)
        copy = next(path for path in newer.paths if path != str(live))
        return restored._replace(
            notes=[f"brought {tilde(live)} up to date from {tilde(copy)}", *restored.notes]
        )

    def note_owners(self, sessions: list[SessionFiles]) -> None:
        """Notes whose their markers are. Doing that for many sessions at once is quicker than one by one."""
        read = {}
        for found in sessions:
            if found.standing and found.session_id not in self._with_owners:
                self._with_owners.add(found.session_id)
                with suppress(OSError):  # Restoring it meets the same error.
                    read[found.standing.path] = outlines.read_outline(found.standing, self._config.commands)
        if marked := {path: outline for path, outline in read.items() if outline.marker}:
            claims.store_claims(self._config, self._state, marked)

    def has(self, root: Root, session_id: str) -> bool:
        return bool(self._files_named(root, names.transcript_name(session_id)))

    def is_forgotten(self, found: SessionFiles) -> bool:
        """A copy may turn up after `forget`, from a disk that was unplugged or from a slow sync."""
        forgetting = self._forgettings.get(found.session_id, Forgetting())
        sessions = (outlines.read_session(copy, self._config.commands) for copy in found.copies)
        return forgetting.is_in_force() and all(
            forgetting.is_in_force(session.typed_at) for session in sessions
        )

    def _open_checker(self, roots: Sequence[str]) -> OpenChecker:
        with Store.reading(self._state) as store:
            return OpenChecker(roots, store)

    def _standing(self, copies: list[Path], live: Path | None = None) -> Joined:
        found = {str(path): path.stat() for path in (*copies, live) if path}
        return standing.choose(found, found.keys() - {str(live)}, self._config.commands).file

    def _newer_than(self, live: Path, copies: list[Path]) -> Joined | None:
        """What stands for the session, unless that is the live file as it is."""
        return None if (chosen := self._standing(copies, live)) == Joined(str(live)) else chosen

    def _other_branch(self, live: Path, copies: list[Path]) -> str | None:
        """What to tell the user if the best copy has turns that the live file lacks.

        For a remainder that cannot be joined, any copy counts, since the best may be the remainder's own.
        """
        with files.opened(live) as file:
            candidates = copies if remainders.is_remainder(file) else copies[:1]
        differing = (
            c for c in candidates if standing.has_further_turns(str(c), str(live), self._config.commands)
        )
        if (copy := next(differing, None)) is None:
            return None
        if self._lies_in_an_archive(copy):
            with suppress(OSError):  # The archive may be read-only, and then the name stays as it is.
                copy = writer.numbered_copy_of(copy)
        command = f"donewatch restore {shlex.quote(str(copy))}"
        return f"The archive has a copy that differs. To take that, run: {command}"

    def _put_back(self, found: SessionFiles, joined: Joined, root: Root, live: Path | None) -> LiveFile:
        lock.refuse_other_version(self._state)
        self.note_owners([found])
        copy, used = Path(joined.path), [Path(path) for path in joined.paths]
        others = [path for path in found.copies if not any(copying.is_same(path, each) for each in used)]
        notes = [
            f"the archive also keeps {tilde(other)}" for other in others if self._lies_in_an_archive(other)
        ]
        facts: list[Fact] = []
        # The copy stays open, because keeping the live file's bytes may put a longer file under its name.
        with joined.opened() as source:
            new_bytes = sum(head.size for head in joined.heads) if live == copy else sys.maxsize
            session = session_of(
                found.session_id, self._config.commands, reading.chunks(source, end=new_bytes), facts.append
            )
            stamp = None
            if live:
                self._refuse_unless_replaceable(
                    found.session_id, live, root, None if live == copy else session
                )
                with files.opened(live) as old:
                    stamp = files.stamp(os.fstat(old.fileno()))
                    if live != copy and not copying.begin_alike(old, copy, copying.size_of(old)):
                        kept_as = self._keep(old, live, copy, root)
                        notes.insert(0, f"the file that it replaces is kept as {tilde(kept_as)}")
            target = live or Path(root.folder, _project_folder(copy, session), names.current_name(copy))
            newest = self._newest_in(target.parent)
            silence = partial(silence_restored, self._config, self._state, found.session_id, session, facts)
            if live == copy:
                silence = partial(silence_beginning, self._state, found.session_id, facts)
            try:
                differing = restoring.put_back(
                    source,
                    [path for path in (*used, *others) if path != live],
                    target,
                    stamp,
                    silence,
                    self._plans_named,
                )
            except FileExistsError:
                raise UserError(
                    f"{target} changed while the session was being restored, and was left as it is."
                ) from None
        _keep_first_for_continue(newest or target, than=target)
        notes += [f"{tilde(path)} is already there and differs, so it stays" for path in differing]
        return LiveFile(target, root, notes)

    def _refuse_unless_replaceable(
        self, session_id: str, live: Path, root: Root, restored: Session | None
    ) -> None:
        """`restored` is None if the live file only gets its beginning back, and so need not be archived."""
        forgetting = self._forgettings.get(session_id, Forgetting())
        is_open = self.is_open if root in self._roots.all else self._open_checker([root.given]).is_open
        session = outlines.read_session(live, self._config.commands)
        if is_open(session_id, str(live), session):
            problem = "is open in Claude Code. Quit that first"
        elif restored and forgetting.is_in_force(max(session.typed_at, restored.typed_at)):
            problem = "is forgotten, so no archive may keep that file. Name it to `donewatch replay` first"
        elif restored and is_excluded(self._config.exclude, restored, session):
            problem = (
                "is excluded, so no archive may keep that file. Take its directory out of `exclude` first"
            )
        else:
            return
        raise UserError(f"{live} was not replaced by its archived copy, as the session {problem}.")

    def _lies_in_an_archive(self, copy: Path) -> bool:
        archive = Path(folders.root_of(copy))
        return any(copying.is_same(archive, each.projects) for each in finder.archives_and_held(self._config))

    def _keep(self, file: BinaryIO, live: Path, copy: Path, root: Root) -> Path:
        """Adds the live file to the archive that `copy` lies in, or to `held/` if that is set aside."""
        archive = Path(folders.root_of(copy))
        is_a_root = any(copying.is_same(archive, Path(each.folder)) for each in (root, *self._roots.all))
        # The name `projects` is not enough, as many people keep their own work in such a folder.
        has_the_layout = folders.is_named_as_a_root(archive) and folders.is_named_as_a_project(
            copy.parent.name
        )
        try:
            if is_a_root and not names.is_transcript(copy.name):
                return writer.keep_bytes(held.created_in(self._state).projects / live.parent.name, live, file)
            if is_a_root or not (self._lies_in_an_archive(copy) or has_the_layout):
                raise OSError(f"{copy} lies in no archive. Restore it from a project folder of one")
            return writer.keep_bytes(copy.parent, live, file)
        except OSError as error:
            raise UserError(
                f"{live} was not replaced, as it could not be archived first: {explain(error)}."
            ) from error

    def _newest_in(self, project: Path) -> Path | None:
        if project not in self._newest:
            found = finder.transcripts_in([str(project)], ignore)
            newest = max(found, key=lambda path: found[path].st_mtime_ns, default=None)
            self._newest[project] = Path(newest) if newest else None
            if newest:
                with closing(Store.open(self._state)) as store, store.transaction():
                    Baselines(store.cursors, self._roots).keep_before_touching(newest)
        return self._newest[project]

    def _files_named(self, root: Root, name: str) -> list[Path]:
        """Looks in every project folder: with two copies of a session, `claude --resume` finds neither."""
        found = Listing(root.folder).named_after(names.id_as_spelled(name))
        return [path for path in found if path.name == name]

    def _plans_named(self, name: str) -> list[Path]:
        return self._archived_plans.get(name, [])

    @cached_property
    def _archived_plans(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for archive in finder.archives_and_held(self._config):
            for path in config_folder_files.archived_plans(archive.projects):
                if not self._forgettings.get(path.parents[2].name, Forgetting()).is_in_force():
                    found.setdefault(layout.without_number(path.name), []).append(path)
        return found

    @cached_property
    def _forgettings(self) -> dict[str, Forgetting]:
        with Store.reading(self._state) as store:
            return contents.forgettings(self._config, self._state, store)


def _copy_to_restore(found: SessionFiles) -> Path:
    if not (found.named or found.copies):
        raise UserError(f"no archived copy of {found.session_id} can be read. Check the archive's disk.")
    copy = found.named or found.copies[0]
    if not names.is_copy(copy.name):
        current, earlier = names.transcript_name("<id>"), names.transcript_name("<id>", 1)
        raise UserError(f"{copy} is not a session's transcript. It must be named {current} or {earlier}.")
    return copy


def _are_alike(live: Path, copy: Path) -> bool:
    with files.opened(live) as file:
        return copying.has_same_bytes(file, copy)


def _project_folder(copy: Path, session: Session) -> str:
    """A copy that was taken out of its archive, as into `Downloads`, goes where its session began."""
    began_in = next(filter(None, session.directories), None)
    if folders.lies_in_a_project_folder(copy) or not began_in:
        return copy.parent.name or "-"
    return project_folder_name(began_in)


def _keep_first_for_continue(path: Path, *, than: Path) -> None:
    """`claude --continue` opens the session of a project whose file was modified last."""
    with suppress(OSError):  # Only a file's owner may set its time.
        now = time.time_ns()
        os.utime(than, ns=(now, now))  # The kernel's own clock for files is too coarse to keep an order.
        if path != than:
            os.utime(path, ns=(now, now + _FRESHER_NANOSECONDS))
