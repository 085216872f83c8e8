"""Finds the tokens that a vendor marks with a prefix of its own."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from donewatch.redact.patterns import Span, compiled, word


class Token(NamedTuple):
    vendor: str
    prefixes: str
    """They are plain text, with spaces between them."""
    rest: str
    """The pattern for what follows a prefix."""
    anywhere: bool = False
    """Whether it is taken even in the middle of a word."""


_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/]"
_HEX = "[0-9a-f]"
_UUID = rf"{_HEX}{{8}}-[0-9a-f-]{{27}}"
# After a short prefix, this tells a token from a long name such as `hf_download_model_weights_from_the_hub`.
_MIXED = r"(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}[a-z])"

TOKENS = [
    # Models, and the services around them.
    Token("Anthropic", "sk-ant-", r"[\w-]{16,}", anywhere=True),
    Token("OpenAI", "sk-", rf"(?:(?:proj|svcacct|admin|None|or-v1)-[\w-]{{16}}|{_ALNUM}{{20}})[\w-]*"),
    Token("OpenAI", "sk-", r"[\w-]{1,80}T3BlbkFJ[\w-]*"),
    Token("ElevenLabs", "sk_", rf"{_HEX}{{48,}}"),
    Token("Groq", "gsk_", rf"{_ALNUM}{{40,}}"),
    Token("Hugging Face", "hf_ api_org_", rf"{_ALNUM}{{30,}}"),
    Token("Langfuse", "sk-lf-", _UUID),
    Token("LangSmith", "lsv2_pt_ lsv2_sk_", r"\w{32,}"),
    Token("NVIDIA", "nvapi-", rf"{_MIXED}[\w-]{{40,}}"),
    Token("Perplexity", "pplx-", rf"{_ALNUM}{{40,}}"),
    Token("Pinecone", "pcsk_", r"\w{40,}"),
    Token("Replicate", "r8_", rf"{_ALNUM}{{30,}}"),
    Token("Tavily", "tvly-", rf"(?:dev-|prod-)?{_ALNUM}{{24}}[\w-]*"),
    Token("Weights & Biases", "wandb_v1_", r"\w{40,}"),
    Token("xAI", "xai-", rf"{_ALNUM}{{40,}}"),
    # Clouds, hosting and databases.
    Token("Alibaba Cloud", "LTAI", rf"{_ALNUM}{{12,20}}(?![A-Za-z0-9+/])"),
    Token("AWS", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Z0-9])"),
    Token("AWS", "ABSK", rf"{_BASE64}{{100,}}=*", anywhere=True),
    Token("AWS", "bedrock-api-key-", rf"{_BASE64}{{28,}}=*"),
    Token("Cloudflare", "cfk_ cfut_ cfat_", rf"{_ALNUM}{{40,}}"),
    Token("Databricks", "dapi", rf"{_HEX}{{32,}}(?:-\d)?"),
    Token("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", rf"{_HEX}{{64,}}"),
    Token("Fly.io", "fo1_", rf"{_MIXED}[\w-]{{43,}}"),
    Token("Fly.io", "fm1a_ fm1r_ fm2_", r"[\w+/-]{100,}=*"),
    Token("Google", "AIza", r"[\w-]{30,}", anywhere=True),
    Token("Google", "AQ.", rf"{_MIXED}[\w-]{{40,}}"),
    Token("Google", "GOCSPX-", r"[\w-]{20,}", anywhere=True),
    Token("Google", "ya29.", r"[\w.-]{20,}[\w-]", anywhere=True),
    Token("Google", "1//0", r"[\w-]{40,}", anywhere=True),
    Token("Heroku", "HRKU-", r"[\w-]{36,}"),
    Token("OpenShift", "sha256~", r"[\w-]{43,}"),
    Token("PlanetScale", "pscale_", r"(?:tkn|oauth|pw)_[\w.=-]{31,}[\w=-]"),
    Token("Pulumi", "pul-", rf"{_HEX}{{40,}}"),
    Token("Supabase", "sb_secret_", r"[\w-]{24,}"),
    Token("Supabase", "sbp_", rf"(?:v0_|oauth_)?{_ALNUM}{{40,}}"),
    Token("Tailscale", "tskey-", rf"[a-z]{{3,10}}-{_ALNUM}{{6,20}}-\w{{16,}}"),
    Token("Vercel", "vcp_ vck_", rf"{_ALNUM}{{24,}}"),
    # Code and packages.
    Token("Docker", "dckr_pat_ dckr_oat_", r"[\w-]{24,}"),
    Token("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", rf"{_ALNUM}{{20,}}", anywhere=True),
    Token("GitHub", "github_pat_", r"\w{22,}", anywhere=True),
    Token(
        "GitLab",
        "gl",
        r"(?:pat|dt|rtr?|cbt|ptt|ft|imt|agent|s?oa[st]|ffct|wt)-[\w-]{20,}(?:\.\w{2}\.?\w{7,})?",
        anywhere=True,
    ),
    Token("GitLab", "GR1348941", r"[\w-]{20,}", anywhere=True),
    Token("JFrog", "AKCp cmVmd", rf"{_ALNUM}{{59,}}"),
    Token("npm", "npm_", rf"{_ALNUM}{{36,}}"),
    Token("Postman", "PMAK-", r"[0-9a-f-]{59,}"),
    Token("PyPI", "pypi-AgE", r"[\w-]{50,}"),
    Token("RubyGems", "rubygems_", rf"{_HEX}{{48,}}"),
    Token("Sonar", "squ_ sqp_ sqa_", rf"{_ALNUM}{{40,}}"),
    # Stores of secrets.
    Token("1Password", "ops_eyJ", r"[\w+/-]{100,}=*"),
    Token("age", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58,}"),
    Token("Doppler", "dp.pt. dp.st. dp.ct. dp.sa.", rf"(?:[\w-]{{1,35}}\.)?{_ALNUM}{{40,}}"),
    Token("HashiCorp Vault", "hvs. hvb.", rf"{_MIXED}[\w-]{{24,}}"),
    # Monitoring.
    Token("Dynatrace", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{64,}}"),
    Token("Grafana", "glc_", rf"{_BASE64}{{32,}}=*"),
    Token("Grafana", "glsa_", r"\w{41,}"),
    Token("New Relic", "NRAK- NRII-", r"[\w-]{27,}"),
    Token("Sentry", "sntrys_ sntryu_", r"[\w+/=]{60,}"),
    # Messages and mail.
    Token("Brevo", "xkeysib-", r"[\w-]{64,}"),
    Token("Mailgun", "key-", rf"(?<!-key-){_HEX}{{32}}(?!\w)"),
    Token("Meta", "EAA", rf"(?<![+/]EAA)[B-Z]{_ALNUM}{{100,1000}}+(?![\w+/=])"),
    Token("Resend", "re_", rf"{_MIXED}{_ALNUM}{{8}}_{_ALNUM}{{24,}}"),
    Token("SendGrid", "SG.", r"[\w-]{20,24}\.[\w-]{40,}"),
    Token("Slack", "xox", r"(?:e\.xox)?[a-z]-[\w%-]{10,}", anywhere=True),
    Token("Slack", "xapp-", r"\d-[\w%-]{10,}", anywhere=True),
    Token("Twilio", "SK", rf"{_HEX}{{32}}(?!\w)"),
    # Payments and shops.
    Token("Shopify", "shpat_ shpca_ shppa_ shpss_", rf"{_ALNUM}{{32,}}"),
    Token("Square", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    Token("Stripe", "sk_ rk_", rf"(?:live|test|prod|org)_{_ALNUM}{{10,}}"),
    Token("Stripe", "whsec_", rf"{_BASE64}{{20,}}=*", anywhere=True),
    # Work and planning.
    Token("Airtable", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64,}}"),
    Token("Atlassian", "ATATT3", r"[\w=-]{100,}"),
    Token("Linear", "lin_api_", rf"{_ALNUM}{{32,}}"),
    Token("Notion", "ntn_", rf"{_ALNUM}{{40,}}"),
]

_PREFIXES = [(prefix, token) for token in TOKENS for prefix in token.prefixes.split()]
# No token is shorter than this. Most of a text is, and need not be searched for each prefix.
_LONG_WORD = r"[%+\--9=A-Z_a-z~]{15,}"


def find(text: str) -> Iterator[Span]:
    if long_words := " ".join(compiled(_LONG_WORD).findall(text)):
        for prefix, token in _PREFIXES:
            if prefix in long_words:
                yield from map(re.Match.span, compiled(pattern_of(prefix, token)).finditer(text))


def pattern_of(prefix: str, token: Token) -> str:
    return (re.escape(prefix) if token.anywhere else word(re.escape(prefix))) + token.rest
