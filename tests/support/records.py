"""Transcript records in the shapes that Claude Code writes."""

import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta


def new_id():
    return str(uuid.uuid4())


def ago(seconds):
    moment = datetime.now(UTC) - timedelta(seconds=seconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def record(kind, content, **fields):
    """A field given as None is left out."""
    whole = {
        "isSidechain": False,
        "promptId": new_id(),
        "type": kind,
        "message": {"role": kind, "content": content},
        "uuid": new_id(),
        "timestamp": ago(0),
        "cwd": "/home/me/shop",
        "gitBranch": "main",
    } | fields
    return {"parentUuid": None} | {key: value for key, value in whole.items() if value is not None}


def prompt(content="fix the login redirect", **fields):
    return record("user", content, **fields)


def tags(name="done", note=""):
    text = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    return text + (f"\n<command-args>{note}</command-args>" if note else "")


def marker(note="", name="done", **fields):
    return prompt(tags(name, note), **fields)


def reply(text="Understood.", stop_reason="end_turn", **fields):
    row = record("assistant", [{"type": "text", "text": text}], **fields)
    row["message"]["stop_reason"] = stop_reason
    return row


def tool_result(text="ok"):
    return prompt([{"type": "tool_result", "tool_use_id": "t1", "content": text}])


def queued_prompt(text="wait, the footer too", mode="prompt"):
    """A prompt that was typed while the model worked."""
    queued = {"type": "queued_command", "commandMode": mode, "prompt": text}
    return {"type": "attachment", "attachment": queued, "uuid": new_id(), "timestamp": ago(0)}


def title(text):
    return {"type": "ai-title", "aiTitle": text}


def chained(*rows):
    """Each record names the one before it, as the client's do."""
    return [rows[0], *(row | {"parentUuid": before["uuid"]} for before, row in itertools.pairwise(rows))]


def line(row):
    if isinstance(row, bytes):
        return row
    text = json.dumps(row, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="backslashreplace") + b"\n"


def lines(*rows):
    return b"".join(map(line, rows))


def append(path, *rows):
    """Open, append and close, as the client does. A row is a record, or raw bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(lines(*rows))
    return path


def look_alikes():
    """Records that hold a marker's text and are not markers. The verdicts are model-labelled."""
    block = [{"type": "text", "text": tags()}]
    return {
        "typed mid-sentence": prompt("finish up and /done"),
        "quoted": prompt(f"what does {tags()} mean?"),
        "pasted before a question": prompt(f"{tags()}\nwhy does grep miss this?"),
        "a longer name": marker(name="done-ish"),
        "a plugin's command": marker(name="tidy:done"),
        "another command's arguments": marker("<command-name>/done</command-name>", name="review"),
        "said by the model": reply(tags()),
        "the model's Skill call": record("assistant", [{"type": "tool_use", "input": {"skill": "done"}}]),
        "a tool's result": tool_result(tags()),
        "a subagent's prompt": marker(isSidechain=True),
        "a meta record": marker(isMeta=True),
        "a compaction summary": marker(isCompactSummary=True),
        "a request blob": {"type": "api-request-blob", "message": {"role": "user", "content": block}},
        "queued": {"type": "queue-operation", "operation": "enqueue", "content": tags()},
        "nested in progress": {"type": "progress", "data": {"message": marker()}},
    }


def evict(path):
    """Leaves iCloud's placeholder in place of the file, as older macOS does."""
    path.unlink()
    return append(path.with_name(f".{path.name}.icloud"), b"bplist00")
