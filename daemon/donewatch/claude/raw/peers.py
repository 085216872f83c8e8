"""The messages of teammates and of other sessions. They stand in the user's name, and are not the user's."""

import re

from donewatch.claude.entries import Message
from donewatch.claude.raw import wrappers

_TAGS = "teammate-message|cross-session-message|agent-message"
_OPENING = re.compile(rf"(?:Another Claude session sent a message:\s*)?<(?:{_TAGS}) ")
_MESSAGE = re.compile(rf"<(?P<tag>{_TAGS}) (?P<about>[^<>]*+)>(?P<text>.*?)(?:</(?P=tag)>|\Z)", re.DOTALL)
_TEAMMATE = re.compile(r'\bteammate_id="([^"]{1,80})"')
_ANOTHER_SESSION = "Another session"


def is_message(text: str) -> bool:
    return _OPENING.match(text) is not None


def messages(text: str, sender: str = _ANOTHER_SESSION) -> list[Message]:
    """One record can hold several. `sender` stands for a text that does not name one."""
    found = [(_sender(match), match["text"]) for match in _MESSAGE.finditer(text)] or [(sender, text)]
    return [Message("peer", words, name) for name, said in found if (words := wrappers.removed(said)).strip()]


def _sender(message: re.Match[str]) -> str:
    if teammate := _TEAMMATE.search(message["about"]):
        return f"Teammate {teammate[1]}"
    return _ANOTHER_SESSION if message["tag"] == "cross-session-message" else "Teammate"
