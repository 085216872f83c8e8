"""Replaces secrets of known shapes. It goes by pattern and not by entropy, so hashes and ids survive."""

import heapq
import re
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"


def _word(start: str) -> str:
    """A pattern for `start` where a word begins, so that `task-1` holds no `sk-`.

    A word also begins after a spelled-out `\\n`, a URL's `%3D` or a terminal's colour code.
    """
    before = (r"(?<![A-Za-z0-9]{})", r"(?<=\\[nrt]{})", r"(?<=%[0-9A-F]{{2}}{})", r"(?<=[\[;\d]\dm{})")
    return f"{start}(?:{'|'.join(check.format(start) for check in before)})"


_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}|(?<=\n)[A-Za-z0-9+/=]+$|(?:Proc-Type|DEK-Info|Version|Comment): .{0,80}"
_URL_END = r"""\s"<>`"""

# Only the group `secret` is replaced, or the whole match if a pattern has no such group.
# To keep the time linear, a repeat is bounded, or cannot fail, or cannot pass the start of the next match.
# A pattern begins with plain letters where it can, because `re` finds those many times faster.
SHAPES = {
    "Anthropic key": r"sk-ant-[\w-]{16,}",
    "OpenAI key": _word("sk-")
    + r"(?:(?:proj|svcacct|admin|None|or-v1)-[\w-]{16}|[A-Za-z0-9]{20}|[\w-]{1,80}T3BlbkFJ)[\w-]*",
    "AWS key id": _word("A(?:KIA|SIA|BIA|CCA)") + r"[A-Z0-9]{16}(?![A-Z0-9])",
    "AWS secret key or session token": r"[sS](?i:ecret[_ -]?(?:access[_ -]?)?key|ession[_ -]?token)"
    r"""[\s"'`*\\:=>]{1,20}(?P<secret>(?![0-9a-f]{40})[A-Za-z0-9/+]{40,}=*)""",
    "AWS Bedrock key": r"ABSK[A-Za-z0-9/+]{100,}=*",
    "GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{20,}|ithub_pat_\w{22,})",
    "GitLab token": r"gl(?:pat|dt|rtr?|cbt|ptt|ft|imt|agent|s?oa[st]|ffct|wt)-"
    r"[\w-]{20,}(?:\.\w{2}\.?\w{7,})?",
    "GitLab runner token": r"GR1348941[\w-]{20,}",
    "Slack token": r"x(?:ox(?:e\.xox)?[a-z]|app-\d)-[\w%-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})",
    "Stripe key": _word("[sr]k_") + r"(?:live|test|prod|org)_[A-Za-z0-9]{10,}",
    "Stripe webhook secret": r"whsec_[A-Za-z0-9+/]{20,}=*",
    "Google API key": r"AIza[\w-]{30,}",
    "Google client secret": r"GOCSPX-[\w-]{20,}",
    "Google access token": r"ya29\.[\w.-]{20,}[\w-]",
    "Google refresh token": r"1//0[\w-]{40,}",
    "private key block": rf"-----BEGIN{_KEY_LABEL}-----(?:(?>(?s:.*?)-----(?=BEGIN|END))END{_KEY_LABEL}-----"
    # A block that was pasted without its last line ends where the text stops looking like a key.
    rf"|(?:(?:[\s>]|\\[rn]){{0,40}}(?m:{_KEY_LINE})){{0,1000}})",
    # The second branch passes over base64 that is no JWT, so that no later `eyJ` in it is tried again.
    "JWT": r"eyJ(?:[\w-]{7,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?|[\w-]*+(?P<harmless>))",
    "password in a URL": rf"://[^{_URL_END}:/\[]*+:(?!\d+[/?#,)])(?P<secret>[^{_URL_END}/]+)@",
    "password with a slash in a URL": rf"://[\w.%-]*+:(?!\d+[/?#,)]|[$\{{])(?P<secret>[^{_URL_END}@]{{1,100}}+)@",
    "password in a URL's query": rf"password=(?<=[?&;]password=)(?P<secret>[^{_URL_END}&;')]+)",
}


class Redactor:
    def __init__(self, further_patterns: Iterable[str] = ()) -> None:
        """A further pattern is the user's own regular expression. All of its match is replaced."""
        self._built_in = [re.compile(shape, re.ASCII) for shape in SHAPES.values()]
        self._further = [re.compile(pattern) for pattern in further_patterns]

    def __call__(self, text: str) -> str:
        # Every pattern sees the original text, so none can cut a secret that another would have found.
        found = [_secrets(pattern, text) for pattern in self._built_in if pattern.search(text)]
        found += [map(re.Match.span, pattern.finditer(text)) for pattern in self._further]
        kept, done = [], 0
        for start, end in heapq.merge(*found):
            if start == end:
                continue  # A pattern such as `x*` also matches nothing, between all letters.
            if start >= done:
                kept.append(text[done:start])
            done = max(done, end)
        return REDACTED.join([*kept, text[done:]])


def _secrets(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    for match in pattern.finditer(text):
        if match.lastgroup != "harmless":
            yield match.span(match.lastgroup or 0)
