"""The manual against the product."""

import re

import click
import pytest

from donewatch import config
from donewatch.commands import COMMANDS, cli
from donewatch.hooks import TYPES
from donewatch.sessions.event import FIELDS
from tests.support.home import until
from tests.support.needs import PROJECT
from tests.support.records import marker, reply

PAGES = {path: path.read_text() for path in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")))}
CONFIGS = [block for text in PAGES.values() for block in re.findall(r"(?s)```toml\n(.*?)```", text)]


def page(name):
    return PAGES[PROJECT / "docs" / name]


@pytest.mark.parametrize("text", CONFIGS, ids=lambda text: re.search(r"hooks\.(\w+)", text)[1])
def test_config_example_loads(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    loaded = config.load(tmp_path / "config.toml")
    assert list(loaded.hooks) == re.findall(r"\[hooks\.(\w+)\]", text)
    assert loaded.warnings() == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
            headings = re.findall(r"(?m)^#+ (.*)", (path.parent / target).read_text())
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in ["", *anchors], (path, anchor)


def test_every_file_of_the_state_is_named(home):
    """On macOS they share a folder with the config and the archive, so people must know them by name."""
    copies = '[hooks.keep]\ntype = "archive"\npath = "kept"\n[hooks.notes]\ntype = "markdown"\npath = "notes"'
    home.configure("settle_seconds = 0", copies)
    home.cli("install", "--no-service")
    home.start()
    home.write(marker(), reply())
    until(lambda: {entry["hook"] for entry in home.logged("hook.ok")} == {"seen", "keep", "notes"})
    for path in home.state.iterdir():
        assert f"`{path.name}{'/' * path.is_dir()}`" in page("config.md")


def test_every_flag_key_and_field_is_described():
    for name in COMMANDS:
        options = [o for o in cli.get_command(None, name).params if isinstance(o, click.Option)]
        for word in (f"`{name}", *(option.opts[0] for option in options)):
            assert word in page("commands.md")
    for kind in (config.TopLevelKeys, *TYPES.values()):
        for key in set(kind.__struct_encode_fields__) - {"hooks"}:
            assert f"`{key}`" in page("config.md") + page("events.md")
    for field in FIELDS:
        assert f"`{field}`" in page("events.md")
