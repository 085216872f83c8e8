"""A script on `done` or `settled` cannot take the only copy of a session."""

import shutil

import pytest

from tests.support.home import shell_hook, tree, until
from tests.support.records import ago, append, lines, marker, prompt, reply

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
REMOVE = 'rm "$DONEWATCH_TRANSCRIPT"'


def session(home):
    data = lines(prompt("the only copy"), reply(), marker())
    path = home.session()
    append(path.with_suffix("") / "out.txt", b"side")
    return append(path, data), data


def kept(home):
    return sorted(tree(home.path / "kept/projects").values())


@pytest.mark.parametrize(
    ("script", "on"),
    [
        (REMOVE, "done"),
        (REMOVE, "settled"),
        ('gzip "$DONEWATCH_TRANSCRIPT"', "done"),
        ('mv "$DONEWATCH_TRANSCRIPT" ~/moved', "done"),
        (f"(while ! test -e ~/go; do sleep 0.01; done; {REMOVE}) >/dev/null 2>&1 &", "done"),
    ],
)
def test_the_bytes_reach_the_archive_and_are_then_no_longer_held(home, script, on):
    timeout = 0.05 if on == "settled" else 600
    home.configure(
        f"settle_seconds = 600\nsettle_timeout_seconds = {timeout}", KEEP + shell_hook("mine", script, on=on)
    )
    home.start()
    path, data = session(home)
    until(lambda: "mine" in {entry["hook"] for entry in home.logged("hook.ok")})
    (home.path / "go").touch()
    until(lambda: not path.exists() and kept(home) == sorted([data, b"side"]))
    until(lambda: not tree(home.state / "held"))
    assert not home.logged("hook.failed")


def test_a_script_that_takes_nothing_leaves_nothing_in_the_state(home):
    home.configure("settle_seconds = 0", KEEP)
    home.once()
    append(session(home)[0], reply())
    home.once()
    assert (len(home.events()), list(home.state.glob("held/projects/*"))) == (1, [])


@pytest.mark.parametrize(
    "script",
    [
        ': > "$DONEWATCH_TRANSCRIPT"',
        'sed -i /only/d "$DONEWATCH_TRANSCRIPT"',
        'rm -r "${DONEWATCH_TRANSCRIPT%.jsonl}"',
        'rm -r "$(dirname "$DONEWATCH_TRANSCRIPT")"',
    ],
)
@pytest.mark.parametrize("then", ["", "; kill -9 $PPID"])
def test_a_script_may_empty_edit_or_remove_anything_and_the_daemon_be_killed(home, script, then):
    home.configure(
        "settle_seconds = 0", KEEP + shell_hook("mine", f"test -e ~/ran && exit; : > ~/ran; {script}{then}")
    )
    home.start()
    _, data = session(home)
    if then:
        home.daemon.wait(30)
        home.start()
    until(lambda: {data, b"side"} <= set(kept(home)) and not tree(home.state / "held"))


def test_a_late_script_has_the_session_held_that_an_archive_takes_by_now(home):
    home.configure(
        "settle_seconds = 600",
        f'{KEEP}tags = ["keep"]\non = "closed"\n' + shell_hook("mine", f"{REMOVE} || true"),
        on="reopened",
    )
    home.once()
    path = home.write(data := lines(prompt(), marker(), marker("#keep")))
    home.once()
    assert (path.exists(), kept(home)) == (False, [data])


def test_the_sessions_file_in_another_project_folder_is_held_too(home):
    remove = 'rm ~/.claude/projects/*/"$DONEWATCH_SESSION_ID".jsonl'
    home.configure("settle_seconds = 600", KEEP + shell_hook("mine", remove))
    home.once()
    append(home.root / "-other/abc.jsonl", other := lines(prompt("another branch", timestamp=ago(900))))
    append(home.root / "-shop/abc.jsonl", data := lines(prompt(), marker()))
    home.once()
    assert (tree(home.root), kept(home)) == ({}, sorted([data, other]))


def test_two_scripts_may_take_the_same_session_at_once(home):
    remove = 'rm -rf "$DONEWATCH_TRANSCRIPT" "${DONEWATCH_TRANSCRIPT%.jsonl}"'
    home.configure("settle_seconds = 0", KEEP + shell_hook("one", remove) + shell_hook("two", remove))
    home.start()
    sessions = [session(home)[1] for _ in range(20)]
    until(lambda: kept(home) == sorted([*sessions, *[b"side"] * 20]) and not tree(home.state / "held"))
    assert not home.logged("session.not_saved")


def test_what_the_transcript_gains_while_the_script_runs_is_kept(home):
    script = f": > ~/began; until test -e ~/go; do sleep 0.01; done; {REMOVE}"
    home.configure("settle_seconds = 600", KEEP + shell_hook("mine", script))
    home.start()
    path, data = session(home)
    until((home.path / "began").exists)
    assert path.stat().st_nlink == 1
    append(path, late := lines(reply("a late reply")))
    (home.path / "go").touch()
    until(lambda: data + late in kept(home))


def test_a_trimmed_transcript_is_held_though_the_archive_has_a_longer_one(home):
    home.configure("settle_seconds = 0", KEEP)
    path = home.write(prompt(), reply("long " * 999), marker(), reply())
    home.once()
    home.configure("settle_seconds = 600", KEEP + shell_hook("mine", f"(sleep 0.1; {REMOVE}) &"))
    home.start()
    path.write_bytes(trimmed := lines(prompt("after the trim"), marker(), reply()))
    until(lambda: not path.exists() and trimmed in kept(home))


def test_an_archive_that_comes_after_a_script_gets_only_what_that_has_left(home):
    clean = '[hooks.clean]\ntype = "archive"\npath = "clean"\non = "settled"\nafter = ["scrub"]\n'
    notes = '[hooks.notes]\ntype = "markdown"\npath = "clean/notes"\non = "settled"\nafter = ["scrub"]\n'
    scrub = shell_hook("scrub", 'sed -i s/secret/hidden/ "$DONEWATCH_TRANSCRIPT"')
    home.configure("settle_seconds = 0", KEEP + scrub + clean + notes)
    home.once()
    path = home.write(prompt("a secret"), marker(), reply())
    home.once()
    path.unlink()
    home.cli("replay", "--all")
    assert [b"secret" in data for data in tree(home.path / "clean").values()] == [False, False]
    assert any(b"secret" in data for data in kept(home))


@pytest.mark.parametrize("hooks", [KEEP + 'after = ["seen"]', KEEP + 'tags = ["other"]', ""])
def test_nothing_is_held_unless_an_archive_must_have_it(home, hooks):
    home.configure(hooks=hooks)
    home.once()
    session(home)
    home.once()
    home.configure(hooks=KEEP)
    home.cli("test", "seen")
    assert (len(home.events()), (home.state / "held").exists()) == (2, False)


@pytest.mark.parametrize("script", [REMOVE, "true"])
def test_a_script_on_failed_has_the_session_held_only_if_it_takes_the_transcript(home, script):
    home.configure(
        "settle_seconds = 0", f"{KEEP}retries = 0\n" + shell_hook("mine", script, on="failed"), on="reopened"
    )
    home.once()
    append(home.path / "kept", b"a file")
    path, data = session(home)
    append(path, end := lines(reply()))
    home.once(code=1)
    assert (data + end in tree(home.state / "held").values()) == (script == REMOVE) != path.exists()


def test_a_script_waits_while_the_session_cannot_be_held_and_the_user_is_told(home, desktop):
    home.configure(
        hooks=KEEP + shell_hook("mine", f"echo $DONEWATCH_ATTEMPT > ~/attempt; {REMOVE}"), on="reopened"
    )
    home.start()
    in_the_way = append(home.state / "held", b"a file")
    path, data = session(home)
    assert "can be held" in until(desktop.shown)[0][1]
    assert "hook mine keeps failing: waits until the session can be held" in home.cli("status", code=1).stdout
    assert path.exists()
    in_the_way.unlink()
    until(lambda: data in kept(home) and not path.exists())
    until(lambda: home.cli("status", code=None).returncode == 0)
    assert home.text("attempt") == "1\n"


@pytest.fixture
def held(home):
    home.configure(hooks=KEEP + shell_hook("mine", REMOVE))
    home.cli("test", "keep")
    (home.path / "kept").rename(home.path / "away")
    home.once()
    path, data = session(home)
    home.once(code=1)
    assert (path.exists(), data in tree(home.state / "held").values()) == (False, True)
    (home.path / "away").rename(home.path / "kept")
    return path, data


@pytest.mark.parametrize("has_database", [True, False])
def test_they_are_held_until_the_archive_is_back(home, held, has_database):
    assert held[0].stem[:8] in home.cli("doctor", code=None).stdout
    for file in () if has_database else home.state.glob("state.db*"):
        file.unlink()
    home.cli("retry")
    home.once()
    assert (kept(home), tree(home.state / "held")) == (sorted([held[1], b"side"]), {})


@pytest.mark.parametrize("because", ["forgotten", "excluded"])
def test_they_go_when_the_session_is_forgotten_or_excluded(home, held, because):
    if because == "forgotten":
        home.cli("forget", held[0].stem, "--yes")
    else:
        home.configure('exclude = ["/home/me"]', KEEP)
        home.cli("retry")
        home.once()
    assert (kept(home), tree(home.state / "held")) == ([], {})


def test_a_held_session_is_in_the_catalog(home, held):
    path, data = held
    assert [row["session_id"] for row in home.json("list", "--everywhere")] == [path.stem]
    assert home.cli("search", "only copy", "--ids").stdout.split() == [path.stem]
    shutil.rmtree(path.parent)
    home.cli("restore", path.stem)
    assert sorted(tree(home.root).values()) == sorted([data, b"side"])


def test_it_stays_if_no_archive_takes_it_any_more_until_the_live_file_has_it(home, held):
    home.configure("settle_seconds = 0\nsettle_timeout_seconds = 0.01")
    home.cli("retry", "--discard")
    home.once()
    assert held[1] in tree(home.state / "held").values()
    assert f"no archive takes any more: {held[0].stem[:8]}" in home.cli("doctor", code=1).stdout
    home.cli("restore", held[0].stem)
    home.once()
    assert tree(home.state / "held") == {}


def test_it_stays_until_the_last_archive_has_it(home, held):
    home.configure(hooks=KEEP + KEEP.replace("keep", "second").replace("kept", "second"))
    in_the_way = append(home.path / "second", b"a file")
    home.cli("retry")
    assert [delivery["hook"] for delivery in home.status()["waiting"]] == ["second"]
    assert (held[1] in kept(home), held[1] in tree(home.state / "held").values()) == (True, True)
    in_the_way.unlink()
    home.cli("retry")
    assert (tree(home.path / "second"), tree(home.state / "held")) == (tree(home.path / "kept"), {})


def test_a_replay_without_a_daemon_holds_them_and_hands_them_on(home):
    _, data = session(home)
    home.configure(hooks=KEEP + shell_hook("mine", REMOVE))
    home.cli("replay", "--all", "--hook", "mine")
    assert (kept(home), tree(home.state / "held")) == (sorted([data, b"side"]), {})


def test_a_file_that_goes_after_the_daemon_has_ended_is_kept_with_its_tasks(home):
    home.configure("settle_seconds = 600", KEEP)
    home.once()
    path, data = session(home)
    append(home.claude / f"tasks/{path.stem}/1.json", b"a task")
    home.once()
    shutil.rmtree(path.parent)
    home.once()
    assert kept(home) == sorted([data, b"a task", b"side"])


def test_a_forget_from_before_the_held_marker_does_not_remove_it(home, held):
    append(home.path / "kept/forgotten" / held[0].stem, ago(3600).encode())
    for file in home.state.glob("state.db*"):
        file.unlink()
    home.once()
    assert held[1] in kept(home)
