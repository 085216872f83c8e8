import os
import pty
import subprocess

import pytest

from tests.support.home import EVERY_EVENT, shell_hook, tree, until
from tests.support.records import append, evict, marker, prompt, reply, title

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n[hooks.notes]\ntype = "markdown"\npath = "notes"\n'
ECHO = shell_hook("echo", 'echo "$DONEWATCH_NOTE"; false')
WHERE = {"cwd": "/OKAPI", "gitBranch": "OKAPI"}


@pytest.fixture
def secret(home):
    """An archived session with one word in all its texts, beside another session."""
    home.configure(
        "settle_seconds = 0", KEEP + ECHO + shell_hook("alert", "true", on="failed"), on=EVERY_EVENT
    )
    home.once()
    home.write(marker("another"), reply())
    path = append(home.root / "-OKAPI/abc1.jsonl", title("OKAPI"), marker("#OKAPI", **WHERE), reply(**WHERE))
    append(path.with_suffix("") / "tool-results/out.txt", b"OKAPI")
    home.once(code=1)
    return path


def traces(home):
    files = {name: data for top in ("kept", "notes", "state") for name, data in tree(home.path / top).items()}
    names = [path.name for top in ("kept", "notes") for path in (home.path / top).rglob("*OKAPI*")]
    return names + [name for name, data in files.items() if b"OKAPI" in data]


@pytest.mark.parametrize("daemon", ["running", "stopped"])
def test_no_text_is_left_and_nothing_fires_again(home, secret, daemon):
    original = secret.read_bytes()
    secret.unlink()
    if daemon == "running":
        home.start()
    assert len(traces(home)) > 3
    home.cli("forget", "abc1", "--yes")
    assert traces(home) == []
    assert [row["note"] for row in home.json("list", "--archived")] == ["another"]
    assert [d["event"]["note"] for d in home.status()["failed"]] == ["another"]
    if daemon == "running":
        home.stop()
    assert traces(home) == []
    fired = len(home.events())
    append(home.root / "-shop" / secret.name, original)
    home.once()
    assert (len(home.events()), traces(home)) == (fired, [])


@pytest.mark.parametrize("then", ["a prompt", "a marker", "a named replay"])
def test_live_transcript_stays_and_is_copied_again_only_for_a_reason(home, secret, then):
    assert "the live transcript" in home.cli("forget", "abc1", "--yes").stdout
    home.cli("replay", "--all", "--hook", "keep")
    append(secret, title("OKAPI again"))
    home.once()
    assert not list(home.path.glob("kept/projects/**/abc1*"))
    assert b"OKAPI again" not in b"".join(tree(home.state).values())
    if then == "a named replay":
        home.cli("replay", "abc1", "--hook", "keep")
    else:
        append(secret, prompt() if then == "a prompt" else marker(), reply())
        home.once(code=None)
    assert (home.path / "kept/projects/-OKAPI/abc1.jsonl").read_bytes() == secret.read_bytes()
    if then == "a prompt":
        assert [(e["note"], e["cwd"]) for e in home.events() if e["event"] == "reopened"] == [
            ("#OKAPI", "/OKAPI")
        ]


def test_without_a_terminal_or_with_an_ambiguous_id_nothing_is_removed(home, secret):
    append(home.root / "-p/abc2.jsonl", prompt())
    before = traces(home)
    refused = home.cli("forget", "abc1", code=1)
    assert "--yes" in refused.stderr
    assert "kept/projects/-OKAPI/abc1.jsonl" in refused.stdout
    assert "several" in home.cli("forget", "abc", "--yes", code=1).stderr
    assert traces(home) == before


@pytest.mark.parametrize(("answer", "is_kept"), [(b"\n", True), (b"y\n", False)])
def test_on_a_terminal_it_asks(home, secret, answer, is_kept):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    done = subprocess.run([*home.command, "forget", "abc1"], env=home.env, stdin=theirs, capture_output=True)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, (home.path / "kept/projects/-OKAPI").exists()) == (int(is_kept), is_kept)


def test_edited_note_stays_and_an_unplugged_archive_is_an_error(home, secret):
    (note,) = home.path.glob("notes/*OKAPI*")
    append(note, b"My own words.\n")
    (home.path / "kept").rename(home.path / "unplugged")
    done = home.cli("forget", "abc1", "--yes", code=1)
    assert ("which you have edited" in done.stdout, "plug its disk in" in done.stderr) == (True, True)
    (home.path / "unplugged").rename(home.path / "kept")
    secret.unlink()
    home.cli("forget", "abc1", "--yes")
    assert set(traces(home)) == {note.name}


def test_it_waits_for_a_hook_that_is_running_on_the_session(home):
    run = "touch ~/began; until test -e ~/go; do sleep 0.02; done; echo OKAPI"
    home.configure(hooks=shell_hook("slow", run))
    home.start()
    path = home.write(marker(), marker())
    until((home.path / "began").exists)
    with subprocess.Popen(
        [*home.command, "forget", path.stem, "--yes"], env=home.env, stdout=subprocess.DEVNULL
    ) as it:
        until(lambda: [delivery["state"] for delivery in home.status()["waiting"]] == ["running"])
        (home.path / "go").touch()
    assert it.returncode == 0
    assert (traces(home), home.status()["waiting"]) == ([], [])


def test_forgetting_a_fork_leaves_its_unread_parent_alone(home):
    home.configure("settle_seconds = 0", on=["done", "closed"], states=["done", "unmarked"])
    home.once()
    parents = [home.session(), home.session()]
    for parent, row in zip(parents, (marker, prompt), strict=True):
        fork = home.write(append(parent, row(sessionId=parent.stem), reply()).read_bytes())
        home.cli("forget", fork.stem, "--yes")
    home.once()
    fired = {(event["event"], event["session_id"]) for event in home.events()}
    assert fired == {("done", parents[0].stem), ("closed", parents[0].stem), ("closed", parents[1].stem)}


def test_script_runs_on_a_forgotten_session_that_is_replayed_by_name(home):
    home.configure(on="closed", states=["unmarked"])
    path = home.write(prompt(), reply())
    home.once()
    home.cli("forget", path.stem, "--yes")
    home.once()
    home.start()
    home.cli("replay", path.stem)
    assert home.kinds() == ["closed"]


def test_note_that_was_renamed_and_moved_is_removed_too(home, secret):
    (note,) = home.path.glob("notes/*OKAPI*")
    (note.parent / "sub").mkdir()
    note.rename(note.parent / "sub/My fix.md")
    secret.unlink()
    home.cli("forget", "abc1", "--yes")
    assert (traces(home), len(tree(home.path / "notes"))) == ([], 1)


@pytest.mark.parametrize("given", ["a note", "a copy elsewhere", "a hard link elsewhere"])
def test_path_that_it_would_not_remove_is_refused(home, secret, given):
    (copy,) = (home.path / "kept").glob("*/*/abc1.jsonl")
    path = next((home.path / "notes").glob("*OKAPI*")) if given == "a note" else home.path / secret.name
    if given != "a note":
        path.hardlink_to(copy) if given == "a hard link elsewhere" else path.write_bytes(copy.read_bytes())
    before = traces(home)
    assert "nothing was removed" in home.cli("forget", path, "--yes", code=1).stderr
    assert traces(home) == before
    home.cli("forget", copy, "--yes")
    assert not copy.exists()


def test_what_icloud_has_evicted_is_removed_too(home, secret):
    project = home.path / "kept/projects/-OKAPI"
    earlier = append(project / "abc1.1.jsonl", prompt())
    for path in (
        earlier,
        project / secret.name,
        project / "abc1/tool-results/out.txt",
        home.path / "kept/created/abc1",
    ):
        evict(path)
    other = evict(append(home.path / "kept/projects/-shop/abc12.jsonl", prompt()))
    home.cli("forget", secret, "--yes")
    assert list(home.path.rglob("*.icloud")) == [other]


@pytest.mark.parametrize(
    "pattern", ["notes/*abc1.md", "notes/renamed.md", "kept/projects/-OKAPI/agent-1.jsonl"]
)
def test_an_evicted_file_stays_and_is_an_error_if_only_its_text_could_decide(home, secret, pattern):
    append(home.path / "kept/projects/-OKAPI/agent-1.jsonl", prompt(isSidechain=True, sessionId="abc1"))
    if "renamed" in pattern:
        next(home.path.glob("notes/*abc1.md")).rename(home.path / pattern)
    (path,) = home.path.glob(pattern)
    text, placeholder = path.read_bytes(), evict(path)
    for _ in range(2):
        assert placeholder.name in home.cli("forget", "abc1", "--yes", code=1).stderr
    placeholder.rename(path).write_bytes(text)
    home.cli("forget", "abc1", "--yes")
    assert traces(home) == []


def test_a_session_that_is_only_a_placeholder_can_be_forgotten(home):
    home.configure(hooks=KEEP)
    placeholder = evict(append(home.path / "kept/projects/-shop/abc1.jsonl", prompt()))
    home.cli("forget", "abc", "--yes")
    assert (placeholder.exists(), os.listdir(home.path / "kept/forgotten")) == (False, ["abc1"])


def test_an_evicted_copy_is_not_taken_for_a_lost_one(home, secret):
    secret.unlink()
    evict(home.path / "kept/projects/-OKAPI" / secret.name)
    assert "iCloud has evicted 1 transcript" in home.cli("list", "--archived", code=1).stderr
    said = home.cli("doctor", code=1).stdout
    assert ("Download that folder" in said, "donewatch forget" in said) == (True, False)
