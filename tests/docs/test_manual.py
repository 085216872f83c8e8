"""The manual against the product."""

import re

import click
import pytest

from donewatch.cli.main import COMMANDS, cli
from donewatch.config import loading, settings
from donewatch.hooks.registry import TYPES
from donewatch.sessions.event import FIELDS
from tests.docs import guide
from tests.support import needs
from tests.support.home import until
from tests.support.needs import PROJECT
from tests.support.records import marker, prompt, reply

PAGES = {
    path: path.read_text() for path in (*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/*.md")))
}
CONFIGS = [block for text in PAGES.values() for block in re.findall(r"(?s)```toml\n(.*?)```", text)]


def blocks(text):
    return re.findall(r"(?s)```sh\n(.*?)```", text)


def page(name):
    return PAGES[PROJECT / "docs" / name]


@pytest.mark.parametrize("text", CONFIGS, ids=lambda text: re.search(r"hooks\.(\w+)", text)[1])
def test_config_example_loads(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    loaded = loading.load(tmp_path / "config.toml")
    assert list(loaded.hooks) == re.findall(r"\[hooks\.(\w+)\]", text)
    assert loaded.warnings() == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            headings = re.findall(r"(?m)^#+ (.*)", (path.parent / (target or path.name)).read_text())
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in ["", *anchors], (path, anchor)


def test_the_readme_lists_every_page_and_the_source_names_only_pages_that_exist():
    pages = {f"docs/{path.name}" for path in PROJECT.glob("docs/*.md")}
    assert set(re.findall(r"docs/[\w-]+\.md", PAGES[PROJECT / "README.md"])) == pages
    shipped = [path for path in PROJECT.glob("daemon/**/*.*") if path.is_file() and path.suffix != ".pyc"]
    assert (
        set()
        < {name for path in shipped for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
        <= pages
    )


def test_commands_that_the_text_names_have_those_flags():
    named = {found for text in PAGES.values() for found in re.findall(r"`donewatch ([a-z]+)([^`|]*)", text)}
    assert len(named) > 20
    for name, rest in named:
        flags = {flag for option in cli.get_command(None, name).params for flag in option.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags, name


def test_the_examples_of_the_commands_run(home):
    needs.programs("jq", package="jq")
    path = home.write(prompt("login hits the rate limit"), marker())
    guide.with_default_paths(home)
    home.config.parent.mkdir(parents=True)
    listing, searching, _completion = blocks(page("commands.md"))
    assert guide.run_script(home, listing) == f"{path}\n"
    assert guide.run_script(home, searching).startswith(path.stem)


def test_every_block_of_commands_has_its_test():
    """A new block needs a test that runs it. Those of the guide are all run by `test_guide.py`."""
    assert {
        path.name: len(blocks(text)) for path, text in PAGES.items() if blocks(text) and path.stem != "guide"
    } == {
        "README.md": 2,  # tests/e2e/test_installed.py
        "archive.md": 2,  # test_moving.py
        "commands.md": 3,  # above, and tests/cli/test_completion.py
        "service.md": 2,  # under_systemd.py and test_launchd.py, in tests/install/
        "upgrading.md": 1,  # tests/e2e/test_installed.py
    }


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
    for kind in (settings.TopLevelKeys, *TYPES.values()):
        for key in set(kind.__struct_encode_fields__) - {"hooks"}:
            assert f"`{key}`" in page("config.md") + page("events.md")
    for field in FIELDS:
        assert f"`{field}`" in page("events.md")
