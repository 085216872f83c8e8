"""The ways in which the user's words, and others that look like them, stand in a transcript."""

import io

from donewatch.claude import parser, reading
from donewatch.sessions import conversation
from tests.support.records import ago, lines, marker, new_id, prompt, queued_prompt, record, reply

REFUSED = "The user doesn't want to proceed with this tool use. It was rejected."
REASON = f"{REFUSED} To go on, the user said:\n"
HUMAN = {"origin": {"kind": "human"}}


def text(words):
    return {"type": "text", "text": words}


def call(name, call_id="t1", **inputs):
    return record("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": inputs}])


def result(content="ok", call_id="t1", *beside, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}
    return prompt([block, *map(text, beside)], **fields)


def refusal(reason, call_id="t1", **fields):
    return result(REASON + reason if reason else REFUSED, call_id, is_error=True, **fields)


def question(words="Which one?", call_id="q1"):
    return call("AskUserQuestion", call_id, questions=[{"question": words, "options": [{"label": "Redis"}]}])


def answer(picked, call_id="q1", **outcome):
    return result(
        f'"Which one?"="{picked}"', call_id, toolUseResult={"answers": {"Which one?": picked}, **outcome}
    )


def queue(operation, content=None, **fields):
    named = {} if content is None else {"content": content}
    return {"type": "queue-operation", "operation": operation, "timestamp": ago(0), **named, **fields}


def channel(words):
    return f'<channel source="telegram" chat_id="1">\n{words}\n</channel>'


def teammate(words, name="tester"):
    return f'<teammate-message teammate_id="{name}" color="blue">\n{words}\n</teammate-message>'


def attached(words, **fields):
    row = queued_prompt(words)
    row["attachment"] |= fields
    return row


def local_command(words):
    tags = f"<command-name>/model</command-name>\n<command-args>{words}</command-args>"
    return {
        "type": "system",
        "subtype": "local_command",
        "content": tags,
        "uuid": new_id(),
        "timestamp": ago(0),
    }


NOTICE = "<task-notification>finished</task-notification>"
PLAN = "Implement the following plan:\n\n# Carts\n\n"
FOOTER = "If you need specific details from before exiting plan mode, read the full transcript at: "
CLARIFY = (
    'The user wants to clarify these questions.\n    Ask them.\n\n    Questions asked:\n- "Which one?"\n'
)

# Each gives the records that hold one text.
PROMPTS = {
    "a prompt": lambda w: [prompt(w)],
    "a prompt that says who typed it": lambda w: [prompt(w, **HUMAN)],
    "typed text that looks like a notice": lambda w: [prompt(f"<task-notification>{w}", **HUMAN)],
    "typed text that looks like a teammate's": lambda w: [prompt(teammate(w), **HUMAN)],
    "a paste": lambda w: [prompt(f'\n<pasted_content id="7a">\n{w}\n</pasted_content id="7a">\n why?')],
    "a reminder in a paste": lambda w: [
        prompt(f'<pasted_content id="7a">\n<system-reminder>{w}</system-reminder>\n</pasted_content id="7a">')
    ],
    "between reminders": lambda w: [prompt("a<system-reminder>x</system-reminder>".join(["", f" {w} ", ""]))],
    "an approved plan": lambda w: [prompt(f"{PLAN}{w}\n\n{FOOTER}/a.jsonl")],
    "feedback on an approved plan": lambda w: [
        prompt(f"{PLAN}{FOOTER}/a\n\nUser feedback on this plan: {w}")
    ],
    "from a channel": lambda w: [prompt(channel(w), isMeta=True, origin={"kind": "channel"})],
    "from a channel, queued": lambda w: [
        *(queue("enqueue", channel(w)), queue("remove", channel(w))),
        attached(channel(w), isMeta=True, origin={"kind": "channel"}),
    ],
    "only attached": lambda w: [attached(w)],
    "only in the queue": lambda w: [queue("enqueue", w), result(), queue("remove")],
    "in the queue, as blocks": lambda w: [queue("enqueue", [text(w)]), queue("remove")],
    "a path in the queue": lambda w: [queue("enqueue", f"/etc/hosts {w}"), queue("remove")],
    "in the queue behind a notice": lambda w: [
        *(queue("enqueue", NOTICE), queue("enqueue", w), queue("remove"), reply(), queue("remove"))
    ],
    "queued and attached": lambda w: [
        queue("enqueue", w),
        queue("remove", w),
        result(),
        attached(w, **HUMAN),
    ],
    "attached before it is removed": lambda w: [queue("enqueue", w), attached(w), queue("remove")],
    "attached after a reply": lambda w: [queue("enqueue", w), queue("remove"), reply(), attached(w)],
    "queued for the next turn": lambda w: [queue("enqueue", w), reply(), queue("dequeue"), prompt(w)],
    "two that are joined": lambda w: [
        *(queue("enqueue", "first"), queue("enqueue", w), queue("dequeue"), queue("dequeue")),
        prompt(f"first\n{w}"),
    ],
    "a queued command": lambda w: [
        *(queue("enqueue", f"/review {w}"), queue("dequeue")),
        marker(w, "review"),
    ],
    "taken back and sent again": lambda w: [queue("enqueue", w), queue("popAll", w), prompt(w)],
}
OTHER_WORDS_OF_THE_USER = {
    "a reason for refusing": lambda w: [
        call("Bash"),
        refusal(f"{w}\n\nNote: The user's next message may differ."),
    ],
    "a reason that has a field too": lambda w: [call("Bash"), refusal(w, userFeedback=w)],
    "a reason in a list of blocks": lambda w: [call("Bash"), result([text(REASON + w)], is_error=True)],
    "a reason for refusing a plan": lambda w: [call("ExitPlanMode", plan="Do it."), refusal(w)],
    "an answer before a wish to clarify": lambda w: [question(), refusal(f"{CLARIFY}  Answer: {w}", "q1")],
    "words beside a result": lambda w: [call("Bash"), result("ok", "t1", w)],
    "queued words beside a result": lambda w: [queue("enqueue", w), result("ok", "t1", w), queue("remove")],
    "an answer": lambda w: [question(), answer(w)],
    "several picks": lambda w: [question(), answer(["Redis", w])],
    "a note on an answer": lambda w: [question(), answer("Redis", annotations={"Which one?": {"notes": w}})],
    "a built-in command in a system record": lambda w: [local_command(w)],
    "a queued built-in command": lambda w: [queue("enqueue", f"/model {w}"), queue("remove")],
    "left in the queue at an exit": lambda w: [queue("enqueue", w)],
}
OF_OTHERS = {
    "a question": ("Claude", lambda w: [question(w)]),
    "a plan": ("Claude", lambda w: [call("ExitPlanMode", plan=f"# Plan\n\n{'step ' * 100}{w}")]),
    "a teammate": ("Teammate tester", lambda w: [prompt(teammate(w))]),
    "a teammate in a meta record": ("Teammate You", lambda w: [prompt(teammate(w, "You"), isMeta=True)]),
    "a queued teammate": ("Teammate tester", lambda w: [queue("enqueue", teammate(w)), queue("remove")]),
    "a teammate after the queue": (
        "Teammate tester",
        lambda w: [queue("enqueue", teammate(w)), queue("dequeue"), prompt(teammate(w))],
    ),
    "another session": (
        "Another session",
        lambda w: [prompt(f'<cross-session-message from="uds:/a">\n{w}\n</cross-session-message>')],
    ),
    "a peer by its origin alone": ("Another session", lambda w: [prompt(w, origin={"kind": "peer"})]),
    "a coordinator": ("From coordinator", lambda w: [prompt(w, origin={"kind": "coordinator"})]),
}
LEFT_OUT = {
    "tool output that quotes a refusal": lambda w: [call("Bash"), result(REASON + w)],
    "an error that quotes one": lambda w: [call("Bash"), result(f"Exit code 1\n{REASON}{w}", is_error=True)],
    "a subagent's refusal": lambda w: [refusal(w, isSidechain=True)],
    "the client's note on a refusal": lambda w: [call("Bash"), refusal(f"no\n\nNote: The user's next {w}")],
    "the client's wish to clarify": lambda w: [question(), refusal(f"The user wants to clarify {w}", "q1")],
    "tool output in the form of answers": lambda w: [call("mcp__quiz", "q1"), answer(w)],
    "a reminder after the text": lambda w: [prompt(f"why?\n<system-reminder>\n{w}\n</system-reminder>")],
    "a reminder alone": lambda w: [prompt(f"<system-reminder>{w}</system-reminder>")],
    "a reminder beside a result": lambda w: [result("ok", "t1", f"<system-reminder>{w}</system-reminder>")],
    "the footer of a plan": lambda w: [prompt(f"{PLAN}{FOOTER}{w}")],
    "a notice by its origin alone": lambda w: [prompt(w, origin={"kind": "task-notification"})],
    "a notice in the queue": lambda w: [queue("enqueue", f"<task-notification>{w}"), queue("remove")],
    "taken back": lambda w: [queue("enqueue", w), queue("popAll")],
    "pulled back": lambda w: [queue("enqueue", w), queue("remove", w, reason="pulled_back")],
    "a command's output": lambda w: [
        prompt(f"<bash-stdout>{w}</bash-stdout><bash-stderr></bash-stderr>", **HUMAN)
    ],
    "a request that quotes a refusal": lambda w: [refusal(w) | {"type": "api-request-blob"}],
    "the to-do list": lambda w: [call("TaskCreate", subject=w)],
    "a record of an unknown shape": lambda w: [
        queue("shuffle", w),
        queue("enqueue", {"text": w}),
        queue("remove"),
    ],
}
EVERY_SHAPE = (
    PROMPTS | OTHER_WORDS_OF_THE_USER | LEFT_OUT | {name: make for name, (_, make) in OF_OTHERS.items()}
)


def messages_of(*rows):
    return conversation.messages(reading.entries(io.BytesIO(lines(*rows)), parser.MESSAGES))
