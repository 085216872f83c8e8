"""Finds the secrets that have a shape but no prefix, such as private keys and passwords in URLs."""

from collections.abc import Iterator

from donewatch.redact.patterns import Span, compiled

_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}|(?<=\n)[A-Za-z0-9+/=]+$|(?:Proc-Type|DEK-Info|Version|Comment): .{0,80}"
_URL_END = r"""\s"<>`"""
_NO_VARIABLE = r"""(?!\$?\{[A-Za-z_][A-Za-z_.]{0,60}\}(?:[@&"'`\s]|$))"""

# Each shape has a keyword in lower case, and a pattern.
# Only the group `secret` is replaced, or the whole match if a pattern has no such group.
SHAPES = {
    "private key block": (
        "-----begin",
        rf"-----BEGIN{_KEY_LABEL}-----(?:(?>(?s:.*?)-----(?=BEGIN|END))END{_KEY_LABEL}-----"
        # A block that was pasted without its last line ends where the text stops looking like a key.
        rf"|(?:(?:[\s>]|\\[rn]){{0,40}}(?m:{_KEY_LINE})){{0,1000}})",
    ),
    # The second branch passes over base64 that is no JWT, so that no later `eyJ` in it is tried again.
    "JWT": (
        "eyj",
        r"eyJ(?:[\w-]{7,}+\.[\w-]{2,}+\.[\w-]*+(?:\.[\w-]++\.[\w-]++)?|[\w-]*+(?P<harmless>))",
    ),
    "password in a URL": (
        "://",
        rf"://[^{_URL_END}:/\[]*+:(?!\d+[/?#,)]){_NO_VARIABLE}(?P<secret>[^{_URL_END}/]+)@",
    ),
    "password with a slash in a URL": (
        "://",
        rf"://[\w.%-]*+:(?!\d+[/?#,)]|[$\{{])(?P<secret>[^{_URL_END}@]{{1,100}}+)@",
    ),
    "key as a URL's user": ("://", r"://(?P<secret>[0-9a-f]{32,64})@"),
    "password in a URL's query": (
        "password=",
        rf"password=(?<=[?&;]password=){_NO_VARIABLE}(?P<secret>[^{_URL_END}&;')]+)",
    ),
    "password in a Go DSN": ("@tcp(", r":(?![$%{<])(?P<secret>[^\s:\"'`]{3,100})@tcp\("),
    "AWS secret key": (
        "ecret",
        r"""[sS](?i:ecret[_ -]?(?:access[_ -]?)?key)[\s"'`*\\:=>]{1,20}"""
        r"(?P<secret>(?![0-9a-f]{40})[A-Za-z0-9/+]{40,}=*)",
    ),
    "AWS session token": (
        "ession",
        r"""[sS](?i:ession[_ -]?token)[\s"'`*\\:=>]{1,20}(?P<secret>(?![0-9a-f]{40})[A-Za-z0-9/+]{40,}=*)""",
    ),
    "Azure client secret": ("q~", r"(?<![\w~.])[\w~.-]{3}\dQ~[\w~.-]{30,33}[\w~-]"),
    "Discord webhook": ("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d++/(?P<secret>[\w-]{40,})"),
    "Slack webhook": (
        "hooks.slack.com",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})",
    ),
    "Teams webhook": ("/webhookb2/", r"\.office\.com/webhookb2/(?P<secret>[\w@/-]{60,})"),
    "Telegram bot token": (":aa", r"(?<!\d)\d{8,12}:AA[\w-]{32,}"),
    "Terraform token": (".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
}


def find(text: str, lowered: str) -> Iterator[Span]:
    for keyword, pattern in SHAPES.values():
        if keyword in lowered:
            for match in compiled(pattern).finditer(text):
                if match.lastgroup != "harmless":
                    yield match.span(match.lastgroup or 0)
