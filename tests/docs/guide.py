"""Follows the guide on a scratch home, and compares what is printed with what the guide shows."""

import re
import subprocess
from types import SimpleNamespace

from tests.support.home import EXECUTABLE
from tests.support.needs import PROJECT
from tests.support.terminal import on_terminal, plain

TEXT = (PROJECT / "docs/guide.md").read_text()
BLOCKS = {
    heading: re.findall(r"(?s)```(\w+)\n(.*?)```", text)
    for heading, text in re.findall(r"(?ms)^## (.*?)\n((?:```.*?```|.)*?)(?=^## |\Z)", TEXT)
}
"""The language and the text of each code block, by the heading of its part."""


def with_default_paths(home):
    """The guide names Linux's paths, so the tests use those on macOS too."""
    home.config = home.path / ".config/donewatch/config.toml"
    home.default_archive = home.path / ".local/share/donewatch/archive"
    home.env |= {"DONEWATCH_CONFIG": str(home.config), "XDG_DATA_HOME": str(home.path / ".local/share")}
    home.env |= {"PATH": f"{home.path}/bin:{EXECUTABLE.parent}:{home.env['PATH']}", "TZ": "UTC"}


def run_script(home, script, stick="/media/stick"):
    """`stick` is a scratch folder in place of the disk."""
    script = _without_service(script).replace("/media/stick", str(stick))
    return subprocess.check_output(["sh", "-ec", script], env=home.env, cwd=home.path, text=True)


def check_console(home, block):
    """A line of only `…` stands for any lines. Numbers that stand alone, such as times, may differ."""
    shell = SimpleNamespace(command=["sh", "-c"], env=home.env)
    for command, shown in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block):
        printed = plain(on_terminal(shell, _without_service(command), PAGER="cat")).replace(
            str(home.path), "/home/me"
        )
        pattern = ".*".join(re.escape(_comparable(part)) for part in re.split(r"(?m)^…\n", shown))
        assert re.fullmatch(pattern, _comparable(printed)), f"$ {command}\n{printed}"


def _comparable(text):
    return "".join(re.sub(r"\b\d+\b", "0", text).split())


def _without_service(script):
    return script.replace("donewatch install", "donewatch install --no-service")
