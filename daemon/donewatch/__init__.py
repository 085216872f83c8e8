"""Runs your hooks when you type /done in Claude Code. The modules are private: tools use `--json`."""

__version__ = "0.5.0"
