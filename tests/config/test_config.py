from datetime import UTC, datetime

import pytest

from donewatch.config.loading import load
from donewatch.errors import ConfigError

SHELL = '[hooks.up]\ntype = "shell"\nrun = "true"\n'
KEEP = '[hooks.keep]\ntype = "archive"\n'


def loaded(folder, text):
    (folder / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(folder / "config.toml")


def test_defaults(tmp_path, monkeypatch):
    config = load(tmp_path / "none.toml")
    assert config.roots == (f"{tmp_path}/.claude/projects",)
    assert {name: (hook.type, hook.retries) for name, hook in config.hooks.items()} == {
        "notify": ("notify", 5),
        "log": ("log", 5),
    }
    assert (config.sweep_seconds, config.settle_seconds, config.settle_timeout_seconds) == (None, 2, 60)
    shell = loaded(tmp_path, SHELL).hooks["up"]
    assert (shell.events, shell.retries, shell.timeout_seconds) == (("done",), 0, 300)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/other")
    assert loaded(tmp_path, "sweep_seconds = 0.5").roots == ("/other/projects",)


def test_default_hooks_stay_until_the_file_has_a_hooks_table(tmp_path):
    assert list(loaded(tmp_path, "sweep_seconds = 5").hooks) == ["notify", "log"]
    assert loaded(tmp_path, "[hooks]").hooks == {}


def test_paths_start_at_the_configs_folder(tmp_path):
    (tmp_path / "конфиг").mkdir()
    config = loaded(tmp_path / "конфиг", 'roots = ["a/", "~/b"]\n[hooks."日志"]\ntype = "log"\npath = "../c"')
    assert config.roots == (f"{tmp_path}/конфиг/a", f"{tmp_path}/b")
    assert config.hooks["日志"].path == f"{tmp_path}/c"


def test_bom_crlf_and_no_last_newline_read_the_same(tmp_path):
    text = "commands = ['/done']\n[hooks.up]\ntype = 'shell'\nrun = '''\none\ntwo\n'''\n"
    assert loaded(tmp_path, "\ufeff" + text.replace("\n", "\r\n").rstrip()) == loaded(tmp_path, text)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026-12-25T17:00:00Z", datetime(2026, 12, 25, 17, tzinfo=UTC)),
        ('"2026-12-25T18:00:00+01:00"', datetime(2026, 12, 25, 17, tzinfo=UTC)),
        ("2026-12-25", datetime(2026, 12, 25).astimezone()),
    ],
)
def test_ignore_before(tmp_path, written, expected):
    assert loaded(tmp_path, f"ignore_before = {written}").ignore_before.timestamp() == expected.timestamp()


@pytest.mark.parametrize(
    ("text", "key", "advice"),
    [
        ("sweep_second = 1", "sweep_second", "Did you mean sweep_seconds?"),
        ("sweep_seconds = 0", "sweep_seconds", "above 0"),
        ("sweep_seconds = nan", "sweep_seconds", "above 0"),
        ('settle_seconds = "2"', "settle_seconds", "a number"),
        ('roots = "~/x"', "roots", "a list"),
        ("roots = []", "roots", "a list"),
        ('exclude = ["a\\u0000"]', "exclude", "a list"),
        ('commands = ["done now"]', "commands", "command names"),
        ('commands = ["../x"]', "commands", "command names"),
        ('ignore_before = "yesterday"', "ignore_before", "2026-12-25T17:00:00Z"),
        ('[hooks]\ntype = "shell"', "hooks.type", "[hooks.NAME]"),
        ('[[hooks]]\ntype = "shell"', "hooks", "[hooks.NAME]"),
        ('[hooks.up]\nrun = "true"', "hooks.up.type", "shell, notify, log, archive"),
        ('[hooks.up]\ntype = "mail"', "hooks.up.type", "shell, notify, log, archive"),
        ('[hooks.up]\ntype = "shell"', "hooks.up.run", "is missing"),
        ('[hooks.up]\ntype = "shell"\nrun = []', "hooks.up.run", "/bin/sh"),
        (SHELL + "timout_seconds = 5", "hooks.up.timout_seconds", "Did you mean timeout_seconds?"),
        (SHELL + 'on = "finished"', "hooks.up.on", "'settled'"),
        (SHELL + 'states = ["open"]', "hooks.up.states", "'unmarked'"),
        (SHELL + 'headless = "no"', "hooks.up.headless", "true or false"),
        (SHELL + "wait_for_directory = true", "hooks.up.wait_for_directory", 'on = "closed"'),
        (SHELL + 'after = ["kept"]\n' + KEEP, "hooks.up.after", "Did you mean keep?"),
        (SHELL + 'after = ["up"]', "hooks.up.after", "cycle"),
        (SHELL + 'after = ["keep"]\n' + KEEP, "hooks.up.after", "can never be met"),
        (SHELL + 'on = "closed"\nstates = ["unmarked"]\nafter = ["keep"]\n' + KEEP, "up.after", "`states`"),
        (SHELL + 'on = "closed"\n' + KEEP + 'on = "closed"\nafter = ["up"]', ".after", "always waits"),
        (SHELL + "retries = true", "hooks.up.retries", "whole number"),
        (SHELL + "exclude = []", "hooks.up.exclude", "top of the file"),
        ('[hooks.l]\ntype = "log"\nformat = "{nte}"', "hooks.l.format", "note"),
        ('[hooks.l]\ntype = "log"\nformat = "{note.__class__}"', "hooks.l.format", "only these names"),
        ('[hooks.n]\ntype = "notify"\nbody = "{note!r}"', "hooks.n.body", "only these names"),
        ('[hooks.n]\ntype = "notify"\ntitle = "{"', "hooks.n.title", "{{"),
        ('[hooks.a]\ntype = "archive"\npath = "~/.claude/projects/kept"', "hooks.a.path", "outside"),
        ('[hooks.a]\ntype = "archive"\npath = "~/.claude"', "hooks.a.path", "outside"),
        ("ignore_before = 0001-01-01", "ignore_before", "2026-12-25T17:00:00Z"),
        pytest.param("roots = " + "[" * 5000, "nested", "Shorten", id="deep"),
        pytest.param("sweep_seconds = " + "9" * 5000, "too long", "Shorten", id="long"),
        ("roots = [", "not valid TOML", "key ="),
        ("a = 1".encode("utf-16"), "not UTF-8", "Save it again"),
    ],
)
def test_error_names_the_file_the_key_and_what_would_be_right(tmp_path, text, key, advice):
    with pytest.raises(ConfigError) as caught:
        loaded(tmp_path, text)
    for part in (f"{tmp_path}/config.toml: ", key, advice):
        assert part in str(caught.value)


@pytest.mark.parametrize("command", ["run", "list", "test", "install", "retry"])
def test_commands_exit_78(home, command):
    home.config.write_text("nonsense = 1")
    assert "nonsense" in home.cli(command, code=78).stderr


def test_config_named_on_the_command_line_must_exist(home):
    assert "no such file" in home.cli("run", "--config", "typo.toml", code=78).stderr


@pytest.mark.parametrize(
    ("text", "fix"), [(SHELL + 'states = ["unmarked"]', 'on = "closed"'), (KEEP + 'path = "$HOME/kept"', "~")]
)
def test_valid_config_that_can_hardly_be_meant_gets_a_warning(tmp_path, text, fix):
    (warning,) = loaded(tmp_path, text).warnings()
    assert fix in warning.fix
