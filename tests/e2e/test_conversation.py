"""Words are typed into the real, interactive client in each way that it offers, and are found again."""

from tests.sessions.test_conversation import speakers
from tests.support.home import tree, until
from tests.support.interactive import Interactive

OPTIONS = [{"label": label, "description": "A store"} for label in ("Redis", "Disk")]
QUESTION = {"question": "Where do carts go?", "header": "Carts", "multiSelect": False, "options": OPTIONS}
CURSOR = "❯"  # noqa: RUF001


def test_a_refusal_an_answer_a_queued_prompt_and_a_paste(home, claude):
    with Interactive(claude, "--permission-mode", "default") as client:
        claude.will_call("Bash", command="touch schema.sql").set()
        client.enter("write the schema")
        client.wait_for_dialog("Do you want to proceed?")
        client.press("Up", f"{CURSOR} 4. No")
        client.press("Tab", "No, and tell Claude")
        client.enter("keep the walnut table")
        client.wait_for("Understood.")

        claude.will_call("AskUserQuestion", questions=[QUESTION]).set()
        client.enter("ask me")
        client.wait_for_dialog("Type something")
        client.press("Down", f"{CURSOR} 2.")
        client.press("Down", f"{CURSOR} 3.")
        client.enter("in the otter cache")
        client.wait_for("Understood.", 2)

        may_answer = claude.will_call("Bash", command="ls")
        client.enter("look around")
        until(lambda: not claude.api.tool_calls)
        client.enter("rename the heron flag")
        (path,) = home.root.glob("*/*.jsonl")
        until(lambda: b"heron" in path.read_bytes())
        may_answer.set()
        client.wait_for("Understood.", 3)

        client.paste("".join(f"pelican {number}.\n" for number in range(80)))
        client.wait_for("Pasted text")
        client.enter(" why this?")
        until(lambda: path.read_bytes().count(b'"subtype":"turn_duration"') >= 4)
        client.exit()

    shown = home.cli("show", path.stem).stdout
    for words in ("walnut table", "otter cache", "heron flag", "pelican 79.", "why this?"):
        assert (speakers(shown, words), home.cli("search", words, "--ids").stdout) == (
            ["You"],
            f"{path.stem}\n",
        )
    assert (speakers(shown, QUESTION["question"]), speakers(shown, "Bash (refused)")) == (
        ["Claude"],
        ["Claude"],
    )
    assert ("pasted_content" in shown, "rewound" in shown) == (False, False)
    assert "format drift" not in home.cli("doctor", code=None).stdout


def test_what_is_said_to_a_fork_of_btw(home, claude):
    with Interactive(claude) as client:
        client.enter("hello")
        client.wait_for("Understood.")
        client.enter("/btw what of the walnut")
        client.wait_for_dialog("f to fork")
        may_answer = claude.will_call("Bash", command="ls")
        client.press("f", "to manage")
        client.press("Down", "to select")
        client.press("Down", "enter to view")
        client.press("Enter", "Message @")
        client.enter("tell the otter")
        may_answer.set()
        client.wait_for("idle")
        client.enter("and the heron")
        (subagents,) = until(lambda: list(home.root.glob("*/*/subagents")))
        until(lambda: any(b"and the heron" in data for data in tree(subagents).values()))
    (path,) = home.root.glob("*/*.jsonl")
    shown = home.cli("show", path.stem).stdout
    for words in ("of the walnut", "tell the otter", "and the heron"):
        assert (speakers(shown, words), home.cli("search", words, "--ids").stdout) == (
            ["You"],
            f"{path.stem}\n",
        )
    assert "Claude Code" not in shown
