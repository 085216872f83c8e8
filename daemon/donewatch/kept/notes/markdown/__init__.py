"""Turns a transcript into Markdown. It takes bytes and returns text, and touches no file."""
