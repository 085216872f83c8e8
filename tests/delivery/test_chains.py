"""`after` and `wait_for_directory`."""

import json
import shutil
from itertools import permutations

import pytest

from tests.support.home import shell_hook, until
from tests.support.records import append, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
TELL_AFTER_B = '[hooks.tell]\ntype = "log"\npath = "order"\nformat = "tell"\non = "closed"\nafter = ["b"]\n'
UPLOAD = shell_hook("upload", "test -e ~/online")


def says(name, **keys):
    return shell_hook(name, f"echo {name} >> ~/order", **keys)


def watch(home, hooks):
    home.config.write_text(f"settle_seconds = 0\n{hooks}")
    home.once()


def deliveries(home, hook):
    entries = home.json("history")
    return [(d["state"], d["reason"]) for entry in entries for d in entry["deliveries"] if d["hook"] == hook]


@pytest.mark.parametrize("how", ["it succeeds", "it is discarded"])
def test_hook_waits_for_the_named_one_and_says_so(home, how):
    watch(home, says("tell", after=["upload"]) + UPLOAD)
    home.write(marker())
    home.start()
    until(lambda: "tell on done" in (said := home.cli("status", code=None).stdout) and "exit 1" in said)
    assert deliveries(home, "tell") == [("waiting", "waits for hook upload to succeed on done")]
    (home.path / "online").touch()
    home.cli("retry", *(["--discard"] if how == "it is discarded" else []))
    expected = ("ok", "") if how == "it succeeds" else ("skipped", "hook upload was cancelled: discarded")
    until(lambda: deliveries(home, "tell") == [expected])
    assert home.text("order") == ("tell\n" if how == "it succeeds" else "")


def test_success_for_an_earlier_marker_does_not_count(home):
    watch(home, says("upload", tags=["x"]) + says("tell", on="settled", after=["upload"]))
    home.write(marker("#x"), marker(), reply())
    home.once()
    assert deliveries(home, "tell") == [("ok", ""), ("skipped", "hook upload did not take this session")]


def test_archived_is_not_said_of_a_visit_that_the_archive_left_out(home):
    tell = says("tell", on="closed", states=["done", "reopened"], after=["keep"])
    watch(home, f'{tell}{KEEP}states = ["done"]')
    path = home.write(marker(), reply())
    home.once()
    append(path, prompt(), reply())
    home.once()
    assert [state for state, _ in deliveries(home, "tell")] == ["ok", "skipped"]


@pytest.mark.parametrize("order", list(permutations("abc")), ids="".join)
def test_no_order_in_the_file_deadlocks(home, order):
    hooks = {
        "a": says("a", on="closed"),
        "b": says("b", on="closed", after=["a"]),
        "c": says("c", on="closed"),
    }
    watch(home, "".join(hooks[name] for name in order) + KEEP)
    home.write(marker(), reply())
    home.once()
    ran = home.text("order").split()
    assert sorted(ran) == ["a", "b", "c"]
    assert ran.index("a") < ran.index("b")


def test_empty_after_waits_for_no_shell_hook_but_still_for_the_copy(home):
    watch(home, UPLOAD + says("free", on="closed", after=[]) + says("bound", on="closed") + KEEP)
    (home.path / "kept").touch()
    home.write(marker(), reply())
    home.once(code=1)
    assert deliveries(home, "free") == [("waiting", "waits for hook keep to succeed on settled")]
    (home.path / "kept").unlink()
    home.cli("retry", "--hook", "keep")
    home.once()
    assert home.text("order") == "free\n"


def test_script_does_not_run_when_its_archive_was_skipped_by_a_chain(home):
    watch(home, says("gate", tags=["x"]) + says("remove", on="closed") + KEEP + 'after = ["gate"]')
    home.write(marker(), reply())
    home.once()
    assert (deliveries(home, "remove")[0][0], home.text("order")) == ("skipped", "")


def test_digest_holds_only_the_notifications_whose_chain_is_met(home, desktop):
    upload = shell_hook("upload", 'test "$DONEWATCH_NOTE" = good')
    watch(home, upload)
    watch(home, f'{upload}[hooks.pop]\ntype = "notify"\nafter = ["upload"]\ntitle = "Uploaded {{note}}"')
    for note in ["bad"] * 7 + ["good"]:
        home.write(marker(note))
    home.once(code=1)
    until(lambda: any(title == "Uploaded good" for title, _ in desktop.shown()))
    assert [state for state, _ in deliveries(home, "pop")].count("waiting") == 7


@pytest.mark.parametrize(
    ("marked_in", "client_in", "waits"),
    [
        ("/r/.claude/worktrees/[x]", "/r/.claude/worktrees/[x]/src", True),
        ("/r/.claude/worktrees/x/src", "/r/.claude/worktrees/x", True),
        ("/r/src", "/r", True),
        ("/r/.claude/worktrees/x", "/r", False),
        ("/r", "/r2", False),
    ],
)
def test_script_waits_until_no_client_works_in_the_directory(home, marked_in, client_in, waits):
    watch(home, says("clean", on="closed", wait_for_directory=True))
    home.start()
    with home.client_holding(home.session()) as client:
        entry = {"pid": client.pid, "sessionId": "after-clear", "cwd": client_in}
        (home.claude / f"sessions/{client.pid}.json").write_text(json.dumps(entry))
        home.write(prompt(cwd="/r"), marker(cwd=marked_in), reply())
        if waits:
            until(lambda: f"(pid {client.pid}) to leave /r" in home.cli("status").stdout)
            assert home.text("order") == ""
        else:
            until(lambda: home.text("order"))
    until(lambda: home.text("order") == "clean\n")


@pytest.mark.parametrize(
    ("hooks", "order"),
    [
        (
            TELL_AFTER_B + says("a", on="closed") + says("b", on="closed"),
            "a b tell",
        ),
        (
            says("a", on="closed", after=["prep"]) + says("b", on="closed") + says("prep", on="closed"),
            "prep a b",
        ),
    ],
)
def test_after_on_one_hook_leaves_the_other_scripts_in_the_files_order(home, hooks, order):
    watch(home, hooks)
    home.write(marker(), reply())
    home.once()
    assert home.text("order").split() == order.split()


def test_script_waits_for_an_archive_that_was_added_and_replayed_meanwhile(home):
    watch(home, UPLOAD + says("remove", on="closed"))
    home.write(marker(), reply())
    home.once(code=1)
    watch(home, UPLOAD + says("remove", on="closed") + KEEP)
    shutil.rmtree(home.path / "kept", ignore_errors=True)
    (home.path / "kept").touch()
    home.cli("replay", "--all", "--hook", "keep", code=1)
    home.cli("retry", "--discard", "--hook", "upload")
    home.once(code=None)
    assert deliveries(home, "remove") == [("waiting", "waits for hook keep to succeed on settled")]


def test_removing_a_lower_script_does_not_block_the_one_above(home):
    first = shell_hook("first", "test -e ~/online", on="closed")
    watch(home, first + says("second", on="closed"))
    home.write(marker(), reply())
    home.once(code=1)
    watch(home, first)
    (home.path / "online").touch()
    assert "ok" in home.cli("retry").stdout


def test_chain_on_a_visit_brings_a_copy_from_an_archive_that_runs_only_on_settled(home):
    tell = shell_hook(
        "tell", "cat kept/projects/*/* > ~/told", on="closed", states=["reopened"], after=["keep"]
    )
    watch(home, f'{tell}{KEEP}on = "settled"')
    path = home.write(marker(), reply())
    home.once()
    append(path, prompt(), reply())
    home.once()
    assert home.text("told") == path.read_text()


def test_failed_event_does_not_wait_for_the_hook_that_has_failed(home):
    tell = shell_hook("tell", 'echo "$DONEWATCH_EVENT" >> ~/order', on=["done", "failed"], after=["upload"])
    watch(home, tell + UPLOAD)
    home.write(marker())
    home.once(code=1)
    assert home.text("order") == "failed\n"
