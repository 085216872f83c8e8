"""Takes the client's own words out of a text that the user wrote. Each pattern takes linear time."""

import re

from donewatch.claude.entries import PLAN_OPENING

_PLAN_FOOTER = "If you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "User feedback on this plan:"

# The client's editor plugins put such blocks before a prompt.
_ADDED_FIRST = re.compile(
    r"\s*+<(system-reminder|ide_opened_file|ide_selection|local-command-\w+)>.*?</\1>\s*", re.DOTALL
)
# A block that is never closed runs to the end, so that no later one is tried again. It then stays.
_PASTE_OR_REMINDER = re.compile(
    r'<pasted_content(?P<id> id="[^"<\n]{0,64}"|)>\n?'
    r"(?P<pasted>.*?)(?:(?P<paste>\n?</pasted_content(?P=id)>)|\Z)"
    r"|<system-reminder>.*?(?:(?P<reminder></system-reminder>)|\Z)",
    re.DOTALL,
)
_CHANNEL = re.compile(r'<channel source="[^<>]*+>\n?(.*?)(?:\n?</channel>|\Z)', re.DOTALL)
_RELAY_OPENING = "The user sent a new message while you were working:\n"


def removed(text: str) -> str:
    start = 0
    while added := _ADDED_FIRST.match(text, start):
        start = added.end()
    return _without_plan_footer(_PASTE_OR_REMINDER.sub(_inner_text, text[start:]))


def is_from_a_channel(text: str) -> bool:
    return text.startswith('<channel source="')


def inside_channel(text: str) -> str:
    """What the user sent from a chat program, such as Telegram."""
    return "\n\n".join(_CHANNEL.findall(text)) or text


def inside_relay(text: str) -> str:
    """What the user has said to a subagent. The client adds a line before it, and a paragraph after it."""
    if not text.startswith(_RELAY_OPENING):
        return text
    relayed = text.removeprefix(_RELAY_OPENING)
    return relayed.rpartition("\n\n")[0] or relayed


def _inner_text(block: re.Match[str]) -> str:
    return block["pasted"] if block["paste"] else "" if block["reminder"] else block[0]


def _without_plan_footer(text: str) -> str:
    """A plan that the user has approved for a fresh session is followed by a footer, and by any feedback."""
    if not text.startswith(PLAN_OPENING) or _PLAN_FOOTER not in text:
        return text
    plan, _, footer = text.rpartition(_PLAN_FOOTER)
    return plan + footer.partition(_PLAN_FEEDBACK)[2].lstrip()
