"""Secrets of known shapes go, and what only looks random stays. Every sample here is made up."""

import re

import pytest

from donewatch.redact import shapes, vendors
from donewatch.redact.redactor import Redactor

redact = Redactor()


def random(length):
    return ("a1B2c3D4e5" * 30)[:length]


def digits(length):
    return ("0a1b2c3d4e" * 30)[:length]


def key_block(label, gap="\n"):
    return gap.join([f"-----BEGIN {label}-----", random(64), random(64), "Zz==", f"-----END {label}-----"])


# They are put together from parts, so that no secret scanner takes this file for a leak.
SECRETS = [
    "sk-ant-" + "api03-" + random(40) + "_-" + random(50),
    "sk-ant-" + "oat01-" + random(60),
    "sk-" + random(48),
    "sk-proj-" + random(30) + "_" + random(100),
    "sk-svcacct-" + random(100),
    "sk-my-bot-" + random(20) + "T3Blbk" + "FJ" + random(20),
    *(start + "IOSFODNN7EXAMPLE" for start in ("AKIA", "ASIA", "ABIA", "ACCA")),
    "ABSK" + random(128),
    *(f"gh{kind}_" + random(36) for kind in "pousr"),
    "github_pat_" + random(22) + "_" + random(59),
    *(f"gl{kind}-" + random(20) for kind in ("pat", "dt", "rt", "ptt", "oas", "soat")),
    "glpat-" + random(30) + ".01." + random(9),
    "GR1348941" + random(20),
    *(f"xox{kind}-" + "1234567890-1234567890-" + random(24) for kind in ("b", "p", "e.xoxp")),
    "xapp-" + "1-A0123456789-" + random(64),
    *(start + random(24) for start in ("sk_live_", "sk_test_", "rk_live_", "whsec_")),
    "AIza" + random(33) + "-_",
    "GOCSPX-" + random(28),
    "ya29." + random(100),
    "1//0" + random(100),
    *map(key_block, ("PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK")),
    *(key_block("EC PRIVATE KEY", gap) for gap in ("\\n", "\r\n", " ", "\n    ", "\n-", "\n> ")),
    "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0." + random(41) + "-_",
    *(
        start + random(40)
        for start in ("hf_", "api_org_", "r8_", "npm_", "sbp_", "squ_", "sqp_", "sqa_", "lin_api_")
    ),
    *(
        start + random(48)
        for start in ("gsk_", "pplx-", "xai-", "cfk_", "cfut_", "cfat_", "vcp_", "vck_", "ntn_")
    ),
    *(
        start + random(20) + "_" + random(30)
        for start in ("pcsk_", "wandb_v1_", "glsa_", "lsv2_pt_", "lsv2_sk_")
    ),
    *(
        start + random(20) + "-" + random(30)
        for start in ("AQ.", "nvapi-", "HRKU-", "fo1_", "sha256~", "hvs.", "hvb.")
    ),
    *(
        start + random(27)
        for start in ("sb_secret_", "dckr_pat_", "dckr_oat_", "NRAK-", "NRII-", "sq0atp-", "sq0csp-")
    ),
    *(
        start + random(120) + "=="
        for start in ("bedrock-api-key-", "fm1a_", "fm1r_", "fm2_", "ops_eyJ", "glc_")
    ),
    *(start + random(120) for start in ("pypi-AgE", "AKCp", "cmVmd", "sntrys_", "sntryu_", "ATATT3", "EAAG")),
    *(start + digits(32) for start in ("dapi", "key-", "SK", "shpat_", "shpca_", "shppa_", "shpss_")),
    *(
        start + digits(64)
        for start in ("sk_", "dop_v1_", "doo_v1_", "dor_v1_", "pul-", "rubygems_", "xkeysib-")
    ),
    *(
        start + random(43)
        for start in ("dp.pt.", "dp.st.dev.", "dp.ct.", "dp.sa.", "pscale_pw_", "tvly-dev-")
    ),
    "sk-lf-" + "-".join(map(digits, (8, 4, 4, 4, 12))),
    "LTAI" + random(20),
    "tskey-auth-" + random(12) + "-" + random(32),
    "PMAK-" + digits(24) + "-" + digits(34),
    "AGE-SECRET-KEY-1" + random(58).upper(),
    "dt0c01." + random(24) + "." + random(64),
    "re_" + random(8) + "_" + random(24),
    "SG." + random(22) + "." + random(43),
    "pat" + random(14) + "." + digits(64),
    "rk_" + "test_" + random(24),
    "xoxb-" + random(10),
    random(14) + ".atlasv1." + random(67),
]
IN_CONTEXT = [
    ("postgres://me:{}@db.example.com:5432/shop", "hunter2"),
    ("redis://:{}@localhost", "hunter2"),
    ("https://me:{}@example.com/a@b", "p@ss:w%2Frd!"),
    ("smtp://me@example.com:{}@example.com", "123456"),
    ("amqp://me:{}@example.com", "ab/cd+ef=="),
    ("jdbc:mysql://db/shop?user=me&password={}&ssl=1", "hunter2"),
    ("aws_secret_access_key = {}\n", random(20) + "/+" + random(18)),
    ('export AWS_SECRET_ACCESS_KEY="{}"', random(40)),
    ('"SessionToken": "{}"', random(200) + "=="),
    ("https://hooks.slack.com/services/{} is the hook", "T00000000/B00000000/" + random(24)),
    ("https://discord.com/api/webhooks/1234567890/{}", random(68)),
    ("https://shop.webhook.office.com/webhookb2/{}", digits(36) + "@" + digits(36) + "/IncomingWebhook/a"),
    ("https://api.telegram.org/bot{}/getMe", "1234567890:" + "AA" + random(33)),
    ("https://{}@o1.ingest.example.com/2", digits(32)),
    ("me:{}@tcp(db)/shop", "hunter2"),
    ("use {} for now", "abc8" + "Q~" + random(34)),
    ("{}\n\nWhy does this fail?", key_block("RSA PRIVATE KEY").rpartition("\n")[0]),
]
HARMLESS = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "sha256:" + "9f86d081" * 8,
    "3821dc0d-5a0b-4c7e-9d11-0a1b2c3d4e5f toolu_" + random(24),
    "task-3f786850e387550fdab836ed7e6dc881de23001b and risk-admin-dashboard-for-everyone",
    "sk-learn-is-a-long-name-with-dashes, disk_test_" + random(12),
    "pk_live_" + random(24),
    "http://localhost:3000/@me and http://localhost:3000?mail=me@example.com",
    '["http://localhost:3000","me@example.com"] http://[::1]:80/@me',
    "git@github.com:me/shop.git ssh://git@example.com:22/shop git+ssh://git@example.com:me/shop@v1",
    key_block("PUBLIC KEY") + key_block("CERTIFICATE"),
    "eyJhbGciOiJIUzI1NiJ9 is base64. So is " + random(200),
    "ASIAPACIFICREGIONSALESREPORT",
]


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret[:14])
def test_a_secret_is_replaced_whole_wherever_it_stands(secret):
    for text in (
        "{}",
        "use {}.",
        'KEY="{}"',
        "KEY_{}",
        "a\\n{}",
        "key%3D{}&",
        "\x1b[32m{}\x1b[0m",
        "鍵は{}です",
    ):
        assert redact(text.format(secret)) == text.format("[redacted]")


@pytest.mark.parametrize(("text", "secret"), IN_CONTEXT)
def test_only_the_secret_is_replaced(text, secret):
    assert redact(text.format(secret)) == text.format("[redacted]")


def test_every_shape_has_a_sample():
    samples = "\n\n".join(SECRETS + [text.format(secret) for text, secret in IN_CONTEXT])
    patterns = [pattern for _, pattern in shapes.SHAPES.values()]
    patterns += [
        vendors.pattern_of(prefix, token) for token in vendors.TOKENS for prefix in token.prefixes.split()
    ]
    assert [pattern for pattern in patterns if not re.search(pattern, samples)] == []


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_plain_urls_survive(text):
    assert redact(text) == text


def test_text_between_two_keys_stays():
    assert redact(f"{key_block('PRIVATE KEY')} and {key_block('PRIVATE KEY')}") == "[redacted] and [redacted]"


def test_further_patterns_add_to_the_table_and_cut_no_secret_in_two():
    further = Redactor([r"(?i)ACME-(\d+)", "c3D4", "dact", "z*"])
    assert further(f"acme-42 and ghp_{random(36)} ok") == "[redacted] and [redacted] ok"
