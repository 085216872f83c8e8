import json
import re
import time

import pytest

from donewatch.claude import own_records
from donewatch.claude.reading import READ_BYTES
from tests.support.home import tree
from tests.support.library import cache_of
from tests.support.records import ago, append, line, marker, new_id, prompt, record, reply, title, tool_result
from tests.support.shapes import call
from tests.support.terminal import SLOW_SCAN, on_terminal, plain


def found(home, *arguments):
    return home.cli("search", "--ids", *arguments).stdout.split()


@pytest.fixture
def archive(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    (folder := home.path / "kept/projects/-home-me-shop").mkdir(parents=True)
    return folder


def test_what_counts_and_what_does_not(home):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "zebra"}
    counts = [
        [prompt("a Zebra")],
        [reply("ZEBRAS")],
        [title("Zebra crossing"), prompt()],
        [marker("fed the #zebra")],
        [prompt(), own_records.line(own_records.MARK, "done", "zebra", time.time(), None, None)],
        [{"type": "attachment", "attachment": queued}],
    ]
    does_not = [
        tool_result("zebra"),
        record("assistant", [{"type": "tool_use", "name": "Bash", "input": {"command": "zebra"}}]),
        record("assistant", [{"type": "thinking", "thinking": "zebra"}]),
        prompt("zebra", isMeta=True),
        prompt("zebra", isSidechain=True),
        prompt("hello", cwd="/zebra/shop"),
        {"type": "last-prompt", "lastPrompt": "zebra"},
        title("zebra, until it was renamed"),
        title("Horse"),
    ]
    paths = [home.write(*rows) for rows in counts]
    append(home.write(*does_not).with_name("agent-1.jsonl"), prompt("zebra"))
    before = tree(home.path)
    assert sorted(found(home, "zebra")) == sorted(path.stem for path in paths)
    after = tree(home.path)
    assert {
        name: data for name, data in after.items() if not (home.path / name).is_relative_to(cache_of(home))
    } == before


def test_every_word_must_be_there_but_not_in_one_message(home):
    both = home.write(title("Login"), prompt("it is slow"), reply("Add an index."))
    home.write(prompt("slow login"), tool_result("index"))
    assert found(home, "index", "slow", "login") == [both.stem]
    assert found(home, "is slow") == [both.stem]
    assert found(home, "slow is") == []


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("die Straße", "STRASSE"),
        ("οδος", "ΟΔΟΣ"),
        ("Привет", "пРИВЕТ"),
        ("日本語です 🎉", "本語です 🎉"),
        ('open "C:\\tmp/x"', '"c:\\TMP/x"'),
        ("a --force push", "--force"),
        ("ship it 🎉", "🎉"),
        ("日本語です", "語"),
        ("plan B", "b"),
        ("the UI", "ui"),
        ("the cafe\u0301 menu", "CAF\xc9"),
        ("the caf\xe9 menu", "cafe menu"),
        ("to \u0130stanbul", "istanbul"),
        ("in \u0141\xf3d\u017a", "lodz"),
        ("\uff21\uff30\uff29 key", "api key"),
        ("it doesn\u2019t \u201cwork\u201d", 'doesn\'t "work"'),
        ("rate\xa0limit", "rate limit"),
        ("I \u2764 it", "\u2764\ufe0f"),
    ],
)
def test_other_scripts_cases_and_escapes(home, said, typed):
    as_the_client_writes = home.write(prompt(said))
    escaped = home.write(json.dumps(prompt(said)).replace("/", "\\/").encode())
    home.write(prompt("something else"))
    assert set(found(home, "--", typed)) == {as_the_client_writes.stem, escaped.stem}
    assert set(found(home, "--fuzzy", "--", typed)) == {as_the_client_writes.stem, escaped.stem}


def test_each_session_once_and_newest_first_from_all_copies(home, archive):
    live = home.write(prompt("zebra", timestamp=ago(300)))
    append(archive / live.name, live.read_bytes())
    gone = append(archive / f"{new_id()}.jsonl", prompt("zebra"), marker(timestamp=ago(100)))
    stub = home.write(prompt("stripes", timestamp=ago(200)))
    append(archive / stub.name, stub.read_bytes())
    append(archive / f"{stub.stem}.1.jsonl", prompt("zebra", timestamp=ago(900)), reply(timestamp=ago(900)))
    assert home.cli("search", "zebra", "--paths", "--newest").stdout.split() == [
        *map(str, (gone, stub, live))
    ]
    assert found(home, "zebra", "stripes") == [stub.stem]
    archived = home.json("search", "zebra", "--archived", "--newest")[1]
    assert (archived["transcript"], archived["session_id"]) == (str(archive / stub.name), stub.stem)


def test_rows_are_those_of_list_with_a_context(home):
    parent = home.write(prompt("start"), done := marker("#x"), reply("a zebra\nat last"))
    home.write(done, prompt("a zebra at last, and stripes"))
    append(home.session("-elsewhere"), done | {"sessionId": parent.stem}, prompt("okapi"))
    listed = {row["session_id"]: row for row in home.json("list", "--all")}
    rows = [row for word in ("zebra", "stripes", "okapi") for row in home.json("search", word)]
    assert {row.pop("context") for row in rows} == {
        "a zebra at last",
        "a zebra at last, and stripes",
        "okapi",
    }
    assert [listed[row["session_id"]] for row in rows] == rows
    assert sorted(row["state"] for row in rows) == ["done", "unmarked", "unmarked", "unmarked"]


def test_filters(home):
    old = home.write(prompt("zebra", timestamp=ago(9 * 86400), cwd="/play"))
    new = home.write(prompt("zebra"), marker("#Zoo"))
    for flags in (["--until", "7d"], ["--state", "unmarked"], ["--all", "--directory", "/play"]):
        assert found(home, "zebra", *flags) == [old.stem]
    for flags in (["--since", "7d"], ["--tag", "zoo"], ["--command", "done"]):
        assert found(home, "zebra", *flags) == [new.stem]


def test_branch_and_limit(home):
    old, other, new = (
        home.write(prompt("zebra", gitBranch=branch, timestamp=ago(age)))
        for branch, age in (("fix", 300), ("fix-2", 200), ("fix", 100))
    )
    home.write(prompt("okapi", gitBranch="fix"))
    assert found(home, "zebra", "--branch", "fix") == [new.stem, old.stem]
    assert found(home, "zebra", "--limit", "2") == [new.stem, other.stem]
    assert found(home, "zebra", "--limit", "1", "--branch", "fix-2") == [other.stem]
    assert found(home, "zebra", "--limit", "1", "--until", "4m") == [old.stem]


def test_tools_adds_the_calls_as_show_lists_them(home):
    edit = call("Edit", file_path="/shop/Cart.py", new_string="okapi")
    edited = home.write(prompt("tidy up", timestamp=ago(200)), edit | {"timestamp": ago(200)})
    typed = home.write(prompt("<bash-input>wc cart.py</bash-input>"), reply(timestamp=ago(100)))
    said = home.write(call("Read", file_path="cart.py"), reply("I have read cart.py."), tool_result("okapi"))
    assert found(home, "cart.py") == [typed.stem, said.stem]
    assert [(row["session_id"], row["context"]) for row in home.json("search", "cart.py", "--tools")] == [
        (edited.stem, "Edit: /shop/Cart.py"),
        (typed.stem, "wc cart.py"),
        (said.stem, "Read: cart.py"),
    ]
    assert found(home, "cart.py", "tidy", "--tools") == [edited.stem]
    assert found(home, "okapi", "--tools") == []


@pytest.mark.parametrize("tool", ["Edit", "Read"])
def test_a_long_path_is_shortened_and_keeps_the_name_of_its_tool(home, tool):
    home.write(prompt(), call(tool, file_path="/home/me/work/clients/acme/shop/backend/orders/cart.py"))
    (row,) = home.json("search", "cart.py", "--tools")
    assert row["context"] == f"{tool}: …ents/acme/shop/backend/orders/cart.py"


def test_text_that_is_not_unicode_in_any_field(home):
    odd = "zebra \ud83d"
    path = home.write(prompt(odd, cwd=f"/{odd}", gitBranch=odd), title(odd), marker(odd, uuid=odd))
    assert found(home, "zebra") == [path.stem]


def test_no_match_is_no_error_but_an_empty_word_is(home):
    home.write(prompt())
    done = home.cli("search", "zebra")
    assert (done.stdout, done.stderr) == ("", "")
    assert on_terminal(home, "search", "zebra") == "No session holds this word.\n"
    assert "empty" in home.cli("search", " ", code=2).stderr


def test_long_lines_and_the_edges_of_a_read(home):
    data = line(prompt("zebra"))
    paths = [
        home.write(b" " * (READ_BYTES - data.index(b"zebra") - cut - 1) + b"\n", data) for cut in (0, 2, 5)
    ]
    paths.append(home.write(prompt("x" * 3 * READ_BYTES + " zebra")))
    too_long = home.write(prompt("zebra " + "x" * (17 << 20)), reply("okapi"))
    done = home.cli("search", "zebra", "--ids")
    assert sorted(done.stdout.split()) == sorted(path.stem for path in paths)
    assert f"{too_long}: a line that may match is longer than 16 MiB" in done.stderr
    assert found(home, "okapi") == [too_long.stem]


def test_what_cannot_be_read_is_named(home, archive, unprivileged):
    locked = home.write(prompt("zebra"))
    append(archive / locked.name, locked.read_bytes())
    locked.chmod(0)
    done = home.cli("search", "zebra", "--paths")
    assert (done.stdout, done.stderr) == (
        f"{archive / locked.name}\n",
        f"donewatch: {locked}: Permission denied\n",
    )
    archive.parents[1].chmod(0)
    assert "kept/projects: Permission denied" in home.cli("search", "zebra").stderr


def test_an_unplugged_archive_is_named_but_a_new_one_is_not(home):
    home.configure(hooks='[hooks.keep]\ntype = "archive"\npath = "kept"')
    assert home.cli("search", "zebra").stderr == ""
    home.cli("test", "keep")
    (home.path / "kept/projects").rename(home.path / "unplugged")
    assert "kept is gone: plug its disk in" in home.cli("search", "zebra").stderr
    assert "kept is gone: plug its disk in" in home.cli("search", "zebra", "--archived", code=1).stderr


def test_context_is_one_inert_line(home):
    path = home.write(prompt("words " * 50 + "\x1b[2J[red]\tStraße\n\x07" + " more" * 50))
    (row,) = home.cli("search", "strasse").stdout.splitlines()
    assert row.split("\t")[:2] == [path.stem, "unmarked"]
    assert re.fullmatch(r"…(words )+\\x1b\[2J\[red\] Straße \\x07( more)+ \w*…", row.split("\t")[6])
    screen = on_terminal(home, "search", "strasse")
    assert "\x1b[1;31mStraße\x1b[0m" in screen
    heading, context = plain(screen).splitlines()
    assert all(len(text) <= 80 and text.isprintable() for text in (heading, context))
    assert re.match(rf"{path.stem[:8]}  unmarked .* shop  words words", heading)
    assert "[red] Straße" in context


def test_long_search_shows_progress_on_a_terminal_only(home):
    home.write(prompt())
    home.patch(SLOW_SCAN)
    assert "Reading transcripts" in on_terminal(home, "search", "login")
    assert home.cli("search", "login").stderr == ""


def test_sessions_of_the_real_client(home, claude):
    home.cli("install", "--no-service")
    claude('Where is "Straße/7"?')
    claude("--continue", "/done found #map")
    (parent,) = home.root.glob("*/*.jsonl")
    claude("--continue", "--fork-session", "and the okapi?")
    (fork,) = set(home.root.glob("*/*.jsonl")) - {parent}
    rows = home.json("search", '"STRASSE/7"', "understood", "#map", "--newest")
    assert [(row["session_id"], row["state"]) for row in rows] == [
        (fork.stem, "unmarked"),
        (parent.stem, "done"),
    ]
    assert [(row["state"], row["headless"]) for row in home.json("search", "okapi")] == [("unmarked", True)]
    assert found(home, "Session marked done") == []  # The command's own text is the client's bookkeeping.
    assert home.cli("list", "--ids", claude.project).stdout.split() == [parent.stem]
    assert on_terminal(home, "list", "--all").count("Where is") == 2
