"""The real, interactive client: a session in the background, one with a plan, and one that is moved."""

import json
import re
import shlex
import shutil
import subprocess

from tests.support.home import Home, shell_hook, tree, until
from tests.support.interactive import Interactive
from tests.support.records import append

KEEP = '[hooks.keep]\ntype = "archive"\npath = "kept"\n'
TIDY = shell_hook("tidy", 'rm -f "$DONEWATCH_TRANSCRIPT"', on="closed")


def test_a_session_in_the_background_outlives_the_tidy_script(home, claude):
    home.configure("settle_seconds = 0", KEEP + TIDY)
    home.cli("install", "--no-service")
    home.start()
    job = None
    try:
        with Interactive(claude) as client:
            client.enter("the password is swordfish")
            client.wait_for("Understood.")
            client.enter("/done")
            client.wait_for("Understood.", 2)
            (path,) = home.root.glob("*/*.jsonl")
            until(lambda: home.status()["open"])
            client.tmux("send-keys", "Left")
            job = until(lambda: next(home.claude.glob("jobs/*/state.json"), None)).parent.name
            until(lambda: b"continued-in" in path.read_bytes())
        assert f"`claude attach {job}`" in home.cli("resume", path.stem, code=1).stderr
        home.stop()
        home.once()  # This returns only when all that is due has run.
        home.start()
        with Interactive(claude, "attach", job) as client:
            client.wait_for("swordfish")
            client.enter("what was it?")
            until(lambda: any("swordfish" in r and "what was it?" in r for r in claude.api.requests))
        assert path.exists()
    finally:
        for command in (["stop", job or "x"], ["daemon", "stop", "--any"]):
            subprocess.run([claude.executable, *command], env=claude.env, capture_output=True, timeout=60)
    until(lambda: not path.exists())


def test_a_plan_and_tasks_are_deleted_restored_and_resumed(home, claude):
    claude.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    home.configure("settle_seconds = 0", KEEP + 'states = ["unmarked"]')
    with Interactive(claude, "--permission-mode", "plan") as client:
        claude.will_call("TaskCreate", subject="Feed the otter", description="Twice a day").set()
        client.enter("plan the otter cache")
        client.wait_for("Understood.")
        plan = re.search(r"/[^\s\"\\]*/plans/[\w-]+\.md", "".join(claude.api.requests))[0]
        claude.will_call("Write", file_path=plan, content="Use the heron flag.").set()
        client.enter("write it down")
        client.wait_for("Understood.", 2)
        client.exit()
    home.once()
    (path,) = home.root.glob("*/*.jsonl")
    before = {name: tree(home.claude / name) for name in ("plans", "tasks")}
    assert all(before.values())
    for folder in (path.parent, home.claude / "plans", home.claude / "tasks"):
        shutil.rmtree(folder)
    home.cli("restore", path.stem)
    assert {name: tree(home.claude / name) for name in before} == before
    with Interactive(claude, "--resume", path.stem) as client:
        client.wait_for("Feed the otter")
        client.enter("/plan")
        client.wait_for("heron flag")


def test_under_another_home_the_model_learns_where_its_saved_output_is(home, claude, tmp_path_factory):
    claude.will_call("Bash", command="seq 100000").set()
    claude("--allowedTools", "Bash", "--", "count")
    home.cli("install", "--no-service", "--archive-all")
    shutil.rmtree(home.root)
    (copy,) = home.default_archive.glob("projects/*/*.jsonl")
    with Home(tmp_path_factory.mktemp("new home")) as new:
        printed = new.cli("restore", copy).stdout.splitlines()[-1]
        claude.env["HOME"] = str(new.path)
        claude(*shlex.split(printed.partition("claude ")[2]), "go on")
    (saved,) = new.root.glob("*/*/tool-results/*")
    assert f"are now in {saved.parent}." in claude.api.requests[-1]


def test_a_session_that_a_script_has_moved_goes_on_and_is_resumed_whole(home, claude):
    home.configure("settle_seconds = 0", KEEP + shell_hook("away", 'mv "$DONEWATCH_TRANSCRIPT" ~/old.jsonl'))
    home.cli("install", "--no-service")
    home.start()
    with Interactive(claude) as client:
        client.enter("first the otter")
        client.wait_for("Understood.")
        (path,) = home.root.glob("*/*.jsonl")
        client.enter("/done #billing")
        client.wait_for("Understood.", 2)
        until((home.path / "old.jsonl").exists)
        client.enter("then the heron")
        client.wait_for("Understood.", 3)
        client.exit()
    assert b"first the otter" not in path.read_bytes()
    until(
        lambda: any(
            b"first the otter" in copy and b"then the heron" in copy
            for copy in tree(home.path / "kept").values()
        )
    )
    assert [(row["state"], row["tags"]) for row in home.json("list", "--everywhere")] == [
        ("reopened", ["billing"])
    ]

    env = home.env | claude.env | {"PATH": f"{claude.executable.parent}:{claude.env['PATH']}"}
    command = [*home.command, "resume", path.stem, "--", "-p", "and now?"]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
    sent = next(request for request in claude.api.requests if "and now?" in request)
    assert ("first the otter" in sent, "then the heron" in sent) == (True, True)


def test_the_model_gets_the_hint_about_moved_output_beside_the_users_own_settings(home, claude):
    claude("Full output saved to: /gone/tool-results/a.txt")
    (path,) = home.root.glob("*/*.jsonl")
    saved = append(path.with_suffix("") / "tool-results/a.txt", b"output")
    own = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo the walrus"}]}]}}
    env = home.env | claude.env | {"PATH": f"{claude.executable.parent}:{claude.env['PATH']}"}
    command = [*home.command, "resume", path.stem, "--", "--settings", json.dumps(own), "-p", "and now?"]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
    sent = next(request for request in claude.api.requests if "and now?" in request)
    assert ("the walrus" in sent, str(saved.parent) in sent) == (True, True)
