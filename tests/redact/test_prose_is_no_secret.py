"""Settings, commands and prose about secrets stay. The cases are made up and model-labelled."""

import hashlib

import pytest

from donewatch.redact.redactor import Redactor

redact = Redactor()

HASH = hashlib.sha1(b"made up").hexdigest()
UUID = "3821dc0d-5a0b-4c7e-9d11-0a1b2c3d4e5f"

SETTINGS = [
    *(
        "max_tokens: 4096",
        "MAX_TOKENS=100000",
        "token_count = 123456",
        "TOKEN_TTL=86400",
        "tokenizer: gpt2-large",
    ),
    *(
        "PASSWORD_MIN_LENGTH=12",
        "POSTGRES_PASSWORD_FILE=/run/secrets/db",
        "token_type: Bearer",
        "PWD=/home/me/shop2",
    ),
    *("OLDPWD=/srv", "SSH_AUTH_SOCK=/tmp/ssh-a1/agent.12", "TOKEN_URL=https://example.test/oauth2/token"),
    *(
        "secretName: shop-tls-2",
        "existingSecret: shop-db",
        "secrets: inherit",
        "id-token: write",
        "secret: true",
    ),
    *("secretKeyRef:\n  name: db1\n  key: password", "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:"),
    *(
        "DB_PASSWORD=\nDB_HOST=db1",
        "password:\nuser: me2",
        "key: node-20-${{ hashFiles('a') }}",
        "AUTH=CRAM-MD5",
    ),
    *(
        '"js-tokens": "^4.0.0"',
        '"jsonwebtoken": "9.0.2"',
        '"next-auth": "5.0.0-beta.25"',
        "proxy_pass http://app1;",
    ),
    *(
        '"password": "Password"',
        '"password": "Enter your password"',
        '"password": "Mot de passe"',
        "bypass=cache2",
    ),
    *(
        '"forgotPassword": "Forgot it?"',
        'resetPassword: "/auth/reset"',
        "PasswordAuthentication no",
        "author: me2024",
    ),
    *(
        f"key: {HASH}",
        f"cache_key = '{HASH}'",
        f"PUBLIC_KEY={HASH}",
        f"password_hash: {HASH}",
        f"session_id: {UUID}",
    ),
    *(
        f"Idempotency-Key: {UUID}",
        f"nextPageToken={HASH}",
        f"token: 0x{HASH}",
        f"api_key_id: {UUID}",
        f"session {UUID}",
    ),
    *("kind: ConfigMap\ndata:\n  mode: fast2", "kind: Secret\ndata:\n  dsn: {{ .Values.dsn | b64enc }}"),
    *(
        "Cookie: theme=dark; lang=en",
        "arn:aws:secretsmanager:eu-west-1:1:secret:shop/db-Ab12Cd",
        "passenger=Bond007",
    ),
    *("root:x:0:0\n/etc/passwd:12:bin", "Key: uploads/2024/IMG_20240101_123456.jpg", "primary_key=True"),
]
COMMANDS = [
    *(
        "mysql -u root -p shop",
        "mysql -h db -P3306",
        "docker run --name mysql -p3306:3306 mysql:8",
        "mkdir -p a1/b2",
    ),
    *(
        "docker run --name mongo -p 27017:27017 mongo",
        "docker run -u 1000:1000 app",
        "curl -u me example.test",
    ),
    *("curl example.test | sort -u a:b1c", "curl -u user:password example.test", "ssh -p 2222 me@host"),
    *(
        'echo "$TOKEN" | docker login --password-stdin example.test',
        "psql --no-password shop",
        "ssh --key id_ed25519",
    ),
    *(
        "app --password --verbose",
        "  --password PASSWORD   the password",
        "  --token TEXT  What to sign in with.",
    ),
    *(
        "docker build --secret id=npmrc,src=.npmrc .",
        "kubectl get secret shop-db-2",
        "ls /var/lib/mysql -print",
    ),
]
PROSE = [
    *("Use the --password option instead.", "The password is wrong.", "The password is stored as a hash."),
    *("The token is valid for 3600s.", "The password is base64-encoded.", "Password: at least 8 characters"),
    *(
        "Reset your password: click the link.",
        "error: invalid password: too short",
        "The secret: keep it simple.",
    ),
    *(
        "Bearer tokens expire.",
        "Bearer authentication, RFC6750",
        "Authorization: required",
        "--- PASS: TestLogin2",
    ),
    *(
        "- `password`: the user's password",
        "- `API_KEY`: `required`",
        "**Token:** expires after 24h",
        "pass: 120",
    ),
    *(
        "| password | string | The user's password |",
        "| API_KEY | Yes | From the console |",
        "second pass: 1200ms",
    ),
    *(
        "| Name | Password |\n|---|---|\n| db | required |\n| mail | see the vault |",
        "| Token | Meaning |\n| a1b2c3d | x |",
    ),
    *('password authentication failed for user "me"', "Using password: YES", "Unexpected token '<' at 1:20"),
    *(
        "The password is `null` here.",
        "Pass the password to `hash_password()`.",
        *(
            f"Pass `{name}` to the parser"
            for name in ("Identifier", "loadTranscriptOffset", "BenchmarkBootstrap", "parseHTTPHeader2")
        ),
        "token expires: 2026-01-10T10:00",
    ),
    *(
        "Send the password to me@example.test",
        "Fix the token refresh in src/auth/token.ts:120",
        "auth.py:1234:def a",
    ),
    *(
        "The secret is read-only.",
        "npm_config_registry npm_package_devDependencies_typescript",
        "hf_hub_download",
    ),
    *(
        "re_compile_pattern_with_a_very_long_name",
        "pypi-publish-action-for-trusted-publishers",
        f"cache-key-{HASH[:32]}",
    ),
]


@pytest.mark.parametrize("text", [*SETTINGS, *COMMANDS, *PROSE])
def test_ordinary_text_stays(text):
    assert redact(text) == text
