"""How a session began. On a terminal, that tells apart the many sessions that have no title."""

from contextlib import suppress

from donewatch.claude.lines import LineSplitter
from donewatch.claude.raw.decode import decode
from donewatch.claude.raw.messages import NEEDLES, messages
from donewatch.common import files

_CHUNK = 32 << 10


def first_prompt(path: str) -> str:
    """The text of the first prompt, which may be a slash command. Empty if there is none."""
    command, lines = "", LineSplitter()
    with suppress(OSError), open(files.open_regular(path)[0], "rb", buffering=0) as file:
        while True:
            chunk = file.read(_CHUNK)
            for line in lines.feed(chunk or b"\n", lambda: NEEDLES):
                for message in (m for record in decode(line.data or b"")[0] for m in messages(record)):
                    if message.kind == "prompt":
                        return message.text
                    if message.kind == "command":
                        command = f"{message.name} {message.text}"
                    elif message.kind in ("reply", "tool") and command:
                        return command  # The model answered it, so it was the prompt, unlike /clear.
            if not chunk:
                break
    return ""
