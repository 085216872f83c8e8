"""The files through which Claude Code learns a slash command."""

from pathlib import Path


def text(name: str) -> str:
    """The command file that `install` writes."""
    return Path(__file__).with_name("command.md").read_text(encoding="utf-8").replace("{name}", name)
