"""Finds sessions and describes them. It needs no daemon, and writes nothing."""

from donewatch.commands.catalog.finder import resolve
from donewatch.commands.catalog.listing import Row, describe_file, describe_files, rows, with_ending

__all__ = ["Row", "describe_file", "describe_files", "resolve", "rows", "with_ending"]
