"""A value goes if it is named as a secret. The cases are made up and model-labelled. `§` marks the value."""

import base64
import hashlib

import pytest

from donewatch.redact.redactor import Redactor

redact = Redactor()

# They are computed, so that no secret scanner takes this file for a leak.
DIGEST = hashlib.sha512(b"made up").digest()
HEX = DIGEST.hex()[:32]
MIXED = "".join(filter(str.isalnum, base64.b64encode(DIGEST).decode()))[:28]
UUID = "-".join([HEX[:8], HEX[8:12], HEX[12:16], HEX[16:20], HEX[20:]])
RANDOM = [HEX, MIXED, UUID, base64.b64encode(DIGEST[:32]).decode(), f"{MIXED[:9]}_{MIXED[9:]}-x"]
CHOSEN = ["hunter2", "123456", "Summer2024!", "P@ssw0rd", "s3cr3t-pw", "Tr0ub4dor^3", "xK9(q#2$z", "Größe99"]
WORDS = ["postgres", "letmein", "root", "correct-horse", "supersecret"]

# Even a plain word is a password here.
FOR_ANY_PASSWORD = [
    # .env and shells
    *("DB_PASSWORD=§", "DB_PASS=§\nDB_HOST=db", "MYSQL_PWD=§", "PGPASSWORD=§ psql -h db", "JWT_SECRET=§"),
    *("export SMTP_PASSWORD='§'", 'SHOP_CLIENT_SECRET="§" # rotate', "DB_PASSWORD = §", "API_KEY=§\r\n"),
    *("# OLD_PASSWORD=§", "DB_PASSWORD_PROD=§", "SECRET_KEY_BASE=§", "GPG_PASSPHRASE=§", "ADMIN_TOKEN=§"),
    *('declare -x REDIS_PASSWORD="§"', "$env:DB_PASSWORD = '§'", "set DB_PASSWORD=§", "PASSWORD ?= §"),
    *("HOME=/root\nRABBITMQ_DEFAULT_PASS=§\nPWD=/app", "A=1\\nDB_PASSWORD=§\\nB=2", "${DB_PASSWORD:-§}"),
    *("ENV DB_PASSWORD §", "ARG DB_PASSWORD=§", 'Environment="DB_PASSWORD=§"', "set `DB_PASSWORD=§` first"),
    # Diffs and listings
    *("-DB_PASSWORD=§\n+DB_PASSWORD=§", "+    password: §", "    12\tpassword: §", "     3→  password: §"),
    *(
        "db.yml:7:  password: §",
        ".env:3:DB_PASSWORD=§",
        "> password: §",
        "\x1b[1mDB_PASSWORD\x1b[0m=§",
    ),
    # YAML
    *("environment:\n  POSTGRES_PASSWORD: §\n  POSTGRES_DB: shop", "  - MYSQL_ROOT_PASSWORD=§"),
    *('  - "GF_SECURITY_ADMIN_PASSWORD=§"', "db:\n  password: § # local", "adminPassword: '§'"),
    *("- name: DB_PASSWORD\n  value: §", '+  - name: DB_PASSWORD\n+    value: "§"', "password: |\n  §\n"),
    *("{name: DB_PASSWORD, value: §}", "ansible_become_password: §", "- key: JWT_SECRET\n  value: §"),
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  dsn: §\n  other: '§'\ntype: Opaque",
    "apiVersion: v1\ndata:\n  dsn: §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  mode: fast",
    # JSON
    *('{"user":"me","password":"§"}', '{\n  "clientSecret": "§",\n  "id": 1\n}', r"{\"password\": \"§\"}"),
    *(r"{\\\"password\\\":\\\"§\\\"}", "{'passwd': '§'}", '{"name": "DB_PASSWORD", "value": "§"}'),
    '"Name": "/shop/db_password",\n  "Type": "SecureString",\n  "Value": "§"',
    # TOML, INI, properties and Terraform
    *('password = "§"', "[client]\npassword=§\n", "[db]\npassword = §", "spring.datasource.password=§"),
    *('variable "db_password" {\n  type = string\n  default = "§"\n}', "requirepass §", '  psk="§"'),
    # XML
    *("<password>§</password>", "<db:Password>\n  §\n</db:Password>", '<user name="me" password="§"/>'),
    *('<add key="SmtpPassword" value="§" />', '<property name="hibernate.password">§</property>'),
    *("<name>db.password</name>\n<value>§</value>", "<key>ApiKey</key>\n<string>§</string>"),
    "<password><![CDATA[§]]></password>",
    # Code
    *(
        'connect(user="me", password="§")',
        "const dbPassword = '§';",
        'password: str = "§"',
        'password := "§"',
    ),
    *(
        "'password' => '§',",
        "define('DB_PASSWORD', '§');",
        'os.getenv("DB_PASSWORD", "§")',
        'password = b"§"',
    ),
    *('os.environ["DB_PASSWORD"] = "§"', "process.env.JWT_SECRET || '§'", 'if password == "§":'),
    *('source.setPassword("§");', "app.secret_key = '§'", "ALTER ROLE me WITH PASSWORD '§';"),
    *("CREATE USER me IDENTIFIED BY '§';", "alter user me identified with caching_sha2_password by '§'"),
    # Connection strings
    *("Server=db;User Id=sa;Password=§;", "Uid=me;Pwd=§;Database=shop", '"Host=db;Password=§"'),
    *("me:§@tcp(db:3306)/shop", "user=me&password=§&next=1"),
    # Flags
    *("curl -u admin:§ https://example.test", "curl -sSu 'admin:§' example.test", "mysql -u root -p§ shop"),
    *(
        "curl -X POST \\\n  --user me@example.test:§ \\\n  example.test",
        "mysqldump -uroot -p'§' shop > a.sql",
    ),
    *(
        "app --password §",
        "app --db-password=§ --verbose",
        'app --password "§" run',
        "java -Ddb.password=§ -jar a",
    ),
    *(
        "docker run -e POSTGRES_PASSWORD=§ postgres:16",
        "docker login -u me -p § example.test",
        "unzip -P § a.zip",
    ),
    *("sshpass -p § ssh -p 2222 me@host", "redis-cli -h db -a § ping", "mongosh -u me -p §", "mariadb -p§"),
    *("sqlcmd -S db -U sa -P '§'", "ldapsearch -D cn=me -w §", "smbclient //nas/a -U me%§"),
    *("openssl pkcs12 -passin pass:§", "htpasswd -bc users me §", "gh secret set DEPLOY --body '§'"),
    *("echo '§' | docker login -u me --password-stdin", "keytool -storepass § -list"),
    *("kubectl create secret generic db --from-literal=password=§", "helm install --set auth.password=§"),
    # Prompts and tables
    *("Password: §", "- **Password:** §", "**Password**: `§`"),
    "| Service | User | Password |\n|---|---|---|\n| db | me | § |\n| mail | you | `§` |",
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | § |",
]
# A plain word could be a variable or a part of a sentence here.
FOR_A_CHOSEN_PASSWORD = [
    *("user: me, password: §, port: 22", "host=db user=me password=§ dbname=shop", "the password is §."),
    *("| DB_PASSWORD | § |", "| `password` | `§` | the admin's |", "│ Password │ § │", "password    §"),
    *(
        "machine example.test login me password §",
        "[sudo] password for me: §",
        "auth: { user: 'me', pass: '§' }",
    ),
    *("USER   PASSWORD   ROLE\nme     §   admin", "User name,Password,Link\nme,§,example.test"),
    "AWS Secret Access Key [None]: §",
    *("I changed the password to `§`", "    password = §\n", "level=info password=§ msg=login"),
]
FOR_A_TOKEN = [
    *(
        "GITHUB_TOKEN=§",
        "MAILGUN_KEY=§",
        "API_KEY_2=§",
        "TOKEN_FOR_CI=§",
        "AZURE_DEVOPS_PAT=§",
        "HASH_SALT=§",
    ),
    *(
        "token: §",
        '"accessToken": "§"',
        '"auth": "§"',
        "//registry.example.test/:_authToken=§",
        "PrivateKey = §",
    ),
    *(
        "    client-key-data: §",
        "Client(api_key='§')",
        "const token = `§`;",
        '"primaryKey": "§"',
        "API key: §",
    ),
    *(
        "Authorization: Bearer §",
        "-H 'authorization: Basic §'",
        '{"Authorization": "Token §"}',
        "use Bearer §",
    ),
    *(
        "Proxy-Authorization: §",
        'setRequestHeader("Authorization", "Bot §")',
        '-H "x-api-key: §" example.test',
    ),
    *("PRIVATE-TOKEN: §", "Ocp-Apim-Subscription-Key: §", 'headers.set("X-Auth-Token", "§")'),
    *("Cookie: theme=dark; sid=§; lang=en", "Set-Cookie: id=§; Path=/v1/a2b3; Max-Age=31536000; HttpOnly"),
    *("curl --cookie 'id=§' example.test", "https://example.test/?api_key=§&page=2", "(/cb#access_token=§)"),
    *(
        "/maps?q=1&key=§",
        "/blob?sv=2024&sig=§&sp=r",
        "&X-Amz-Signature=§",
        "AccountName=a;AccountKey=§;Port=1",
    ),
    *("Key      Value\n---      -----\ntoken    §\nttl      768h", "   secret key: §", "Your token is §"),
    *("aws configure set aws_secret_access_key §", "vercel --token § deploy", "ngrok config add-authtoken §"),
    *(
        "Access key ID,Secret access key\nabc,§",
        "NAME   TOKEN   AGE\nci     §   3d",
        "curl -u §: example.test",
    ),
    *('password: "{{ lookup }}"\ntoken: §', "İİİ 鍵 token=§", "X_API_KEY:§", "DD_API_KEY:     §"),
]
WHOLE = [
    *(('password = "§"', value) for value in ("correct horse battery staple", r"a\"b;c d9", "it's#1&a=b")),
    *(
        ("DB_PASSWORD=§\n", value)
        for value in ("a;b,c&d!", "pa$$w0rd", "$ecret9X!", "it's9", "a|b<c>9", "a.B9-x")
    ),
    *(
        ("DB_PASSWORD=§\n", value)
        for value in ("#9lives", "(9abc)x", "*Star9", "ab&cd=9", "my_secret_pw", "password")
    ),
    *(("POSTGRES_PASSWORD: §", value) for value in ("example", "mySecretPw", "dev_password", "Passw0rd")),
    ("SMTP_PASSWORD=§\n", "abcd efgh ijkl mnop"),
    ("Authorization: Basic §", base64.b64encode(b"user:pass").decode()),
    ("Authorization: Basic §", base64.b64encode(b"foo:bar").decode()),
    ("TOKEN=§ make", MIXED * 500),
    ('{"token": "§"}', MIXED * 500),
    ('{"token": "§', MIXED),
    ("password: |\n  §\nuser: me", f"{MIXED}\n  {HEX}"),
    ("DISCORD_TOKEN=§", f"{MIXED[:24]}.{MIXED[3:9]}.{MIXED}"),
    ('{"pass": "§"}', "hunter2"),
    ('{"password": §}', "123456"),
]


def survivors(text, values):
    """What is left of each text in which something else than exactly the value was replaced."""
    results = (redact(text.replace("§", value)) for value in values)
    return [result for result in results if result != text.replace("§", "[redacted]")]


@pytest.mark.parametrize("text", FOR_ANY_PASSWORD)
def test_any_password_goes(text):
    assert survivors(text, [*WORDS, *CHOSEN, *RANDOM]) == []


@pytest.mark.parametrize("text", FOR_A_CHOSEN_PASSWORD)
def test_a_password_that_is_more_than_a_word_goes(text):
    assert survivors(text, [*CHOSEN, *RANDOM]) == []


@pytest.mark.parametrize("text", FOR_A_TOKEN)
def test_a_token_goes(text):
    assert survivors(text, RANDOM) == []


@pytest.mark.parametrize(("text", "value"), WHOLE, ids=lambda text: text[:30])
def test_an_awkward_value_goes_whole(text, value):
    assert survivors(text, [value]) == []
