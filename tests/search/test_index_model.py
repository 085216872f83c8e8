"""The index against a plain reading of the files, whatever happens to them and to the cache."""

import json
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from donewatch.actions import forget
from donewatch.config import loading
from donewatch.errors import UserError
from donewatch.search import chunks, contents, query
from donewatch.sessions import conversation
from tests.support.home import Home
from tests.support.library import cache_of, cached_bytes, contexts, opened_library, until_steady
from tests.support.records import append, lines, prompt, reply, tool_result
from tests.support.shapes import call

pytestmark = pytest.mark.slow

# All have 6 bytes, so that one can take the place of another in a file of the same size.
TEXTS = ("Zebras", "okapis", "a q xy", "日本", "🎉ß", "TRAẞ")
QUERIES = (["zebra"], ["OKAPI"], ["q"], ["XY"], ["本"], ["🎉"], ["ss"], ["zebra", "日本"], ["sokapi"])
IDS = [f"0000000{number}-0000-4000-8000-000000000000" for number in range(3)]
SESSIONS, DIRECTORIES = st.sampled_from(IDS), st.sampled_from(["/shop", "/shop", "/shop", "/secret"])
CHOICES = st.integers(0, 1 << 20)
RECORDS = {
    "prompt": lambda text, cwd: prompt(text, cwd=cwd),
    "reply": lambda text, _: reply(text, cwd=None),
    "call": lambda text, _: call("Bash", command=text) | {"cwd": None},
    "output": lambda text, _: tool_result(text) | {"cwd": None},
}


def tag(session_id):
    """Every file of a session says this, and no other does."""
    return f"tag-{IDS.index(session_id)}-tag"


def records_in(path):
    return [json.loads(row) for row in path.read_bytes().splitlines()]


def texts_in(path, with_tool_calls):
    for record in records_in(path):
        content = record["message"]["content"]
        if isinstance(content, str):
            yield content
        elif content[0]["type"] == "text":
            yield content[0]["text"]
        elif content[0]["type"] == "tool_use" and with_tool_calls:
            yield content[0]["input"]["command"]


def session_of(path):
    return path.name.partition(".")[0]


class Searches(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.home = Home(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.stack.enter_context(mock.patch.dict(os.environ, self.home.env))
        self.stack.enter_context(mock.patch.object(chunks, "CHUNK_CHARACTERS", 12))
        self.stack.enter_context(mock.patch.object(contents, "_LEAST_BYTES_FOR_A_BOOKMARK", 0))
        self.stack.enter_context(mock.patch.object(conversation, "_PENDING_MESSAGES", 1))
        self.read = self.stack.enter_context(mock.patch.object(contents, "read", wraps=contents.read))
        self.archive, self.away = self.home.path / "kept/projects", self.home.path / "away"
        self.forgotten, self.may_be_damaged = set(), False
        self.change_exclude([])
        self.archive.mkdir(parents=True)
        # With this flag, an archive that is missing counts as unplugged.
        append(self.config.hooks["keep"]._destination(self.home.state).flag)

    def teardown(self):
        self.stack.close()

    def files(self, *folders):
        folders = folders or (self.home.root, self.archive)
        return sorted(path for folder in folders for path in folder.glob("*/*.jsonl"))

    def some_file(self, choice, *folders):
        return files[choice % len(files)] if (files := self.files(*folders)) else None

    @initialize(texts=st.lists(st.sampled_from(TEXTS), min_size=2, max_size=2))
    def begin(self, texts):
        for session, text in zip(IDS, texts, strict=False):
            self.say(session, "prompt", text, "/shop")
        self.copy_to_the_archive(0, "")

    @rule(session=SESSIONS, kind=st.sampled_from(list(RECORDS)), text=st.sampled_from(TEXTS), cwd=DIRECTORIES)
    def say(self, session, kind, text, cwd):
        path = next(self.home.root.glob(f"*/{session}.jsonl"), None)
        path = path or append(self.home.root / f"-a/{session}.jsonl", prompt(tag(session), cwd=cwd))
        append(path, RECORDS[kind](text, cwd))

    @rule(choice=CHOICES, text=st.sampled_from(TEXTS), cwd=DIRECTORIES)
    def rewrite(self, choice, text, cwd):
        if path := self.some_file(choice):
            path.write_bytes(lines(prompt(tag(session_of(path)), cwd=cwd), reply(text, cwd=None)))

    @rule(choice=CHOICES, text=st.sampled_from(TEXTS))
    def rewrite_with_the_same_size_and_date(self, choice, text):
        if path := self.some_file(choice):
            data, before = path.read_bytes(), path.stat()
            for old in TEXTS:
                data = data.replace(old.encode(), text.encode())
            assert path.write_bytes(data) == before.st_size
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(choice=CHOICES)
    def move(self, choice):
        if path := self.some_file(choice):
            (project := path.parents[1] / ("-b" if path.parent.name == "-a" else "-a")).mkdir(exist_ok=True)
            path.replace(project / path.name)

    @rule(choice=CHOICES)
    def delete(self, choice):
        if path := self.some_file(choice):
            path.unlink()

    @precondition(lambda self: self.archive.exists())
    @rule(choice=CHOICES, number=st.sampled_from(["", ".1"]))
    def copy_to_the_archive(self, choice, number):
        if path := self.some_file(choice, self.home.root):
            shutil.copy2(path, append(self.archive / f"-a/{path.stem}{number}.jsonl"))

    @rule()
    def unplug_or_plug_in(self):
        self.archive.rename(self.away) if self.archive.exists() else self.away.rename(self.archive)

    @rule(session=SESSIONS)
    def forget(self, session):
        forget.carry_out(self.config, self.home.state, forget.Plan([session], [], [], [], []))
        self.forgotten.add(session)
        assert tag(session).encode() not in cached_bytes(self.home)

    @rule(exclude=st.sampled_from([[], ["/secret"], ["/secret"], ["/shop"]]))
    def change_exclude(self, exclude):
        self.home.configure(
            f"exclude = {json.dumps(exclude)}", '[hooks.keep]\ntype = "archive"\npath = "kept"'
        )
        self.config, self.exclude = loading.load(self.home.config), exclude
        self.cached = {}
        """The ctime of each file that a search must not read again."""

    @rule(choice=CHOICES, how=st.sampled_from(["delete", "cut", "clear"]))
    def damage_the_cache(self, choice, how):
        """SQLite notices only that whole pages are missing or wrong."""
        for file in cache_of(self.home).glob("*.db"):
            data = file.read_bytes()
            kept = data[: choice % (len(data) // 16384 or 1) * 16384]
            file.unlink() if how == "delete" else file.write_bytes(
                kept.ljust(len(data) * (how == "clear"), b"\0")
            )
        self.may_be_damaged = True

    @rule(files_read=st.integers(0, 3))
    def interrupt_a_build(self, files_read):
        shutil.rmtree(cache_of(self.home), ignore_errors=True)
        self.cached, self.may_be_damaged = {}, False
        answers = [mock.DEFAULT] * files_read + [KeyboardInterrupt]
        self.read.side_effect = answers
        with suppress(UserError), opened_library(self.config, self.home.state):
            pass
        self.read.side_effect = None

    @rule(with_tool_calls=st.booleans(), archived_only=st.booleans())
    def search_with_options(self, **options):
        self.compare(**options)

    @invariant()
    def a_search_is_right_and_the_cache_holds_what_it_should(self):
        until_steady(self.home)
        self.read.reset_mock()
        self.compare()
        private = self.forgotten | {session_of(path) for path in self.files() if self.is_excluded(path)}
        public = {path: path.stat().st_ctime_ns for path in self.files() if session_of(path) not in private}
        data = cached_bytes(self.home)
        assert not [session for session in private if tag(session).encode() in data]
        if not self.may_be_damaged:
            assert all(tag(session_of(path)).encode() in data for path in public)
            was_read = {Path(call.args[0]) for call in self.read.call_args_list}
            assert not [path for path in was_read & public.keys() if self.cached.get(path) == public[path]]
        self.cached = public | {
            path: ctime
            for path, ctime in self.cached.items()
            if not self.archive.exists() and self.archive in path.parents and session_of(path) not in private
        }

    def is_excluded(self, path):
        return any(record.get("cwd") in self.exclude for record in records_in(path))

    def compare(self, *, with_tool_calls=False, archived_only=False):
        files = self.files(self.archive) if archived_only else self.files()
        texts = {}
        for path in files:
            texts.setdefault(session_of(path), []).extend(texts_in(path, with_tool_calls))
        options = {"with_tool_calls": with_tool_calls, "archived_only": archived_only}
        with opened_library(self.config, self.home.state, **options) as library:
            for words in QUERIES:
                expected = {
                    session
                    for session, said in texts.items()
                    if all(any(word.casefold() in text.casefold() for text in said) for word in words)
                }
                found = contexts(library, *words)
                assert sorted(row.info.session_id for row, _ in found) == sorted(expected), words
                for row, context in found:
                    assert Path(row.info.transcript) in files
                    assert context.removeprefix("Bash: ") in texts[row.info.session_id]
                    assert any(word.casefold() in context.casefold() for word in words)
            scores = library.ranker().rank(query.fuzzy("zebraing")).scores
            assert scores.keys() == {session for session, said in texts.items() if "Zebras" in said}


TestSearches = Searches.TestCase
TestSearches.settings = settings(max_examples=12, stateful_step_count=20)
