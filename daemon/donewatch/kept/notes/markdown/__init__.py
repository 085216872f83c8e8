"""Turns a session's messages into Markdown. It touches no file."""
