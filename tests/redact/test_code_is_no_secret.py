"""Placeholders, variables, types and code stay. The cases are made up and model-labelled."""

import pytest

from donewatch.redact.redactor import Redactor

redact = Redactor()

PLACES = [
    *("DB_PASSWORD={}", 'API_KEY="{}"', "  password: {}", '"client_secret": "{}",', "app --token {}"),
    *("Authorization: Bearer {}", "curl -u me:{} example.test", "| API_KEY | {} |", "/a?api_key={}&b=1"),
]
PLACEHOLDERS = [
    *(
        "",
        "$DB_PASSWORD",
        "${DB_PASSWORD}",
        "${DB_PASSWORD:?required}",
        "$(cat /run/secrets/db1)",
        "$token",
        "$1",
    ),
    *(
        "%DB_PASSWORD%",
        "$env:TOKEN",
        "${{ secrets.TOKEN_2 }}",
        "{{ vault_password }}",
        "{{.Values.password}}",
    ),
    *("<%= ENV['TOKEN'] %>", "#{token}", "{token}", "{settings.token}", "%s", "%(password)s", "__TOKEN__"),
    *(
        "<password>",
        "<your key>",
        "<YOUR_API_KEY_1>",
        "[redacted]",
        "[FILTERED]",
        "(sensitive value)",
        "REDACTED",
    ),
    *("YOUR_API_KEY", "your-api-key-here", "sk-your-key", "changeme", "CHANGE_ME", "replace-with-a-key"),
    *("xxx", "XXXXXXXX", "********", "...", "…", "sk-...", "ghp_xxxxxxxx", "abc1...", "****1234", "TODO"),
    *("null", "None", "true", "false", "undefined", "0", "-", "DB_PASSWORD", "string", "required"),
    *(
        "/run/secrets/db_password",
        "./keys/key1.pem",
        "~/.token",
        "op://shop/db/password",
        "ENC[AES256_GCM,data:a]",
    ),
]
CODE = [
    "name = password\nvalue = other_name",
    *("password = getpass()", 'password = input("Password: ")', 'password = request.form["password"]'),
    *(
        'API_KEY = os.environ["API_KEY"]',
        'API_KEY=os.getenv("API_KEY")',
        "const apiKey = process.env.API_KEY;",
    ),
    *(
        "self.password = password",
        "    password = candidate",
        "password = new_password",
        "password = args.pw1",
    ),
    *(
        "connect(user=user, password=password)",
        "connect(password=db_password, port=1)",
        "f(password=password1)",
    ),
    *("login(\n    password=secret,\n)", "{ password: hashedPassword }", "  password: hashedPassword,"),
    *("  password: hashedPassword", "token = await getToken()", "token = tokens[0]", "token = oauth2_scheme"),
    *(
        "secret = base64.b64decode(raw)",
        "key = sha256(data)",
        "token = uuid4().hex",
        "password := os.Getenv(name)",
    ),
    *(
        "password = *flagPassword",
        "@password = params[:password]",
        "password: :required",
        "$password = $_POST['pw'];",
    ),
    *("password = var.db_password", "password = random_password.db1.result", "Password: !Ref DbPassword"),
    *(
        "password: *db_password",
        "apiKey: config?.apiKey ?? ''",
        "apiKey: process.env.API_KEY!,",
        "token = t1",
    ),
    *("def login(user, password=None):", "if password is None:", "if (password === confirmation) {"),
    *('print("Password: " + password + "!")', 'log("token=", token, "ok")', 'f"password={password!r}"'),
    *('fields = ["password", "email2"]', 'data.get("password", "")', 'pick("password", "email")'),
    *('PASSWORD = "password"', 'RESET_PASSWORD = "reset-password"', 'ACCESS_TOKEN = "access_token"'),
    *(
        'token = "keyword"',
        'eos_token = "</s>"',
        'if token == "else":',
        'Token: "#f8f8f2",',
        'key = "user:1234"',
    ),
    *(
        're.compile(r"token=(?P<token>[a-z0-9]+)")',
        "(password|secret|token|key2)",
        "grep -r 'password=' src/",
    ),
    *(
        "const [password, setPassword] = useState('');",
        "<Input password={password} />",
        'type="password" id="pw1"',
    ),
    *(
        "<label>Password</label>",
        "<b>Password:</b> required",
        "password => password.length > 8",
        "Token::Ident2",
    ),
    *(
        "credentials: 'include'",
        "credentials: 'same-origin'",
        "auth=(user, password)",
        "SERVER_AUTH = '1.3.6.1.5'",
    ),
    *(
        "headers = {'Authorization': f'Bearer {token}'}",
        "Authorization: `Bearer ${token}`",
        "Authorization: auth_v2",
    ),
    *("UPDATE users SET password = crypt(:pw) WHERE id = 1", "WHERE password = ? AND token = $2"),
    *(
        "postgres://me:${DB_PASSWORD}@db/shop",
        'f"redis://:{password}@{host}"',
        "/login?password=${password}&a=1",
    ),
    *(
        "cookie = request.cookies.get(name)",
        "document.cookie = 'theme=dark; max-age=31536000'",
        "secret = 42",
    ),
    *(
        'validate_password("abc123")',
        "name,password,email\nfor each in users:",
        "private_key = Ed25519Key.new()",
    ),
]
TYPES = [
    *("def login(token: str, api_key: str | None = None)", "    password: str", "    password: SecretStr"),
    *("  password: string;", "  password?: string", "    password: Option<String>,", "    api_key: &'a str,"),
    *(
        "    token: Optional[str] = None",
        "    SECRET_KEY: str",
        "    API_KEY: SecretStr",
        "    secret: [u8; 32],",
    ),
    *(
        "password VARCHAR(255) NOT NULL,",
        "  password  String  @db.VarChar(60)",
        "  password: String!",
        "token: uint64",
    ),
    *(
        '\tPassword string `json:"password"`',
        "    token: OAuth2Token",
        "string password = 2;",
        "secret: Uint8Array",
    ),
    *(
        "password: z.string().min(8),",
        "password = models.CharField(max_length=128)",
        "password:\n  type: string",
    ),
]


@pytest.mark.parametrize("value", PLACEHOLDERS)
def test_a_placeholder_stays_wherever_a_secret_would_go(value):
    texts = [place.replace("{}", value) for place in PLACES]
    assert [redact(text) for text in texts] == texts


@pytest.mark.parametrize("text", [*CODE, *TYPES])
def test_ordinary_code_stays(text):
    assert redact(text) == text
